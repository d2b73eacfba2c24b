"""The pages supply what a new project lacks: a first commit, a test command and the kind of its forge."""

import os

from support.cli import git
from support.fleet import wait_until
from support.gitea import Repository
from support.ui import Server


def post(ui, form, **typed):
    return ui.request("/", ui.form("/", form) | typed).status


def test_the_first_commit_holds_only_the_files_that_the_page_showed(bare):
    git(bare.root, "init", "-b", "main")
    bare.write("notes.txt", "Mine")
    with Server(bare.argv(), bare.root) as ui:
        assert "notes.txt" in ui.text("/")
        shown = ui.form("/", "set-up")
        bare.write("secret.txt", "Mine too")
        assert ui.request("/", shown).status == 409
        bare.write(".gitignore", "secret.txt\n")
        assert post(ui, "set-up") == 200
    assert git(bare.root, "ls-tree", "-r", "--name-only", "main").split() == [".gitignore", "notes.txt"]


def test_tests_that_come_after_setting_up_are_offered(bare):
    git(bare.root, "init", "-b", "main")
    with Server(bare.argv(), bare.root) as ui:
        assert post(ui, "set-up") == 200
        assert "use-tests" not in ui.text("/")
        bare.write("Makefile", "test:\n\ttrue\n")
        assert post(ui, "use-tests", command="rm notes.txt") == 200
        assert "use-tests" not in ui.text("/")
    assert bare.project().config.project.test_command == "make test"
    assert git(bare.root, "rev-list", "--count", "main") == "1"


def test_a_pull_request_is_offered_once_the_kind_of_forge_is_chosen(kata, commit, ui):
    commit()
    assert "pull request" not in ui.text("/")
    git(kata.root, "remote", "add", "origin", "http://127.0.0.1/owner/shop.git")
    assert post(ui, "name-forge", kind="other") == 409
    assert post(ui, "name-forge", kind="gitea") == 200
    assert "by a pull request to owner/shop" in ui.text("/")
    assert "name-forge" not in ui.text("/")


def test_an_issue_goes_from_the_start_box_to_a_pull_request(kata, desk, method, commit):
    method({"type": "one"}, execution={"command": desk.command}, forge={"kind": "gitea"})
    commit()
    repo = Repository(kata.root)
    issue = repo.open_issue("Greet the user")
    desk.plan("any", {"write": {"greeting.txt": "Hello"}})
    with Server(kata.argv(), kata.root, os.environ | {"GITEA_TOKEN": repo.server.tokens["bot"]}) as ui:
        assert post(ui, "start", text=f"#{issue}", worker="config", via="pr") == 200
        wait_until(lambda: "Pull request #" in ui.text("/"))
        [request] = repo.requests()
        assert f'href="{request["html_url"]}"' in ui.text("/")
    assert f"Closes #{issue}." in request["body"]
