"""Sending a release to the stand-in Hub: several commits, refusals, cut runs and two publishers at once."""

# ruff: noqa: F811  (the fixture `hub` is imported)

import re
from itertools import pairwise
from unittest import mock

import pytest
from huggingface_hub import DatasetCard

from cxr_align import CxrAlignError
from helpers import load
from hub_user import files_of, hub  # noqa: F401
from release_helpers import FULL, as_pixels, clinic, contents, edit, made_up_mimic
from stand_in_hub import FULL_QUOTA, READ_TOKEN, Repo


def publish_with(most_files, version, **options):
    """With a file for each row."""
    from cxr_align.builder.publishing import publish, spool, upload

    with (
        mock.patch.object(spool, "_SHARD_ROWS", 1),
        mock.patch.object(upload, "_MOST_FILES", most_files or upload._MOST_FILES),
    ):
        return publish.publish("set", "org/name", version=version, **options)


def changed(repo):
    """The paths that each commit adds, changes or deletes."""
    return [{name for name, _ in old.items() ^ new.items()} for old, new in pairwise(repo.commits.values())]


def assert_main_always_loaded(repo):
    """At every commit, the data folder that the card names is as whole as it ever gets."""
    for files in repo.commits.values():
        card = files.get("README.md", b"").decode()
        for folder in {name.split("/")[0] for other in repo.commits.values() for name in other if "/" in name}:
            ever = {name for other in repo.commits.values() for name in other if name.startswith(folder)}
            assert folder not in card or ever <= files.keys()


@pytest.mark.slow
def test_a_release_of_over_100_files_goes_in_several_commits_with_the_tag_last(hub):
    clinic(count=26)
    options = FULL | {"configs": ["original", "omitted", "negation", "triplet"]}
    hub.user.has_xet = False
    with pytest.raises(CxrAlignError, match="Too many files"):
        hub.user.call(publish_with, 1000, "1.0.0", **options)
    first = hub.user.call(publish_with, None, "1.0.0", **options)
    second = hub.user.call(publish_with, None, "1.1.0", **options, image_size=8)
    repo = hub.repos["org/name"]
    assert list(map(len, changed(repo))) == [99, 8, 2, 99, 8, 99, 10] and hub.writes()[-1] == "tag"
    assert (
        files_of(hub, "v1.0.0").keys() == first.files.keys() and files_of(hub, "v1.1.0").keys() == second.files.keys()
    )
    assert set(second.deleted) == first.files.keys() - {"README.md", "release.json"}
    assert_main_always_loaded(repo)


@pytest.mark.parametrize(("is_first", "done"), [(True, 1), (True, 3), *((False, done) for done in (1, 3, 4, 6))])
@pytest.mark.slow
def test_a_run_cut_between_commits_goes_on_from_there(hub, is_first, done):
    clinic(count=6)
    options, hub.most_files = FULL | {"configs": "original"}, 4
    if not is_first:
        hub.user.call(publish_with, 4, "1.0.0", **options)
    options["image_size"] = 8
    hub.fail(*(("tag", None) if done == 6 else ("commit", None, 1000, done)))
    with pytest.raises(CxrAlignError, match="run again"):
        hub.user.call(publish_with, 4, "1.1.0", **options)
    repo = hub.repos["org/name"]
    assert "v1.1.0" not in repo.tags
    hub.before.clear()
    assert hub.user.call(publish_with, 4, "1.1.0", **options).status == "published"
    hub.user.call(publish_with, 4, "1.1.0", **options, dry_run="out")
    assert files_of(hub, "v1.1.0") == contents("out")
    assert sum(map(len, changed(repo))) == (11 if is_first else 11 + 11 + 9)  # nothing went twice
    assert_main_always_loaded(repo)


