"""After a review, no case and no report holds facts that its texts no longer bear out."""

from pathlib import Path

import pytest

from cxr_align import CxrAlignError, CxrAlignWarning, apply_review, check, generate, review
from cxr_align.builder.core.facts import Claim
from cxr_align.builder.files.reports_file import read_reports_file
from review_helpers import ACCEPT, REJECT, TEXTS, edit, judged, mend, own_set, provenance, written

REPORT = "Trace left pleural effusion. No pneumothorax."


def reports(folder="new"):
    return {row.id: row for row in read_reports_file(Path(folder, "reports.jsonl"))}


def reviewed(change):
    """The ids of a mended, a rejected and an accepted case."""
    rows = [{"id": f"c{n}", "report": REPORT, "ward": f"w{n}"} for n in range(3)]
    generate(rows, "set", keep_all=True, keep_columns=["ward"])
    edit("set/cxr-align.json", lambda top: [case.update(subtlety="subtle") for case in top["custom"].values()])
    case = written("set")[judged(ACCEPT)[0]]
    texts = {name: change(getattr(case, name), case) for name in TEXTS}
    ids = judged({"verdict": "mend", "texts": texts}, REJECT, ACCEPT)
    apply_review("set", "v.json", "new")
    return ids


def test_a_mended_case_and_its_report_get_fresh_facts_and_the_others_keep_theirs():
    def change(text, case):
        return text.replace("Trace left", "Large right").replace(case.omitted, "Small left pneumothorax.")

    mended, rejected, accepted = reviewed(change)
    assert (written("set")[mended].subtlety, written()[mended].subtlety) == ("subtle", "plain")
    for exam in (written()[mended], reports()[mended]):
        assert exam.facts_for == exam.digest and exam.columns == {"ward": f"w{mended[1]}"}
        assert exam.facts.present["pleural effusion"][:2] == ("right", False) and "pneumothorax" in exam.facts.present
    assert rejected not in written() and rejected not in reports()
    assert (written()[accepted], reports()[accepted]) == (written("set")[accepted], reports("set")[accepted])


def test_a_mend_of_the_denial_alone_leaves_the_facts_as_they_were():
    mended, *_ = reviewed(lambda text, case: f"{case.omitted} No effusion." if text == case.negation else text)
    case = written()[mended]
    assert (case.facts, case.facts_for, case.subtlety) == (written("set")[mended].facts, case.digest, "subtle")
    assert reports()[mended] == reports("set")[mended]


def test_a_kept_mend_that_fails_the_audit_still_fails_the_check():
    own_set(1)
    judged(mend(negation=f"{TEXTS['omitted']} No rib fracture."))
    apply_review("set", "v.json", "new", failed_mends="keep")
    assert "does not deny" in check("new").faults[0].message


def test_a_set_from_a_table_of_labels_is_reviewed_and_checked(shared):
    images = shared / "data/nih/images"
    generate(shared / "data/nih/Data_Entry_sample.csv", "set")
    with pytest.raises(CxrAlignError, match="Leave out --reports"):
        review("set", images, size=1, reports=shared / "data/nih/Data_Entry_sample.csv")
    before = written("set")
    case = before[judged(size=3)[0]]
    texts = {name: f"{getattr(case, name)} No rib fracture." for name in TEXTS}
    mended, rejected, accepted = judged({"verdict": "mend", "texts": texts}, REJECT, ACCEPT, size=3)
    with pytest.warns(CxrAlignWarning, match="findings with no verdict"):
        assert not apply_review("set", "v.json", "new").unchecked
    after, rows = written(), reports()
    assert after[mended].facts == rows[mended].facts and after[mended].facts.present == case.facts.present
    assert all("fracture" in subject for subject in after[mended].facts.absent - case.facts.absent)
    assert rejected not in rows
    assert after[accepted] == before[accepted]
    assert all(provenance()[key] == provenance("set")[key] for key in ("terms", "citation", "texts_from"))
    checked = check("new")
    assert not checked.faults and checked.verdict_images["test"] > 500


@pytest.mark.parametrize(
    ("deleted", "subject"), [("No pneumothorax.", "pneumothorax"), ("Mild cardiomegaly.", "cardiomegaly")]
)
def test_a_deleted_statement_leaves_its_finding_unknown(deleted, subject):
    own_set(1)
    judged({"verdict": "mend", "texts": {name: text.replace(deleted, "") for name, text in TEXTS.items()}})
    apply_review("set", "v.json", "new")
    facts = written()["c0"].facts
    assert (facts.truth(Claim(subject)), facts.truth(Claim("pleural effusion"))) == (None, True)
