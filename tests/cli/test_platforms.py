"""Where kata runs."""

import subprocess
import sys


def test_on_native_windows_kata_names_wsl_and_does_nothing(tmp_path):
    program = "import sys; from kata.cli.main import main; sys.platform = 'win32'; main()"
    ended = subprocess.run([sys.executable, "-c", program, "init"], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, "WSL 2" in ended.stderr, (tmp_path / ".kata").exists()) == (1, True, False)
