import pytest
from pydantic import BaseModel

from kata_agent.toolkit.tool import Output, Tool
from support.tools import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


class Nothing(BaseModel):
    pass


def run_giving(bench, produce, **options):
    async def run(given, context):
        return produce()

    bench.registry.add(Tool("mine", "", Nothing, run, **options))
    return bench.run("mine")


def test_the_schemas_name_each_tools_required_parameters(bench):
    assert {schema.name: schema.parameters["required"] for schema in bench.registry.schemas()} == {
        "read": ["file_path"],
        "write": ["file_path", "content"],
        "edit": ["file_path", "old_string", "new_string"],
        "bash": ["command"],
        "glob": ["pattern"],
        "grep": ["pattern"],
        "ls": ["path"],
    }


def test_a_name_is_taken_only_once(bench):
    with pytest.raises(ValueError, match="two tools are named read"):
        bench.registry.add(Tool("read", "", Nothing, None))


def test_an_unknown_tool_is_answered_with_the_known_ones(bench):
    assert bench.run("cat").text == "There is no tool 'cat'. There are: read, write, edit, bash, glob, grep, ls."


def test_invalid_arguments_are_named_and_nothing_is_asked(bench):
    text = bench.run("read", offset=0).text
    assert "file_path: Field required; offset: " in text
    assert bench.asked == []


def test_a_crash_comes_back_as_text(bench):
    result = run_giving(bench, lambda: 1 / 0)
    assert (result.text, result.is_error) == ("ZeroDivisionError: division by zero", True)


@pytest.mark.parametrize(("keep", "kept", "lost"), [("start", "first", "last"), ("end", "last", "first")])
@pytest.mark.parametrize("middle", ["\n" * 2000, "é" * 30_000], ids=["lines", "bytes"])
def test_long_output_is_cut_and_kept_whole_in_a_file(bench, keep, kept, lost, middle):
    text = run_giving(bench, lambda: Output(f"first{middle}last"), keep=keep).text
    assert kept in text
    assert lost not in text
    assert bench.take_spill(text) == f"first{middle}last"


def test_output_that_the_tool_has_cut_is_left_alone(bench):
    assert run_giving(bench, lambda: Output("x\n" * 3000, is_cut=True)).text == "x\n" * 3000


def test_null_leaves_out_an_optional_argument_but_not_a_required_one(bench):
    bench.file("f", b"plum\n")
    assert "plum" in bench.run("read", file_path="f", offset=None, limit=None).text
    assert "file_path: Input should be a valid string" in bench.run("read", file_path=None).text
