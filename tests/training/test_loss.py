"""What the loss of `with_negatives` pushes apart, and what it leaves alone."""

import copy
import pickle

import pytest
import torch

from cxr_align import Collator, CxrAlignError, CxrAlignWarning, contrastive_loss, with_negatives
from training_helpers import LONG, PAIR, SHORT, tiny


def pushed(batch):
    """Images x texts: 1 where the loss wants a higher score, -1 a lower one, and 0 where it doesn't care."""
    size = len(batch["input_ids"])
    logits = torch.zeros(size, 2 * size, requires_grad=True)
    contrastive_loss(logits, batch).backward()
    return (-logits.grad).sign().int().tolist()


def triplet(true, false="There is no fracture."):
    return SHORT | {"original": true, "negation": false}


@pytest.mark.parametrize(
    ("report", "other", "is_false"),
    [
        ("Cardiomegaly. No pneumothorax.", "No evidence of pneumothorax. Cardiomegaly.", False),
        ("Cardiomegaly. Small left pleural effusion.", "Cardiomegaly.", False),
        ("Cardiomegaly.", "Cardiomegaly. There is no pneumothorax.", False),
        ("No pneumothorax.", "The heart size is normal.", False),
        ("Right lower lobe consolidation.", "Right lung opacity.", False),
        ("Cardiomegaly.", "The heart size is normal.", True),
        ("Cardiomegaly. No pneumothorax.", "Cardiomegaly. Pneumothorax.", True),
        ("Cardiomegaly.", "Cardiomegaly. Small left pleural effusion.", True),
        ("Cardiomegaly.", "Cardiomegaly. Hiatal hernia.", True),
        ("Left pleural effusion.", "Right pleural effusion.", True),
        ("Possible pneumonia.", "There is no pneumonia.", False),
        ("Words that nobody knows.", "Cardiomegaly.", False),
    ],
)
def test_another_rows_text_counts_against_an_image_only_if_it_is_false_of_it(dual, report, other, is_false):
    collate = Collator(dual, aligned=True)
    assert pushed(collate([triplet(report), triplet(other)]))[0][:3] == [1, -is_false, -1]


def test_stored_facts_count_and_not_the_text(dual):
    rows = [triplet("Cardiomegaly.") | {"facts": facts} for facts in ("present: widget", "denied: widget", "unknown")]
    rows = [row | {"original": f"Cardiomegaly {number}."} for number, row in enumerate(rows)]
    assert [own[:3] for own in pushed(Collator(dual, aligned=True)(rows))] == [[1, -1, 0], [-1, 1, 0], [0, 0, 1]]


def test_a_published_negation_is_false_of_every_image_with_its_finding(dual):
    rows = [triplet("Cardiomegaly.", "The heart size is normal.") | {"chosen": "cardiomegaly"}]
    rows += [triplet("Mild cardiomegaly."), triplet("Fracture.")]
    assert [own[3] for own in pushed(Collator(dual, aligned=True)(rows))] == [-1, -1, 0]


def test_a_mirrored_text_says_nothing_of_other_findings(dual):
    other = PAIR | {"text_present": "There is cardiomegaly.", "text_absent": "There is no cardiomegaly."}
    with_edema, without, *_ = pushed(Collator(dual, aligned=True)([PAIR, other]))
    assert with_edema == [1, -1, 0, 0, -1, 1, 0, 0] == [-each for each in without]


def test_a_negation_that_was_cut_off_counts_as_the_text_that_is_left(dual):
    with pytest.warns(CxrAlignWarning, match="Cut at"):
        batch = Collator(dual, max_length=12, aligned=True)(
            [triplet("No fracture. Edema.", "No fracture. No edema."), triplet("Edema.", "No edema.")]
        )
    assert pushed(batch) == [[0, 0, 0, 0], [0, 1, 0, -1]]


def test_the_model_itself_learns_and_stays_what_it_was(dual):
    model, batch = tiny("dual", dual), Collator(dual, aligned=True)([SHORT, PAIR, LONG])
    module = with_negatives(model)
    before, optimizer = module(**batch).loss, torch.optim.Adam(module.parameters(), 1e-3)
    before.backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None] == [
        "vision_model.embeddings.mask_token"
    ]
    optimizer.step()
    assert with_negatives(model)(**batch)["loss"] < before
    assert model(**Collator(dual)([SHORT])).loss is None and list(module.state_dict()) == list(model.state_dict())
    assert module.train() is with_negatives(module) and model.training
    for again in (copy.deepcopy(module.eval()), pickle.loads(pickle.dumps(module))):
        assert again(**batch).loss == module(**batch).loss and again.logit_scale is not model.logit_scale


def test_each_text_is_encoded_once_with_little_padding_and_the_loss_is_the_public_one(dual):
    model, shapes, rows = tiny("dual", dual), [], [SHORT, LONG, PAIR, SHORT]
    batch = Collator(dual, aligned=True)(rows)
    expected = contrastive_loss(model(**Collator(dual)(rows)).logits_per_image, batch)
    model.text_model.embeddings.register_forward_hook(lambda layer, given, output: shapes.append(output.shape[:2]))
    torch.testing.assert_close(with_negatives(model)(**batch).loss, expected)
    assert sum(count for count, _ in shapes) == 6 and min(length for _, length in shapes) < 20


def test_mistakes_are_named(dual):
    model = tiny("dual", dual)
    with pytest.raises(CxrAlignError, match="aligned=True"):
        with_negatives(model)(**Collator(dual)([SHORT]))
    with pytest.raises(CxrAlignError, match="images and texts, not a BertModel"):
        with_negatives(model.text_model)
    with pytest.raises(CxrAlignError, match=r"the shape \(1, 2\), not \(2, 1\)"):
        contrastive_loss(torch.zeros(2, 1), Collator(dual, aligned=True)([SHORT]))
