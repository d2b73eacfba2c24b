"""Install the real agent programs, then run `scenarios.py` with no network but loopback. Arguments go to pytest."""

import shutil
import subprocess
import sys
from pathlib import Path

from programs import PROGRAMS

INSTALLED = Path(sys.prefix, "clients")


def install():
    # An install script could start its program, outside the namespace.
    flags = ["--prefix", INSTALLED, "--ignore-scripts", "--save-exact", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", *flags, *(program.package for program in PROGRAMS.values())], check=True)


def run_scenarios(node):
    # OpenCode's launcher is set up by its install script, so its binary comes first.
    modules = INSTALLED / "node_modules"
    path = f"{modules}/opencode-linux-x64/bin:{modules}/.bin:{Path(node).parent}:/usr/bin:/bin"
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    pytest = [sys.executable, "-m", "pytest", "-v", Path(__file__).with_name("scenarios.py"), *sys.argv[1:]]
    return subprocess.run([*isolated, "env", "-i", f"PATH={path}", "LANG=C.UTF-8", *pytest]).returncode


if __name__ == "__main__":
    node = shutil.which("node") or sys.exit("Put Node 22.19 or later on PATH.")
    install()
    sys.exit(run_scenarios(node))