def test_what_a_cut_run_left_is_deleted_by_another_release(hub):
    clinic(count=6)
    hub.fail("commit", 500, after=1)
    with pytest.raises(CxrAlignError, match=r"\(2 of 4\)"):
        hub.user.call(publish_with, 4, "1.0.0", **FULL, configs="original")
    hub.before.clear()
    assert len(hub.user.publish().deleted) == 4 and len(files_of(hub)) == 3


def test_the_viewer_is_off_in_every_commit_that_holds_restricted_data(hub):
    made_up_mimic(count=6)
    repo = hub.repos["org/name"] = Repo(private=True)
    repo.edit(README_md="---\nextra_gated_prompt: Sign first.\n---\nOurs.\n")
    hub.user.call(publish_with, 4, "1.0.0", content="full", license="other", allow_restricted=True, configs="original")
    cards = [DatasetCard(files["README.md"].decode()) for files in list(repo.commits.values())[2:]]
    assert len(cards) == 4
    for card in cards:
        assert card.data.viewer is False and card.data.extra_gated_prompt == "Sign first." and "Ours." in card.text


@pytest.mark.parametrize("has_xet", [True, False])
def test_files_go_by_xet_or_lfs_and_a_full_quota_gets_its_own_remedy(hub, has_xet):
    clinic()
    hub.user.has_xet, hub.is_full = has_xet, True
    with pytest.raises(CxrAlignError, match=f"{FULL_QUOTA}.*get more storage") as caught:
        hub.user.publish(**FULL, configs="original")
    assert "token" not in str(caught.value) and "connection" not in str(caught.value)
    hub.is_full = False
    hub.user.publish(**FULL, configs="original")
    assert {"xorb", "put"} & set(hub.writes()) == {"xorb" if has_xet else "put"}
    assert all(request.head.split()[1].startswith(b"/") for request in hub.requests)  # none for another host


@pytest.mark.parametrize(
    ("route", "reason", "message"),
    [
        ("xet_token", "You don't have the rights", r"You don't have the rights.*read-only"),
        ("xorb", "unseen", r"Xet storage refused \(403\).*HF_HUB_DISABLE_XET=1"),
        ("commit", "You have exceeded your public storage space", "public storage space.*get more storage"),
    ],
)
def test_a_403_gets_the_hubs_reason_and_its_remedy(hub, route, reason, message):
    clinic()
    hub.fail(route, 403, X_Error_Message=reason)
    command = "publish set org/name --version 1.0.0 --content full --license mit --configs original"
    status, _, err = hub.user.cli(*command.split())
    assert status == 2 and len(err.splitlines()) == 1 and re.search(message, err) and "connection" not in err


@pytest.mark.parametrize("token", [READ_TOKEN, ""])
def test_a_gated_repo_says_to_ask_for_access(hub, token):
    clinic()
    hub.user.publish(public=True)
    hub.repos["org/name"].is_gated, hub.user.token = True, token
    with pytest.raises(CxrAlignError, match=r"not in the authorized list.*gated: ask for access"):
        hub.user.load()


def test_files_that_a_gitignore_keeps_out_are_not_tagged(hub):
    clinic()
    repo = hub.repos["org/name"] = Repo(private=True)
    repo.edit(**{".gitignore": "*.parquet"})
    with pytest.raises(CxrAlignError, match=r"did not take.*\.gitignore"):
        hub.user.publish(**FULL, configs="original")
    assert not repo.tags


