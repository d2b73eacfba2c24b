import os
import re
import shlex
import site
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"([^\n]*)\n\n```(\w+)\n(.*?)```", re.DOTALL)


def test_the_tutorial_ends_with_an_installed_analyzers_proposal(tmp_path):
    page = (ROOT / "docs/plugins.md").read_text(encoding="utf-8").split("## Write a package\n")[1].split("\n#")[0]
    blocks = BLOCK.findall(page)
    assert len(blocks) == page.count("```") / 2
    script, shown = "", []
    for lead, language, body in blocks:
        if language == "python":
            script += f"cat > {re.fullmatch('Replace `(.+)`:', lead)[1]} <<'END'\n{body}END\n"
        elif language == "sh":
            script += body
        else:
            shown.append(body.strip())

    # The new environment borrows this one's libraries, pip included, so nothing is downloaded.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(tmp_path / "tools")}))
    packages.mkdir(parents=True)
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    assert script.startswith("python3 -m venv tools\n. tools/bin/activate\n")
    script = script.replace("python3 -m venv", f"{shlex.quote(sys.executable)} -m venv --without-pip")
    script = script.replace("/path/to/kata", shlex.quote(str(ROOT)))
    script = script.replace("pip install", "pip install --no-index --no-build-isolation --no-compile")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "PYTHONPATH"))}

    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")

    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "tools/bin/kata").is_file()
    assert re.findall(r"(\d+) passed", done.stdout) == ["2", "1"]
    assert re.search(r"test-gaps +0\.1\.0 +package +active", done.stdout)
    [proposal] = shown
    assert proposal in done.stdout
