"""Texts that are written from facts are true or false as they should be, varied, and never in a held-out frame."""

import random
import re
from collections import Counter
from pathlib import Path

import pytest
import torch

from cxr_align import Collator, CxrAlignWarning
from cxr_align.builder.core.facts import Claim, Facts, Presence
from cxr_align.builder.core.seeded import Draws
from cxr_align.builder.text.lexicon import lexicon_named
from cxr_align.builder.text.write.phrasings import FRAMES
from cxr_align.builder.training import wording
from cxr_align.builder.training.rows import examples_of
from cxr_align.builder.training.texts import TextWriter
from cxr_align.builder.training.truth import claim_rows, truth_rows, truth_table
from training_helpers import spelled

SUBJECTS = ("atelectasis", "fracture", "hernia", "pneumothorax", "widget")  # each has one name; the last is a user's
DENIAL = re.compile(
    r"(?i)\b(no|not|cannot|none|nothing|without|absent|absence|negative|free|devoid|clear of|lacks|exclude[sd]|"
    r"rule[sd] out|fails)\b"
)


def made_up(count, normal=0.5):
    """Rows in which one subject is unknown."""
    generator, rows = random.Random(0), []
    for number in range(count):
        _, *names = generator.sample(SUBJECTS, len(SUBJECTS))
        found = 0 if generator.random() < normal else generator.randint(1, 2)
        present = {name: Presence(generator.choice(["left", "right", None])) for name in names[:found]}
        facts = Facts(present, frozenset(names[found:3]), frozenset(names[3:]))
        text = " ".join([f"Stored {name}." for name in present] + [f"Stored no {name}." for name in names[found:3]])
        rows.append({"pixel_values": [number], "text": text, "labels": {}, "facts": str(facts)})
    return rows


def drawn(rows, size=16, max_statements=None):
    """Each row's facts, and its two texts."""
    examples = [example for row in rows for example in examples_of(row, lexicon_named())]
    writer = TextWriter(wording.Wording(), max_statements, lambda text: True, Draws(0))
    pairs = [pair for start in range(0, len(rows), size) for pair in writer.pairs(examples[start : start + size])]
    return [example.facts for example in examples], pairs


def claims_in(text):
    """By its words alone."""
    return [
        Claim(name, not DENIAL.search(sentence), side or None)
        for sentence in text.split(". ")
        for side, name in re.findall(rf"(?:(left|right)(?:-sided)? )?({'|'.join(SUBJECTS)})", sentence.lower())
    ]


@pytest.mark.parametrize("size", [1, 16, 300])
def test_true_texts_are_true_and_false_ones_false_and_no_unknown_fact_is_taught(size):
    for facts, (true, false) in zip(*drawn(made_up(900), size), strict=True):
        assert facts.truth_of_all(claims_in(true.words)) and facts.truth_of_all(claims_in(false.words)) is False
        assert false.says_more or None not in map(facts.truth, claims_in(false.words))


def test_the_loss_knows_the_truth_of_every_written_text_for_every_image():
    known, pairs = drawn(made_up(60))
    texts = [text for pair in pairs for text in pair if not text.says_more]
    is_true, is_false = truth_table(truth_rows(known, pairs), claim_rows(texts))
    expected = [[facts.truth_of_all(claims_in(text.words)) for text in texts] for facts in known]
    assert is_true.tolist() == [[truth is True for truth in row] for row in expected]
    assert is_false.tolist() == [[truth is False for truth in row] for row in expected]


@pytest.mark.parametrize("size", [1, 16])
@pytest.mark.parametrize("normal", [0, 0.5, 0.9])
def test_the_true_text_has_more_denials_as_often_as_the_false_one(normal, size):
    def denials(text):
        return sum(not claim.is_affirmed for claim in claims_in(text.words))

    leads = Counter(denials(true) - denials(false) for true, false in drawn(made_up(300, normal), size)[1])
    assert leads[1] == leads[-1] and (size == 1 or leads[1] > 10)


def test_there_are_statements_lists_swaps_and_reports():
    pairs = drawn(made_up(1000))[1]
    true = [pair.true for pair in pairs]
    assert {len(text.claims) for text in true if not text.says_more} == {1, 2, 3}
    assert sum(text.says_more for text in true) > 50 and sum(" or " in text.words for text in true) > 30
    turned = Counter(len(set(one.claims) - set(other.claims)) for one, other in pairs if not one.says_more)
    assert turned[2] > 30
    assert max(len(pair.true.claims) for pair in drawn(made_up(200), max_statements=2)[1]) == 2


def in_held_out_frames(sentences):
    frames = [text for frame in FRAMES if frame.held_out for text in (frame.affirming, frame.denying)]
    pattern = "|".join(".+".join(map(re.escape, re.split(r"\{.*?\}", text.rstrip(".")))) for text in frames)
    return [sentence for sentence in sentences if re.search(pattern, sentence, re.IGNORECASE)]


def test_wording_is_varied_and_never_in_a_held_out_frame(monkeypatch):
    def sentences(count):
        return {wording.Wording().sentence(Claim("hernia", bool(key % 2)), key) for key in range(count)}

    said = sentences(4000)
    assert len(said) > 2000 and in_held_out_frames(said) == []
    # Each has a word that no wording has, so no draw can give it.
    words = set(re.findall("[a-z]+", Path(wording.__file__).with_suffix(".toml").read_text().lower()))
    for frame in (frame for frame in FRAMES if frame.held_out):
        assert set(re.findall("[a-z]+", frame.denying.lower())) - words
    monkeypatch.setitem(wording.FAMILIES, "planted", ["The image reveals [/no] {a finding}"])
    assert in_held_out_frames(sentences(100))


def test_a_written_text_is_shortened_to_what_the_model_takes(dual):
    torch.manual_seed(0)
    batch = Collator(dual, max_length=150, aligned=True)(made_up(40))
    assert all(text.endswith(".") for text in spelled(dual, batch["input_ids"]))


def test_a_row_without_facts_has_its_report_read(dual):
    Path("own.txt").write_text("Happily no {finding} is seen.\n")
    rows = [{"pixel_values": [0.0], "text": text, "labels": {}} for text in ("Left rib fracture.", "No fracture.")]
    torch.manual_seed(0)
    collate = Collator(dual, aligned=True, templates="own.txt", max_statements=1)
    true = [spelled(dual, collate(rows)["input_ids"]) for _ in range(12)]
    assert all("fracture" in one and DENIAL.search(other) and not DENIAL.search(one) for one, other in true)
    assert any(other == "happily no fracture is seen." for _, other in true)
    with pytest.warns(CxrAlignWarning, match="get no hard negative.*lexicon=FILE"):
        batch = collate([rows[0] | {"text": ""}])
    assert torch.equal(batch["input_ids"], batch["negative_input_ids"])


def negatives(dual, seed, workers=0, epochs=1, **how):
    """Of the same rows, in two batches an epoch."""
    torch.manual_seed(seed)
    collate = Collator(dual, aligned=True)
    loader = torch.utils.data.DataLoader(made_up(8) * 2, batch_size=8, num_workers=workers, collate_fn=collate, **how)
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
