"""A user's scorer, named by its file."""

import sys
from pathlib import Path

import pytest
from model_helpers import scorer_of

from cxr_align import CxrAlignError


@pytest.mark.parametrize("file", ["plain.py", "my-scorer.py", "2nd try/2nd try.py"])
def test_a_file_need_not_be_named_like_a_module(file, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("class Mine:\n    def score(self, image, texts): ...\n")
    assert type(scorer_of(f"{file}:Mine")).__name__ == "Mine"
    with pytest.raises(CxrAlignError, match="has nothing called Other"):
        scorer_of(f"{file}:Other")
