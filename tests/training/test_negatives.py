"""Fresh negatives are false, consistent, reproducible, and not given away by their voice or their denials."""

import csv
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

from cxr_align import Collator, CxrAlignError, CxrAlignWarning, hard_negative, read
from cxr_align.builder.core.blind import BLIND_RULES
from cxr_align.builder.core.findings import LUNG
from cxr_align.builder.core.seeded import Draws
from cxr_align.builder.core.sentences import split_sentences
from cxr_align.builder.text.lexicon import lexicon_named
from cxr_align.builder.text.write.statements import as_text, written
from cxr_align.builder.text.write.templates import filled, templates_named
from cxr_align.builder.training.rows import Example
from cxr_align.builder.training.texts import TextMaker
from training_helpers import spelled

TEXT = "Mild cardiomegaly. Small left pleural effusion. No pneumothorax is seen. There is no consolidation."
# For each finding: its denial, and how a report may affirm it.
FINDINGS = {
    "cardiomegaly": ["Mild cardiomegaly", "Cardiomegaly", "Borderline cardiomegaly"],
    "pleural effusion": ["Small left pleural effusion", "Right pleural effusion", "Possible left pleural effusion"],
    "pneumothorax": ["Small right pneumothorax", "Left apical pneumothorax"],
    "consolidation": ["Right lower lobe consolidation", "Left consolidation"],
    "pulmonary edema": ["Mild pulmonary edema", "Pulmonary edema"],
    "atelectasis": ["Left basilar atelectasis", "Mild right atelectasis"],
    "fracture": ["Left rib fracture"],
}
# What a normal part rules out, though it names no finding.
NORMAL = {
    "The lungs are clear.": LUNG,
    "bones are intact.": {"Fracture"},
    "The pleural spaces are clear.": {"Pleural Effusion", "Pleural Other", "Pneumothorax"},
    "The pleural surfaces are normal.": {"Pleural Effusion", "Pleural Other", "Pneumothorax"},
}


def made_up(count, normal=0.5, templates="standard"):
    """Standardised reports, of which a share has no finding."""
    generator, lexicon, texts = random.Random(0), lexicon_named(), []
    for number in range(count):
        names = generator.sample(sorted(FINDINGS), generator.randint(3, 5))
        found = 0 if generator.random() < normal else generator.randint(1, 2)
        said = [generator.choice(FINDINGS[name]) for name in names[:found]] + [f"No {name}" for name in names[found:]]
        said += generator.sample(["Hiatal hernia", "Scoliosis"], generator.randint(0, 1))
        observations = read(". ".join(generator.sample(said, len(said))) + ".").observations
        texts.append(as_text(written(observations, templates_named(templates), Draws(number), lexicon)))
    return texts


def drawn(texts, size=8, templates=None, max_statements=None):
    """Each text's true and false one, drawn in batches."""
    maker = TextMaker(templates and templates_named(templates), lexicon_named(), max_statements)
    examples = [Example(None, None, text, None, is_report=True) for text in texts]
    batches = (maker.texts(examples[start : start + size], Draws(start)) for start in range(0, len(texts), size))
    return [(each.true, each.false) for batch in batches for each in batch]


def faults(report, false):
    """By the labels of a fresh reading of both texts."""
    truth, reading = read(report), read(false)
    said = reading.labels
    denied = {each.finding for each in reading.observations if each.status == "absent" and not each.is_narrowed}
    ruled_out = {name for name, label in truth.labels.items() if label == 0}
    ruled_out |= {name for words, names in NORMAL.items() if words in report for name in names}
    if "interstitial opacity" in false and "interstitial prominence" in report.lower():
        denied.add("Lung Opacity")
    denied |= {name for words, names in NORMAL.items() if words in false for name in names}
    is_false = any(truth.labels.get(name) == 1 for name in denied) or any(said[name] == 1 for name in ruled_out)
    new = set(split_sentences(false)) - set(split_sentences(report))
    is_torn = reading.text is None or (new and "Lung Opacity" in denied and said["Consolidation"] == 1)
    return ["true"] * (not is_false) + ["inconsistent"] * bool(is_torn)


