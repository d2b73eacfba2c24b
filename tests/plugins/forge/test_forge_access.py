"""Finding the forge and its token, and fetching and pushing there."""

import os
from base64 import b64encode
from types import SimpleNamespace

import pytest

from kata import KataError
from kata_plugins.forge.address import address_of
from kata_plugins.forge.api import Hosting, connect, issue_number
from kata_plugins.forge.plugin import GITEA, GITHUB
from kata_plugins.forge.tokens import find_token
from support.cli import git
from support.github import REPOSITORY, TOKEN, Hub
from support.loopback import Reply, serving


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def refusal(function, *arguments, **options):
    with pytest.raises(KataError) as raised:
        function(*arguments, **options)
    return raised.value


@pytest.fixture(autouse=True)
def gh(tmp_path, monkeypatch):
    """A stand-in for `gh` that is logged in to one Enterprise host. Like the real one, it prefers a variable."""
    login = 'test "$*" = "auth token --hostname ghe.example" && echo from-gh'
    script(tmp_path / "bin/gh", f'test -n "$GH_ENTERPRISE_TOKEN" && echo "$GH_ENTERPRISE_TOKEN" || {{ {login}; }}')
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("url", "web_url"),
    [
        ("https://github.com/acme/shop.git", "https://github.com/acme/shop"),
        ("https://me:p@ss@GitHub.com:443/acme/shop/", "https://github.com/acme/shop"),
        ("git@github.com:acme/shop.git", "https://github.com/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "https://github.com/acme/shop"),
        ("ssh://git@git.example:2222/acme/shop", "https://git.example/acme/shop"),
        ("http://git.example:3000/forge/acme/shop.js.git", "http://git.example:3000/forge/acme/shop.js"),
        ("http://[::1]:3000/acme/shop", "http://[::1]:3000/acme/shop"),
    ],
)
def test_a_remotes_url_gives_the_address_without_credentials(url, web_url):
    assert address_of(url).web_url == web_url


@pytest.mark.parametrize(
    "url", ["/srv/acme/shop.git", "../a:b/c", "C:/acme/shop", "file:///a/b", "https://host/shop", "https://h:x/a/b", ""]
)
def test_a_folder_or_a_malformed_url_is_no_address(url):
    assert address_of(url) is None


def test_the_api_of_githubs_cloud_has_its_own_host():
    sites = ["https://github.com", "https://acme.ghe.com", "https://ghe.example"]
    apis = ["https://api.github.com", "https://api.acme.ghe.com", "https://ghe.example/api/v3"]
    assert list(map(GITHUB.api_url, sites)) == apis


def test_only_an_issue_of_this_repository_has_a_number():
    remote = SimpleNamespace(repository="acme/shop", web_url="https://github.com/acme/shop")
    ours = ["#12", " 12", "acme/shop#12", "https://github.com/Acme/shop/issues/12#issuecomment-3"]
    others = ["fix #12", "acme/other#12", "https://github.com/acme/shop2/issues/12", "PROJ-12", "#12x"]
    assert [issue_number(ref, remote) for ref in ours + others] == [12] * len(ours) + [None] * len(others)


def test_a_token_in_the_environment_goes_only_to_the_host_that_is_named_there(monkeypatch):
    for name in ("GITHUB_TOKEN", "GITEA_TOKEN", "GH_ENTERPRISE_TOKEN"):
        monkeypatch.setenv(name, f"from-{name}\n")
    assert find_token(GITHUB, "https://github.com") == "from-GITHUB_TOKEN"
    assert find_token(GITHUB, "https://ghe.example") == "from-gh"
    assert "GH_HOST=https://other.example" in refusal(find_token, GITHUB, "https://other.example").hint
    assert "GITEA_HOST=https://other.example" in refusal(find_token, GITEA, "https://other.example").hint

    monkeypatch.setenv("GH_TOKEN", "first")
    monkeypatch.setenv("GH_HOST", "ghe.example")
    assert find_token(GITHUB, "https://ghe.example") == "first"
    assert refusal(find_token, GITHUB, "https://github.com").code == "no-token"


