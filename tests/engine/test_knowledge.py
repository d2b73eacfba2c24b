def test_prompt_has_the_bet_and_only_the_learnings_that_apply(kata):
    kata.write(".kata/prompts/do.md", "Do {{betPrompt}}, {{ betPrompt }}, {{other}}")
    kata.define("quick", {"type": "do", "promptTemplate": "../prompts/do.md", "learningHooks": ["testing"]})
    for text, *flags in [
        ("by category", "--category", "testing"),
        ("by stage", "--stage", "build", "--confidence", "90%"),
        ("by step", "--stage", "do", "--confidence", "0.1"),
        ("other stage", "--stage", "plan", "--category", "testing"),
        ("other category", "--category", "style"),
    ]:
        kata.json("knowledge", "add", text, *flags)
    [run] = kata.start(r"a\1 bet")
    kata.json("stage", "start", run, "--flavor", "quick")
    assert kata.json("step", "next", run)["prompt"] == (
        "Do a\\1 bet, a\\1 bet, {{other}}\n\n## Learnings\n\n- by step\n- by stage\n- by category"
    )


def test_query_filters_and_stats_count(kata):
    kata.json("knowledge", "add", "one", "--category", "testing", "--confidence", "0.9")
    kata.json("knowledge", "add", "two", "--category", "testing", "--confidence", "0.2", "--stage", "Build")
    kata.json("knowledge", "add", "three", "--confidence", "0.7")

    def found(*flags):
        return [learning["content"] for learning in kata.json("knowledge", "query", *flags)]

    assert found() == ["one", "three", "two"]
    assert found("--category", "testing", "--min-confidence", "0.5") == ["one"]
    assert found("--stage", "build") == found("--tier", "stage") == ["two"]
    stats = kata.json("knowledge", "stats")
    assert (stats["total"], stats["averageConfidence"], stats["byTier"]["category"]) == (3, 0.6, 2)
    assert stats["topCategories"][0] == {"category": "testing", "count": 2}


def test_learning_aimed_at_a_misspelt_name_is_refused(kata):
    assert "Did you mean 'build'" in kata.error("knowledge", "add", "text", "--stage", "biuld")["hint"]
