import json
import shutil
import subprocess

import pytest

PYTEST = "[tool.pytest.ini_options]\n"
PACKAGE = PYTEST + '[build-system]\nbuild-backend = "hatchling.build"\n[project]\nname = "app"\n'
LOCKED_PYTEST = '[[package]]\nname = "pytest"\n'
VENV = {".venv/pyvenv.cfg": ""}
MAKE_VENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
PIP = ".venv/bin/python -m pip install -q"


def package(test=None, scripts=(), **fields):
    scripts = dict(scripts) | ({"test": test} if test else {})
    return {"package.json": json.dumps({"scripts": scripts, "devDependencies": {"a": "1"}, **fields})}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def init(bare):
    """Write files in a git repository, run `init`, and give the test command and the setup."""
    git(bare.root, "init")

    def run(files, *arguments):
        for name, text in ({".gitignore": "node_modules/\n"} | files).items():
            bare.write(name, text)
        config = bare.json("init", *arguments)["config"]
        return config["project"].get("testCommand"), config.get("execution", {}).get("setup")

    return run


@pytest.mark.parametrize(
    ("files", "command", "setup"),
    [
        ({"pyproject.toml": PACKAGE, "uv.lock": LOCKED_PYTEST}, "uv run --frozen pytest", "uv sync --frozen"),
        (
            {"pyproject.toml": PACKAGE + "[dependency-groups]\ntests = []", "uv.lock": LOCKED_PYTEST},
            "uv run --frozen --group tests pytest",
            "uv sync --frozen --group tests",
        ),
        ({"pyproject.toml": PACKAGE, "uv.lock": LOCKED_PYTEST, ".gitignore": "uv.lock"}, "uv run pytest", "uv sync"),
        ({"pyproject.toml": PYTEST, "poetry.lock": ""}, "poetry run pytest", "poetry install"),
        ({"pyproject.toml": PYTEST, "pdm.lock": ""}, "pdm run pytest", "pdm sync"),
        ({"Pipfile": 'pytest = "*"', "Pipfile.lock": ""}, "pipenv run pytest", "pipenv sync --dev"),
        (
            VENV | {"pyproject.toml": PACKAGE + "optional-dependencies = {dev = [], test = []}"},
            ".venv/bin/python -m pytest",
            f"{MAKE_VENV} && {PIP} -e '.[test]' pytest",
        ),
        (
            VENV | {"pyproject.toml": PACKAGE + "[dependency-groups]\ndev = []"},
            ".venv/bin/python -m pytest",
            f"{MAKE_VENV} && {PIP} 'pip>=25.1' && {PIP} -e . --group dev pytest",
        ),
        (
            VENV | package() | {"manage.py": "import django", "requirements.txt": "", "package-lock.json": ""},
            ".venv/bin/python manage.py test --noinput",
            f"{MAKE_VENV} && {PIP} -r requirements.txt pytest && npm ci",
        ),
        (package("jest") | {"package-lock.json": ""}, "npm test", "npm ci"),
        (package("jest"), "npm test", "npm install --no-package-lock"),
        (package("jest") | {"pnpm-lock.yaml": ""}, "pnpm test", "pnpm install --frozen-lockfile"),
        (package("jest") | {"yarn.lock": ""}, "yarn test", "yarn install --frozen-lockfile"),
        (package("jest") | {"yarn.lock": "__metadata:"}, "yarn test", "yarn install --immutable"),
        (package("jest") | {"bun.lock": ""}, "bun run test", "bun install --frozen-lockfile"),
        (
            package("jest", packageManager="yarn@4.1.0") | {"yarn.lock": "", "pnpm-lock.yaml": ""},
            "yarn test",
            "yarn install --immutable",
        ),
        (
            {"pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "apps/a/package.json": package("jest")["package.json"]},
            "CI=true pnpm --recursive --if-present run test",
            "pnpm install --frozen-lockfile",
        ),
        (package(workspaces=["apps/*"]) | {"apps/a/package.json": "{}"}, None, None),
        ({"Cargo.toml": "\ufeff[workspace]\r\n"}, "cargo test --workspace", None),
        (
            {"go.work": "use (\r\n\t. // root\r\n\t./api\r\n\t../other\r\n)\r\nuse ./cli\r\n"},
            "go test ./... ./api/... ./cli/...",
            None,
        ),
        ({"go.work": "use ./api", "go.mod": "", ".gitignore": "go.work"}, "go test ./...", None),
        ({"pom.xml": ""}, "mvn -B verify", None),
        ({"pom.xml": "", "mvnw": ""}, "sh mvnw -B verify", None),
        ({"build.gradle.kts": ""}, "gradle check", None),
        ({"My App.sln": ""}, "dotnet test 'My App.sln'", None),
        ({"App.sln": "", "App.slnx": ""}, "dotnet test App.slnx", None),
        ({"App.sln": "a.vcxproj", "Makefile": "check: all"}, "make check", None),
        ({"Gemfile": "", ".rspec": ""}, "bundle exec rspec", "bundle install"),
        ({"Gemfile": "", "Rakefile": "", "test/a_test.rb": ""}, "bundle exec rake test", "bundle install"),
        (
            package("jest") | {"Gemfile": "", "bin/rails": "", "package-lock.json": ""},
            "bin/rails test && npm test",
            "bundle install && npm ci",
        ),
        (package("jest") | {"Gemfile": "", "package-lock.json": ""}, "npm test", "npm ci"),
        ({"Makefile": "test:\n\t@bundle exec cucumber\n", "Gemfile": ""}, "make test", "bundle install"),
        ({"Makefile": "test := 1"}, None, None),
        ({"package.json": "[", "Cargo.toml": "= ="}, "cargo test", None),
        ({"package.json": '{"scripts": ["test"]}'}, None, None),
    ],
)
def test_the_command_and_its_setup_are_detected(init, files, command, setup):
    assert init(files) == (command, setup)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (package("vitest"), "CI=true npm test"),
        (package("vitest run"), "npm test"),
        (package("vitest --watch"), "npm test -- --run"),
        (package("npm run unit", {"unit": "react-scripts test"}), "CI=true npm test"),
        (package("jest --watch"), "npm test -- --watch=false"),
        (package("jest --watchAll") | {"yarn.lock": ""}, "yarn test --watchAll=false"),
        (package("ng test"), "npm test -- --watch=false"),
        (package("jest --watch", {"test:ci": "jest"}), "CI=true npm run test:ci"),
    ],
)
def test_a_script_that_watches_is_run_once(init, files, command):
    assert init(files)[0] == command


