"""A program written against an earlier release keeps working."""

import argparse
import json

import pytest

from helpers import ROOT
from public_interface import breaks, call_facts, command_facts, interface

FIRST = ROOT / "tests/formats/interface-0.1.0.json"


@pytest.fixture(scope="module")
def today():
    return interface()


@pytest.mark.parametrize("record", sorted(FIRST.parent.glob("interface-*.json")), ids=lambda file: file.stem)
def test_every_call_argument_flag_config_and_column_of_a_release_is_still_there(record, today):
    found = list(breaks(json.loads(record.read_text()), today))
    assert not found, "\n".join(found)


def test_a_lost_name_and_a_changed_column_are_found(today):
    lost = ["check().faults", "urls", "load_dataset(resplit)", "config pairs"]
    later = {name: facts for name, facts in today.items() if name not in lost}
    later["config triplet, column id"] = {"type": "int64"}
    assert set(breaks(json.loads(FIRST.read_text()), later)) >= {
        *(f"{name} is gone" for name in lost),
        "config triplet, column id: type was 'string', and is 'int64'",
    }


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (lambda a, b=1, d=0, *, c=2, e=0: 0, []),
        (lambda a=0, b=1, c=2: 0, []),
        (lambda a, b=1: 0, ["f(c) is gone"]),
        (lambda a, d=0, b=1, *, c=2: 0, ["f(b): position was 1, and is 2"]),
        (lambda a, *, b=1, c=2: 0, ["f(b): position was 1, and is None"]),
        (lambda a, b=5, *, c=2: 0, ["f(b): default was 1, and is 5"]),
        (lambda a, b=1, *, c: 0, ["f(c): default was 2, and is 'required'"]),
        (lambda a, b=1, *, c=2, d: 0, ["f(d) is new and required"]),
    ],
)
def test_only_a_change_that_breaks_a_call_is_found(later, expected):
    assert list(breaks(dict(call_facts("f", lambda a, b=1, *, c=2: 0)), dict(call_facts("f", later)))) == expected


@pytest.mark.parametrize(
    ("flag", "settings", "expected"),
    [
        ("--kind", {"choices": "abc", "nargs": "+"}, []),
        ("--sort", {"choices": "ab"}, ["tool run --kind is gone"]),
        ("--kind", {"choices": "a"}, ["tool run --kind: choices was ['a', 'b'], and is ['a']"]),
        ("--kind", {"action": "store_true"}, ["tool run --kind: takes was [1], and is [0]"]),
        ("--kind", {"required": True}, ["tool run --kind: default was None, and is 'required'"]),
    ],
)
def test_only_a_change_that_breaks_a_command_is_found(flag, settings, expected):
    def tool(flag, **settings):
        parser = argparse.ArgumentParser()
        parser.add_subparsers().add_parser("run").add_argument(flag, **settings)
        return dict(command_facts("tool", parser))

    assert list(breaks(tool("--kind", choices="ab"), tool(flag, **settings))) == expected