def blind_accuracy(pairs, features):
    """Of a linear classifier that learns on half of the pairs which text is the true one."""
    counts = [[Counter(features(text)) for text in pair] for pair in pairs]
    names = sorted({name for pair in counts for own in pair for name in own})
    differences = np.array([[true[name] - false[name] for name in names] for true, false in counts], float)
    train, test = differences[::2], differences[1::2]
    scores = test @ np.linalg.solve(train.T @ train + 5 * np.eye(len(names)), train.sum(0))
    return np.mean(np.sign(scores.round(9)) / 2 + 0.5)


def voice(text):
    """The wording of each denial, without its finding."""
    denials = [each for each in split_sentences(text.lower()) if BLIND_RULES["fewer_negations"](each)]
    return [re.sub("|".join(FINDINGS), "_", each) for each in denials]


def denials(text):
    return ["denial"] * -BLIND_RULES["fewer_negations"](text)


# One text


@pytest.mark.parametrize(
    ("text", "gone", "new"),
    [
        (
            "Mild cardiomegaly. No pneumothorax is seen.",
            "Mild cardiomegaly.",
            "(?i)no cardiomegaly|normal|unremarkable",
        ),
        ("Lung opacity. Left rib fracture.", "Left rib fracture.", "(?i)no .*fracture"),
        ("Right lung mass. No pulmonary nodule is seen.", "Right lung mass.", "(?i)no .*lung mass"),
        ("Scoliosis. There is no pneumothorax.", "There is no pneumothorax.", "(?i)^(?!.*\\bno\\b).*pneumothora"),
        ("Possible atelectasis. No fracture is seen.", "No fracture is seen.", "(?i)^(?!.*\\bno\\b).*fracture"),
        ("Left pneumothorax. Right pneumothorax. No fracture is seen.", "No fracture is seen.", "(?i)fracture"),
        ("No lung opacity is seen. No pneumonia is seen. No fracture is seen.", "No (lung|fracture).*", "."),
    ],
)
def test_one_statement_changes(text, gone, new):
    for seed in range(8):
        before, after = split_sentences(text), split_sentences(hard_negative(text, seed))
        ((old, changed),) = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
        assert re.fullmatch(gone, old) and re.search(new, changed)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Hiatal hernia.",
        "Possible pneumonia.",
        "No large pleural effusion.",
        "Kein Pneumothorax.",
        "Pneumothorax. No pneumothorax.",
        "Cardiomegaly. Pericardial effusion.",
        "Calcified granuloma. No pulmonary nodule is seen.",
        "HISTORY: Pneumothorax.",
        "No fracture. " * 5000,
    ],
    ids=lambda text: text[:30],
)
def test_there_is_none_where_nothing_is_sure_to_be_false(text):
    assert hard_negative(text) is None


def test_a_raw_report_is_standardised_first():
    raw = "HISTORY: pneumothorax.\nFINDINGS: Stable small left effusion, no fracture."
    false = hard_negative(raw)
    assert faults(raw, false) == [] and len(set(split_sentences(false)) - set(split_sentences(read(raw).text))) == 1


def test_the_seed_decides():
    assert hard_negative(TEXT, 3) == hard_negative(TEXT, seed=3)
    assert len({hard_negative(TEXT, seed) for seed in range(40)}) >= 7
    with pytest.raises(CxrAlignError, match="seed must be a whole number"):
        hard_negative(TEXT, "3")
    with pytest.raises(CxrAlignError, match="one report as a string"):
        hard_negative(None)


def test_a_users_templates_are_read_and_written(dual):
    Path("own.txt").write_text("Happily no {finding} is seen.\n")
    text = "Left rib fracture. Happily no pneumothorax is seen."
    assert hard_negative(text, templates="own.txt") == text.replace("Left rib fracture", "Happily no fracture is seen")
    rows = [{"pixel_values": [0.0], "text": text, "labels": {}}]
    (false,) = spelled(dual, Collator(dual, aligned=True, templates="own.txt")(rows)["negative_input_ids"])
    assert "happily no fracture is seen" in false
    with pytest.warns(CxrAlignWarning, match="get no hard negative.*templates=FILE"):
        batch = Collator(dual, aligned=True)([rows[0] | {"text": "Blorply no pneumothorax."}])
    assert torch.equal(batch["input_ids"], batch["negative_input_ids"])


# Batches


