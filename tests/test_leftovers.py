import subprocess

from support.leftovers import processes_of


def test_a_process_in_a_session_of_its_own_is_found_until_it_ends(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=tmp_path, start_new_session=True):
        [found] = processes_of(tmp_path)
        assert "test_leftovers.py" in found
    assert processes_of(tmp_path) == []
