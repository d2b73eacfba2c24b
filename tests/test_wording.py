from kata_plugins.wording.api import cut, first_few, name_few


def test_a_long_list_is_cut_and_the_rest_counted():
    assert first_few("abc") == ["a", "b", "c"]
    assert name_few("abcde") == "a, b, c, and 2 more"
    assert name_few("abc", 1, "; ") == "a; and 2 more"


def test_a_long_text_keeps_its_start_on_one_line():
    assert cut(" one\n two ", 7) == "one two"
    assert cut("one two three", 7) == "one..."
    assert cut("語" * 20, 7) == "語語語語..."
