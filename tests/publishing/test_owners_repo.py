"""What a repo's owner has added on the Hub outlives the next release."""

# ruff: noqa: F811  (the fixture `hub` is imported)

import pytest
import yaml

from cxr_align import CxrAlignError
from helpers import ROOT
from hub_user import files_of, hub  # noqa: F401
from release_helpers import FULL, clinic
from stand_in_hub import Repo

GATING = """\
extra_gated_prompt: |
  Sign the agreement.
  ---
  Then wait. Größe: 10
extra_gated_fields:
  Trained: {type: select, options: [Yes, No]}
  Since: 2026-01-01
"""


def card_of(hub, revision=None):
    return files_of(hub, revision)["README.md"].decode()


def keys_of(card):
    """Each value as written, as the Hub's YAML reads Yes and No."""
    return yaml.load(card.removeprefix("---\n").split("\n---\n")[0], yaml.BaseLoader)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_owners_files_keys_and_text_stay_through_later_versions(hub, line_end):
    clinic()
    hub.user.publish(**FULL | {"license": "other", "configs": "original"})
    repo, old = hub.repos["org/name"], [name for name in files_of(hub) if "/" in name]
    card = card_of(hub).replace("---\n", f"---\n{GATING}", 1).replace("see-terms-of-use", "clinic-dua")
    card = card.replace("pretty_name: CXR-Align", "pretty_name: Our set").replace(
        "## Configs", "Ask Ward 4.\n\n## Configs"
    )
    card += "\n## Contact\n\n```\nRoom 1\n\nRoom 2\n```\n"
    own = {"LICENSE": "Ours.", "docs/form.pdf": "%PDF", "labels.csv": "1", f"{old[0].split('/')[0]}/notes.txt": "Why."}
    repo.edit(README_md=card.replace("\n", line_end), **own)

    command = "publish set org/name --version 1.1.0 --content full --license other --configs omitted"
    status, out, _ = hub.user.cli(*command.split())
    plan = out[: out.index("Published")]
    assert status == 0 and "Deletes 6 files" in plan and all(name in plan for name in [*old, *own])
    assert "replaced or deleted: configs." in plan and "asks for its text" not in plan
    assert hub.user.publish("1.2.0", license="other").deleted
    for tag in ("v1.1.0", "v1.2.0"):
        files, card = files_of(hub, tag), card_of(hub, tag)
        assert {name: files[name].decode() for name in own} == own and not files.keys() & old
        expected = keys_of(GATING) | {"license_name": "clinic-dua", "pretty_name": "Our set"}
        assert keys_of(card).items() >= expected.items()
        assert card.endswith("-->\n\nAsk Ward 4.\n\n## Contact\n\n```\nRoom 1\n\nRoom 2\n```\n")
        assert card.count("## Configs") == card.count("Ward 4") == 1 and "v1.0.0" not in card
    assert "counts_only" in str(keys_of(card_of(hub))["configs"])


def test_a_repo_that_was_set_up_with_terms_takes_a_first_release(hub):
    clinic()
    repo = hub.repos["org/name"] = Repo(private=True)
    repo.edit(README_md=f"---\nlicense: other\nlicense_name: dua\n{GATING}---\nFor members.", LICENSE="Ours.")
    assert hub.user.publish().kept == ("LICENSE",)
    assert keys_of(card_of(hub)).items() >= (keys_of(GATING) | {"license": "other", "license_name": "dua"}).items()
    assert card_of(hub).endswith("\nFor members.\n")
    result = hub.user.publish("1.1.0", license="mit")
    assert "deleted: license, license_name." in result.notes[0] and keys_of(card_of(hub))["license"] == "mit"


@pytest.mark.slow
def test_the_viewer_comes_on_with_open_data_unless_the_owner_turned_it_off(hub):
    clinic()
    hub.user.publish()
    assert keys_of(card_of(hub))["viewer"] == "false"
    hub.user.publish("1.1.0", **FULL, configs="original")
    assert "viewer" not in keys_of(card_of(hub))
    hub.repos["org/name"].edit(README_md=card_of(hub).replace("---\n", "---\nviewer: false\n", 1))
    hub.user.publish("1.2.0", **FULL, configs="omitted")
    assert keys_of(card_of(hub))["viewer"] == "false" and card_of(hub).endswith("-->\n")


def test_the_plan_says_that_the_licence_other_needs_a_file(hub):
    clinic()
    assert "LICENSE file" in hub.user.publish(license="other").notes[0]


@pytest.mark.parametrize("keys", ["a: [", "just words", "- a\n- b"])
def test_keys_that_cannot_be_read_are_not_replaced(hub, keys):
    clinic()
    hub.user.publish()
    hub.repos["org/name"].edit(README_md=f"---\n{keys}\n---\n")
    hub.requests.clear()
    with pytest.raises(CxrAlignError, match="not valid YAML"):
        hub.user.publish("1.1.0")
    assert hub.writes() == []


def test_a_card_in_format_1_gives_way_and_its_owners_text_stays(hub):
    clinic()
    formats, repo = ROOT / "tests/formats", hub.repos.setdefault("org/name", Repo(private=True))
    card = (formats / "export-v1/README.md").read_text()
    repo.edit(README_md=card, **{"release.json": (formats / "release-v1/release-full.json").read_text()})
    repo.tags["v1.0.0"] = repo.head
    repo.edit(README_md=card.replace("---\n\n#", f"{GATING}---\n\n**Members only.**\n\n#"))
    hub.user.publish("1.1.0")
    assert card_of(hub).endswith("-->\n\n**Members only.**\n") and "extra_gated_prompt" in keys_of(card_of(hub))