@pytest.mark.parametrize(
    ("route", "status", "message"),
    [
        ("put", 500, r"fault of its own \(500\)"),
        ("put", None, "no usable answer"),
        ("xorb", 500, r"fault of its own \(500\)"),
        ("shard", None, "no usable answer.*HF_HUB_DISABLE_XET=1"),
        ("commit", 429, "limiting requests"),
        ("commit", 503, r"fault of its own \(503\)"),
        ("tag", 502, r"Can't tag v1.1.0.*\(502\)"),
    ],
)
@pytest.mark.slow
def test_a_failed_upload_leaves_the_last_release_whole_and_a_rerun_finishes(hub, route, status, message):
    clinic()
    options = FULL | {"configs": "original"}
    hub.user.publish(**options)
    first = files_of(hub)
    hub.user.has_xet = route != "put"
    hub.fail(route, status, after=route == "put")
    with pytest.raises(CxrAlignError, match=f"{message}.*run again"):
        hub.user.publish("1.1.0", **options, image_size=8)
    repo = hub.repos["org/name"]
    assert list(repo.tags) == ["v1.0.0"] and files_of(hub, "v1.0.0") == first
    hub.before.clear()
    assert hub.user.publish("1.1.0", **options, image_size=8).status == "published"
    assert list(repo.tags.values()) == list(repo.commits)[1:] and len(repo.tags) == 2


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.slow
def test_a_passing_fault_in_an_upload_is_retried(hub, status):
    clinic()
    hub.user.has_xet = False
    hub.fail("put", status, times=2)
    assert hub.user.publish(**FULL, configs="original").status == "published"
    assert hub.writes().count("put") == 3 + 2


@pytest.mark.parametrize("route", ["info", "refs", "tree", "resolve"])
@pytest.mark.slow
def test_a_fault_while_looking_is_not_taken_for_an_empty_repo(hub, route):
    clinic()
    hub.user.publish()
    hub.requests.clear()
    hub.fail(route, 500)
    with pytest.raises(CxrAlignError, match=r"\(500\)"):
        hub.user.publish("1.1.0")
    assert hub.writes() == []


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(("token", "message"), [("", "none was found"), (READ_TOKEN, "read-only"), ("hf_x", "Log in")])
@pytest.mark.slow
def test_a_token_that_cannot_write(hub, token, message, exists):
    clinic()
    hub.repos = {"org/name": Repo(private=True)} if exists else {}
    hub.user.token = token
    status, _, err = hub.user.cli("publish", "set", "org/name", "--version", "1.0.0")
    assert status == 2 and message in err and len(err.splitlines()) == 1 and "hf_" not in err


def test_a_card_that_the_hub_refuses_makes_no_repo(hub):
    clinic()
    with pytest.raises(CxrAlignError, match='"license" is not a known one'):
        hub.user.publish(license="zlib")  # on our list, and not on the stand-in's
    assert hub.repos == {}


@pytest.mark.parametrize(
    ("moment", "theirs", "message"),
    [
        ("create", "1.1.0", "someone else changed"),
        ("commit", "1.1.0", "someone else changed"),
        ("commit", "1.2.0", "someone else changed"),
        ("tag", "1.1.0", None),
        ("tag", "1.2.0", None),
    ],
)
@pytest.mark.slow
def test_two_publishers_at_once_do_not_overwrite_each_other(hub, moment, theirs, message):
    def rival():
        del hub.before[moment]
        try:
            hub.rival.publish(theirs, resplit="50/50")
        except CxrAlignError as error:
            refusals.append(str(error))

    made_up_mimic()
    refusals = []
    hub.before[moment] = rival
    ours, rivals = as_pixels(load("triplet")), as_pixels(load("triplet", resplit="50/50"))
    if message:
        with pytest.raises(CxrAlignError, match=message):
            hub.user.publish("1.1.0")
    else:
        hub.user.publish("1.1.0")
        assert hub.user.load(version="1.1.0") == ours
    if (moment, theirs) == ("tag", "1.1.0"):
        assert "isn't tagged yet" in refusals[0]
    else:
        assert hub.user.load(version=theirs) == rivals


def test_a_tag_that_appears_meanwhile_stands(hub):
    clinic()
    hub.user.publish()
    tags = hub.repos["org/name"].tags
    hub.before["tag"] = lambda: tags.update({"v1.1.0": tags["v1.0.0"]})
    edit(lambda cases: cases.pop("A0000"))
    with pytest.raises(CxrAlignError, match="Theirs stands"):
        hub.user.publish("1.1.0")
    assert tags["v1.1.0"] == tags["v1.0.0"]
