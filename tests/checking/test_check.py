"""`check` tells a case that it can't read from one that is wrong."""

from pathlib import Path

from cxr_align import check, generate, review
from cxr_align.builder.cli import main
from helpers import CASE, write_set

ODD = {name: text.replace("pleural effusion", "zorblax") for name, text in CASE.items()}
LEFT_IN = ODD | {"omitted": "Small zorblax.", "negation": "Small zorblax. There is no zorblax.", "location": "end"}


def test_an_unread_case_is_counted_and_is_no_fault(capsys):
    write_set("set", {"plain": CASE, "odd": ODD}, "mine")
    result = check("set")
    assert ([each.id for each in result.unread], result.warnings, result.faults) == (["odd"], [], [])
    assert main(["check", "set"]) == 0
    out = capsys.readouterr().out
    assert "0 faults found. 1 case could not be read in full." in out and "zorblax" not in out


def test_with_its_words_in_a_lexicon_a_case_is_right_or_wrong():
    write_set("set", {"odd": ODD, "wrong": LEFT_IN}, "mine")
    Path("words.txt").write_text("zorblax = pleural effusion\n")
    assert len(check("set").unread) == 2
    result = check("set", lexicon="words.txt")
    assert not result.unread and {each.id for each in result.faults} == {"wrong"}
    assert main(["check", "set", "--lexicon", "words.txt"]) == 1
    assert main(["check", "set", "--lexicon", "absent.txt"]) == 2


def test_unread_words_do_not_hide_a_fault_in_the_rest():
    write_set("set", {"a": ODD | {"negation": "No zorblax."}}, "mine")
    assert "one sentence added" in check("set").faults[0].message


def test_a_set_names_the_lexicon_that_it_was_made_with():
    Path("words.txt").write_text("[finding]\nzorblax; label: Lung Lesion; denied as: zorblax\n")
    generate([{"id": 1, "report": "Zorblax."}], "set", lexicon="words.txt")
    assert check("set").unread == []  # its facts are stored
    path = Path("set/cxr-align.json")
    path.write_text(path.read_text().replace('"Zorblax."', '"Large zorblax."'))
    assert "made with the lexicon 'words.txt'" in check("set").advice[0]
    result = check("set", lexicon="words.txt")
    assert result.unread == result.faults == [] and not any("lexicon" in line for line in result.advice)


def test_check_counts_the_verdicts_images_and_both_commands_warn_of_too_few(capsys):
    texts = ["Cardiomegaly.", "Left pleural effusion.", "The lungs are clear."]
    rows = [
        {"id": n, "patient_id": n, "report": texts[n % 3], "split": ("train", "test")[n // 150]} for n in range(165)
    ]
    generate(rows, "set", keep_all=True)
    assert check("set").verdict_images == {"train": 100, "test": 10}
    assert main(["check", "set"]) == main(["review", "set", "--missing-images", "keep", "--size", "1"]) == 0
    out, err = capsys.readouterr()
    assert "verdict can use\n     100  train\n      10  test" in out
    assert "can use 10 images of the split 'test'" in out and "can use 10 images of the split 'test'" in err
    assert not any("verdict" in line for line in check("set", resplit="0/0/100").advice)
    assert review("set", size=1, missing_images="keep", resplit="0/0/100").advice is None