def test_the_check_finds_planted_faults():
    assert faults(TEXT, TEXT) == faults(TEXT, "Mild cardiomegaly. No fracture.") == ["true"]
    assert faults(TEXT, TEXT + " No pleural effusion.") == ["inconsistent"]


@pytest.mark.parametrize("max_statements", [None, 2])
@pytest.mark.parametrize("templates", ["standard", "diverse"])
def test_every_negative_is_false_and_consistent(templates, max_statements):
    texts = made_up(200, templates=templates)
    for text, (true, false) in zip(texts, drawn(texts, max_statements=max_statements), strict=True):
        assert faults(text, false) == faults(text, hard_negative(text)) == [], (text, false)
        assert true == text or (set(split_sentences(true)) < set(split_sentences(text)) and true.count(".") <= 2)


@pytest.mark.slow
def test_so_is_every_negative_of_real_reports(shared):
    with (shared / "data/openi/indiana_reports.csv").open(encoding="utf-8", newline="") as file:
        texts = [text for row in csv.DictReader(file) if (text := read(row["findings"].replace("XXXX", "")).text)]
    pairs = [(true, false) for true, false in drawn(texts) if true != false]
    assert len(pairs) > 0.97 * len(texts) > 1000
    assert Counter(fault for pair in pairs for fault in faults(*pair)) == {}
    assert abs(blind_accuracy(pairs, denials) - 0.5) < 0.03


@pytest.mark.parametrize("size", [1, 8])
@pytest.mark.parametrize("normal", [0, 0.5, 0.9])
def test_counting_denials_gives_nothing_away(normal, size):
    texts = made_up(400, normal)
    pairs = drawn(texts, size)
    assert abs(blind_accuracy(pairs, denials) - 0.5) < 0.05
    if normal != 0.5:  # which single changes would not achieve
        assert blind_accuracy([(text, hard_negative(text)) for text in texts], denials) > 0.8


def test_swaps_are_mixed_in():
    def turned(true, false):
        before, after = read(true).labels, read(false).labels
        return frozenset((before[name], after[name]) for name in before) & {(1, 0), (0, 1)}

    kinds = Counter(turned(*pair) for pair in drawn(made_up(300)))
    assert len(kinds) == 3 and min(kinds.values()) > 30


@pytest.mark.parametrize("templates", ["standard", "diverse"])
def test_wording_gives_nothing_away(templates):
    texts = made_up(1200, templates=templates)
    pairs = drawn(texts)
    assert abs(blind_accuracy(pairs, voice) - 0.5) < 0.06
    planted = drawn(texts, templates="diverse" if templates == "standard" else "standard")
    assert blind_accuracy(planted, voice) > blind_accuracy(pairs, voice) + 0.06
    known = templates_named(templates).families["Fracture"]
    wordings = {filled(template, "fracture") for family in known for template in family}
    assert {each for _, false in pairs for each in split_sentences(false) if "no fracture" in each.lower()} <= wordings


def negatives(dual, seed, workers=0, epochs=1, **how):
    """Of one report, in two batches an epoch."""
    torch.manual_seed(seed)
    rows = [{"pixel_values": [0.0], "text": TEXT, "labels": {}}] * 16
    collate = Collator(dual, aligned=True)
    loader = torch.utils.data.DataLoader(rows, batch_size=8, num_workers=workers, collate_fn=collate, **how)
    return [tuple(spelled(dual, batch["negative_input_ids"])) for _ in range(epochs) for batch in loader]


@pytest.mark.parametrize(
    "how",
    [{}, {"workers": 2}, {"workers": 2, "persistent_workers": True}],
    ids=["no workers", "workers", "persistent workers"],
)
def test_draws_follow_torchs_seed_and_differ_by_worker_epoch_and_rank(dual, how, monkeypatch):
    first = negatives(dual, 0, epochs=2, **how)
    assert first == negatives(dual, 0, epochs=2, **how)
    other_seed = negatives(dual, 1, **how)
    monkeypatch.setenv("RANK", "1")
    assert len({*first, *other_seed, *negatives(dual, 0, **how)}) == 8


def test_fixed_negatives_leave_torchs_random_numbers_alone(dual):
    state = torch.get_rng_state()
    Collator(dual)([{"pixel_values": [0.0], "original": "Edema.", "negation": "No edema."}])
    assert torch.equal(state, torch.get_rng_state())