def test_plain_http_needs_loopback_or_the_users_word(monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", "made-up")
    monkeypatch.setenv("GITEA_HOST", "git.example")
    assert find_token(GITEA, "http://127.0.0.1:3000") == "made-up"
    assert "plain http" in refusal(find_token, GITEA, "http://git.example").message
    assert "plain http" in refusal(find_token, GITHUB, "http://ghe.example").message
    monkeypatch.setenv("GITEA_HOST", "http://git.example/")
    assert find_token(GITEA, "http://git.example/forge") == "made-up"


def test_each_thing_that_is_missing_is_named_in_turn(kata, monkeypatch):
    git(kata.root, "init", "--initial-branch=main")
    assert "git remote add origin" in refusal(connect, kata.project()).hint
    git(kata.root, "remote", "add", "work", "git@git.example:acme/shop.git")
    assert '"forge": {"kind": "gitea"}' in refusal(connect, kata.project()).hint
    kata.write(".kata/config.json", kata.read(".kata/config.json") | {"forge": {"kind": "gitea"}})
    assert refusal(connect, kata.project()).hint == "Set GITEA_TOKEN, and GITEA_HOST=https://git.example."
    monkeypatch.setenv("GITEA_TOKEN", "made-up")
    monkeypatch.setenv("GITEA_HOST", "https://git.example:3000/forge")
    assert connect(kata.project()).remote.web_url == "https://git.example:3000/forge/acme/shop"


def test_the_remote_is_the_upstream_and_else_origin(kata, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "made-up")
    git(kata.root, "init", "--initial-branch=main")
    for name in ("fork", "team"):
        git(kata.root, "remote", "add", name, f"https://github.com/{name}/shop")
    assert "fork, team" in refusal(connect, kata.project()).message
    git(kata.root, "remote", "add", "origin", "https://github.com/origin/shop")
    assert connect(kata.project()).remote.name == "origin"
    git(kata.root, "config", "branch.main.remote", "team")
    assert connect(kata.project()).remote.repository == "team/shop"


def test_writers_and_named_bots_may_steer_and_the_forge_is_asked_once():
    asked = []
    forge = SimpleNamespace(can_write=lambda user: asked.append(user) or user == "maria")
    hosting = Hosting(forge, None, ["Lint[bot]"])
    users = ["maria", "stranger", "lint[bot]", "", "maria", "stranger"]
    assert list(map(hosting.may_steer, users)) == [True, False, True, False, True, False]
    assert asked == ["maria", "stranger"]


@pytest.fixture
def hub(kata, tmp_path, monkeypatch):
    """The project's `origin`, whose git needs the token, or the password that `hub.logins` gains."""
    hub = Hub(tmp_path / "hub", None)
    hub.logins, hub.is_down = [f"x-access-token:{TOKEN}"], False

    def answer(request):
        if hub.is_down:
            return Reply(status=503)
        if request.headers["authorization"] in [f"Basic {b64encode(one.encode()).decode()}" for one in hub.logins]:
            return hub.answer(request)
        return Reply(status=401, headers={"www-authenticate": "Basic"})

    monkeypatch.setenv("GH_TOKEN", TOKEN)
    kata.write(".kata/config.json", kata.read(".kata/config.json") | {"forge": {"kind": "github"}})
    git(kata.root, "init", "--initial-branch=main")
    git(kata.root, "commit", "--allow-empty", "-m", "First")
    with serving(answer) as hub.url:
        git(kata.root, "remote", "add", "origin", hub.git_url)
        yield hub


def push(kata):
    connect(kata.project()).remote.push("main", folder=kata.root, sandbox=None)


def test_the_token_stands_in_for_git_credentials_and_reaches_no_hook_or_helper(kata, hub, tmp_path):
    git(kata.root, "config", "credential.helper", f"store --file {tmp_path}/stored")
    script(kata.root / ".git/hooks/pre-push", f'(echo "$1"; cat; env) >> {tmp_path}/seen')
    script(kata.root / ".git/hooks/reference-transaction", f"env >> {tmp_path}/seen")
    push(kata)
    tip = git(kata.root, "rev-parse", "main")
    assert connect(kata.project()).remote.fetch("main", "missing") == {"main": tip}
    seen = (tmp_path / "seen").read_text()
    assert seen.startswith(f"origin\nrefs/heads/main {tip} refs/heads/main {'0' * 40}\n")
    assert TOKEN not in seen
    assert not (tmp_path / "stored").exists()


def test_the_users_own_credentials_come_first(kata, hub):
    hub.logins = ["me:own-password"]
    git(kata.root, "remote", "set-url", "origin", hub.git_url.replace("://", "://me:own-password@"))
    push(kata)
    assert git(hub.bare, "rev-parse", "main") == git(kata.root, "rev-parse", "origin/main")
    hub.logins = []
    error = refusal(push, kata)
    assert (error.code, "Authentication failed" in error.message) == ("push-refused", True)
    assert "own-password" not in str(error)


def test_a_push_never_overwrites_and_each_failure_has_its_reason(kata, hub):
    push(kata)
    theirs = git(hub.bare, "commit-tree", "-p", "main", "-m", "Theirs", "main^{tree}")
    git(hub.bare, "update-ref", "refs/heads/main", theirs)
    git(kata.root, "commit", "--allow-empty", "-m", "Ours")
    assert refusal(push, kata).code == "push-behind"
    assert connect(kata.project()).remote.fetch("main") == {"main": theirs}
    assert refusal(push, kata).code == "push-behind"

    git(kata.root, "merge", "--no-edit", "origin/main")
    for hook in (hub.bare / "hooks/pre-receive", kata.root / ".git/hooks/pre-push"):
        script(hook, f"echo No, says {hook.name}; exit 1")
        error = refusal(push, kata)
        assert (error.code, f"No, says {hook.name}" in error.message) == ("push-refused", True)
        hook.unlink()
    hub.is_down = True
    assert refusal(push, kata).code == refusal(connect(kata.project()).remote.fetch, "main").code == "forge-unreachable"
    assert git(hub.bare, "rev-parse", "main") == theirs


@pytest.mark.parametrize("key", ["remote.origin.url", "remote.origin.pushurl", "url.{other}.insteadOf"])
def test_nothing_is_sent_to_a_url_that_was_set_during_the_drive(kata, hub, key):
    remote, seen = connect(kata.project()).remote, []
    with serving(lambda request: seen.append(request) or Reply(status=401)) as other:
        value = hub.url if "insteadOf" in key else f"{other}/{REPOSITORY}.git"
        git(kata.root, "config", key.format(other=other), value)
        assert refusal(remote.push, "main", folder=kata.root, sandbox=None).code == "remote-changed"
    assert seen == []


def test_a_redirect_to_another_server_does_not_get_the_token(kata, hub):
    seen = []

    def ask_for_a_login(request):
        seen.append(request.headers["authorization"])
        return Reply(status=401, headers={"www-authenticate": "Basic"})

    def redirect(request):
        return Reply(status=302, headers={"location": f"{other}{request.path}?service=git-receive-pack"})

    with serving(ask_for_a_login) as other, serving(redirect) as url:
        git(kata.root, "remote", "set-url", "origin", f"{url}/{REPOSITORY}.git")
        assert refusal(push, kata).code == "push-refused"
    assert set(seen) == {None}


def test_a_credential_helper_still_gets_the_token_for_a_sync(kata, hub):
    git(
        kata.root, "config", "credential.helper", '!f() { echo username=x-access-token; echo "password=$GH_TOKEN"; }; f'
    )
    kata.start()
    assert kata.json("sync")["sent"] > 0
