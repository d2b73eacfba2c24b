from kata import Learning, MethodChange, hookimpl


def add(kata, text, *flags):
    return kata.json("knowledge", "add", text, *flags)["id"]


def contents(kata):
    return [learning["content"] for learning in kata.json("knowledge", "query")]


def shown(kata):
    [run] = kata.start()
    kata.json("stage", "start", run)
    section = kata.json("step", "next", run)["prompt"].split("Learnings\n")[1].split("\n#")[0]
    return [line.removeprefix("- ") for line in section.strip().splitlines()]


def test_review_puts_repeats_and_unseen_learnings_first(kata):
    add(kata, "Unsure", "--confidence", 0.1)
    first = add(kata, "Run lint", "--confidence", 0.9)
    add(kata, "run  LINT", "--confidence", 0.8)
    add(kata, "Lost", "--category", "nowhere")
    reviews = kata.json("knowledge", "review")
    assert [one["learning"]["content"] for one in reviews] == ["Lost", "run  LINT", "Unsure", "Run lint"]
    assert "no step lists nowhere" in reviews[0]["doubt"]
    assert first[:8] in reviews[1]["doubt"]


def test_review_asks_only_when_told_to(kata):
    add(kata, "Weak", "--confidence", 0.1)
    add(kata, "Strong", "--confidence", 0.9)
    assert "Weak" in kata.process("knowledge", "review", input="y\ny\n").out
    assert kata.process("knowledge", "review", "--interactive", input="y\nn\n").code == 0
    assert contents(kata) == ["Strong"]


def test_archiving_is_all_or_nothing_for_a_person_and_can_be_undone(kata, monkeypatch):
    one = add(kata, "Old")
    kata.error("knowledge", "archive", one, "nope")
    with monkeypatch.context() as patch:
        patch.setenv("KATA_RUN", "any")
        kata.error("knowledge", "archive", one, code=3)
    assert contents(kata) == ["Old"]
    kata.json("knowledge", "archive", one[:8])
    assert contents(kata) == []
    kata.json("knowledge", "archive", one[:8], "--undo")
    assert contents(kata) == ["Old"]


class Teacher:
    @hookimpl
    def kata_learnings(self):
        yield Learning(category="taught", content="A lesson", confidence=0.9)


def test_a_repeated_cooldown_neither_restores_nor_proposes_an_archived_learning(kata):
    kata.start()
    project = kata.project(teacher=Teacher())
    assert "A lesson" in str(project.cooldowns.run("latest").proposals)
    [learning] = project.knowledge.query(category="taught")
    project.knowledge.archive([learning.id])
    assert "A lesson" not in str(project.cooldowns.run("latest").proposals)
    assert "A lesson" not in contents(kata)


def test_applied_advice_can_be_reverted_after_it_was_archived(kata):
    kata.start()
    project = kata.project()
    proposal = project.cooldowns.run("latest").proposals[0]
    project.method.attach(proposal.id, MethodChange(learnings={"write-change": "Run lint"}))
    entry = project.method.apply(proposal.id)
    [learning] = project.knowledge.query(stage="write-change")
    project.knowledge.archive([learning.id])
    project.method.revert(entry.id)
    assert not list(kata.dir.rglob(f"{learning.id}.json"))


def test_advice_for_the_very_step_is_not_crowded_out(kata):
    for number in range(11):
        add(kata, f"General {number}", "--confidence", 0.9)
    add(kata, "Run lint", "--stage", "write-change", "--confidence", 0.1)
    lines = shown(kata)
    assert (lines[0], len(lines)) == ("Run lint", 11)
    assert lines[-1].startswith("(2 more did not fit")


def test_a_learning_that_does_not_fit_is_counted_and_leaves_room_for_shorter_ones(kata):
    for text, confidence in (("a" * 3000, 0.9), ("b" * 3000, 0.8), ("Short", 0.7)):
        add(kata, text, "--confidence", confidence)
    *learnings, note = shown(kata)
    assert learnings == ["a" * 3000, "Short"]
    assert note.startswith("(1 more did not fit")