def test_an_executable_wrapper_is_run_directly(init, bare):
    (bare.root / "gradlew").touch(mode=0o755)
    assert init({}) == ("./gradlew check", None)


@pytest.mark.parametrize(("command", "setup"), [("npx jest", "npm ci"), ("./check.sh", None)])
def test_a_given_command_gets_a_setup_only_if_it_needs_one(init, command, setup):
    assert init(package("jest") | {"package-lock.json": ""}, "--test-command", command) == (command, setup)


def test_a_stored_command_gets_only_a_suggestion(init, bare):
    stored = {".kata/config.json": '{"project": {"testCommand": "npm test"}}', "package-lock.json": ""}
    assert init(package("jest") | stored) == ("npm test", None)
    assert init({}, "--test-command", "npm test") == ("npm test", None)
    assert "set execution.setup in .kata/config.json to: npm ci" in "\n".join(bare.json("init")["notes"])


def test_a_stored_setup_is_kept(init):
    assert init(package("jest") | {".kata/config.json": '{"execution": {"setup": "mine"}}'}) == ("npm test", "mine")


def test_a_src_layout_with_no_environment_tests_the_code_beside_it(init, bare, tmp_path):
    files = {"src/app/__init__.py": "", "manage.py": "import app; print(app.__file__)  # django"}
    command, _ = init(files)
    (tmp_path / "app.py").touch()
    installed = f"export PYTHONPATH={tmp_path}; {command}"
    printed = subprocess.check_output(installed, shell=True, cwd=bare.root, text=True)
    assert printed.strip() == str(bare.root / "src/app/__init__.py")


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_setup_makes_the_tests_pass_in_a_worktree_and_leaves_it_clean(init, bare, tmp_path):
    files = package("node -e \"require('local')\"", devDependencies={"local": "file:local"})
    files |= {"local/package.json": '{"name": "local", "version": "1.0.0"}', "local/index.js": ""}
    command, setup = init(files | {".gitignore": "", ".npmrc": "offline=true\naudit=false\nupdate-notifier=false"})
    git(bare.root, "add", ".")
    git(bare.root, "commit", "-m", "Start")
    tree = tmp_path / "tree"
    git(bare.root, "worktree", "add", str(tree))
    assert subprocess.run(command, shell=True, cwd=tree).returncode != 0
    subprocess.run(f"{setup} && {command}", shell=True, cwd=tree, check=True)
    assert git(tree, "status", "--porcelain") == ""


UNITTEST = "import unittest\n\n\nclass Fee(unittest.TestCase):\n    def test_it(self):\n        import fee\n"


@pytest.mark.parametrize(
    ("more", "ending"),
    [
        ({}, "-m unittest discover -s tests"),
        ({"tests/test_plain.py": UNITTEST + "\n\ndef test_more(): ...\n"}, "-m pytest"),
        ({"tests/deep/test_deep.py": UNITTEST}, "-m pytest"),
    ],
)
def test_without_pytest_unittest_is_chosen_if_it_would_find_every_test(init, monkeypatch, tmp_path, more, ending):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    command, _ = init({"fee.py": "", "tests/test_fee.py": UNITTEST} | more)
    assert command == f"python3 {ending}"
