"""What the loss of `with_negatives` pushes apart, and what it leaves alone."""

import copy
import pickle

import pytest
import torch
from transformers.utils import ModelOutput

from cxr_align import Collator, CxrAlignError, CxrAlignWarning, with_negatives
from cxr_align.builder.training.loss import loss_on
from training_helpers import LONG, PAIR, SHORT, tiny


def pushed(batch):
    """Images x texts: 1 where the loss wants a higher score, -1 a lower one, and 0 where it doesn't care."""
    size = len(batch["input_ids"])
    logits = torch.zeros(size, 2 * size, requires_grad=True)
    loss_on(batch, lambda **_: ModelOutput(logits_per_image=logits), reads_padding=False)["loss"].backward()
    return (-logits.grad).sign().int().tolist()


def triplet(true, false="There is no fracture."):
    return SHORT | {"original": true, "negation": false}


@pytest.mark.parametrize(
    ("report", "other", "is_false"),
    [
        ("Cardiomegaly. No pneumothorax.", "Cardiomegaly. No pneumothorax.", False),
        ("Cardiomegaly. No pneumothorax.", "No evidence of pneumothorax. Cardiomegaly.", False),
        ("Cardiomegaly. Small left pleural effusion.", "Cardiomegaly.", False),
        ("Cardiomegaly.", "Cardiomegaly. There is no pneumothorax.", False),
        ("No pneumothorax.", "The heart size is normal.", False),
        ("Right lower lobe consolidation.", "Right lung opacity.", False),
        ("Cardiomegaly.", "The heart size is normal.", True),
        ("Cardiomegaly. No pneumothorax.", "Cardiomegaly. Pneumothorax.", True),
        ("Cardiomegaly.", "Cardiomegaly. Small left pleural effusion.", True),
        ("Cardiomegaly.", "Cardiomegaly. Hiatal hernia.", True),
        ("Words that nobody knows.", "Other words than those.", True),
    ],
)
def test_another_rows_text_counts_against_an_image_only_if_it_is_false_of_it(dual, report, other, is_false):
    collate = Collator(dual, aligned=True)
    assert pushed(collate([triplet(report), triplet(other)]))[0][:3] == [1, -is_false, -1]
    assert pushed(collate([triplet(report), triplet("Fracture.", other)]))[0][3] == -is_false


def test_a_mirrored_text_says_nothing_of_other_findings(dual):
    reworded = PAIR | {"text_present": "Edema is present.", "text_absent": "No edema is seen."}
    other = PAIR | {"text_present": "There is cardiomegaly.", "text_absent": "There is no cardiomegaly."}
    with_edema, without, *_ = pushed(Collator(dual, aligned=True)([PAIR, reworded, other]))
    assert with_edema == [1, -1, 0, -1, 0, 0, -1, 0, -1, 0, 0, 0]
    assert without == [-1, 1, -1, 0, 0, 0, 0, -1, 0, -1, 0, 0]


def test_a_negation_that_was_cut_off_counts_as_the_text_that_is_left(dual):
    with pytest.warns(CxrAlignWarning, match="Cut at"):
        batch = Collator(dual, max_length=12, aligned=True)(
            [triplet("No fracture. Edema.", "No fracture. No edema."), triplet("Edema.", "No edema.")]
        )
    assert pushed(batch) == [[1, 0, 0, -1], [0, 1, 0, -1]]


def test_a_batch_of_tokens_alone_spares_copies_of_the_true_text(dual):
    batch = Collator(dual, aligned=True)([SHORT, SHORT, LONG])
    tokens = {name: tensor for name, tensor in batch.items() if "claims" not in name and name != "labels"}
    assert pushed(tokens)[0] == [1, 0, -1, -1, -1, -1]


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


def test_the_model_gets_no_more_padding_than_the_longest_text_needs(dual):
    model, shapes = tiny("dual", dual), []
    model.text_model.embeddings.register_forward_hook(lambda layer, given, output: shapes.append(output.shape[:2]))
    with_negatives(model)(**Collator(dual, aligned=True)([SHORT, LONG]))
    assert shapes == [Collator(dual)([SHORT, LONG])["input_ids"].shape]


def test_mistakes_are_named(dual):
    model = tiny("dual", dual)
    with pytest.raises(CxrAlignError, match="aligned=True"):
        with_negatives(model)(**Collator(dual)([SHORT]))
    with pytest.raises(CxrAlignError, match="images and texts, not a BertModel"):
        with_negatives(model.text_model)
