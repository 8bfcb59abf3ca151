"""Runs a scorer. Each image and each distinct text goes through it once."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache, cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np

from .. import __version__
from ..core.errors import CxrAlignError, warn
from ..core.progress import bar
from ..loading.images import UNREADABLE, opened, why_unreadable
from .data import Data
from .models import Model, about, encodes
from .plan import Plan
from .ranks import Team
from .saved_scores import Progress
from .sheets import Column, Numbers

_ROUNDING = 1e-6  # of a cosine in a matrix product; closer reports tie
_MARGIN_ROUNDING = 1e-7  # of a cosine from text vectors in single precision

_Batch = Sequence[int]  # texts or images, by their numbers in the plan
_Step = Callable[[Sequence[_Batch]], Iterator[list[Numbers]]]


class Scoring:
    def __init__(
        self, name: str, scorer: Any, data: Data, batch_size: int, team: Team, progress: Progress, *, may_rank: bool
    ) -> None:
        self._name, self._scorer, self._data = name, scorer, data
        self._batch_size, self._team, self._progress = batch_size, team, progress
        self._model, self._encodes = scorer if isinstance(scorer, Model) else None, encodes(scorer)
        self._noise = getattr(self._model, "noise", None)
        self._is_pinned = self._model is not None and self._noise is None  # its revision decides its scores
        identity = _key(
            self._model.about if self._model else [name, about(scorer)["revision"]], data.image_size, __version__
        ).hex()
        self._text_shelf, self._image_shelf = f"{identity} texts", f"{identity} images"
        self._plan = Plan(data, self._model.tokens if self._model else str, is_cheap=self._encodes, may_rank=may_rank)
        self._vectors: Numbers = np.empty((0, 0))  # of the texts

    def columns(self) -> list[tuple[str, str, Column]]:
        """Each with its task, and the name of the scorer or of its wrong-image control."""
        torch, is_cut = sys.modules.get("torch"), getattr(self._scorer, "is_truncated", None)
        with torch.no_grad() if torch else nullcontext():
            scores = self._scores()
        rounding = _MARGIN_ROUNDING * abs(self._scorer.scale if self._model else 1) if self._encodes else None
        return list(self._plan.columns(self._name, scores, is_cut and cache(is_cut), rounding))

    def spent_shelves(self) -> list[str]:
        """What to forget once the results are written. Only a pinned model is known to be the same later."""
        return [self._text_shelf] if self._is_pinned else [self._text_shelf, self._image_shelf]

    def _scores(self) -> dict[int, Numbers]:
        plan = self._plan
        text_keys = [_key(text) for text in plan.texts]
        digests = np.frombuffer(b"".join(text_keys), np.uint64)[::2]
        gallery = _key(digests[plan.gallery].tolist()).hex()
        image_keys = {
            image: _key(
                self._data.images[plan.images[image]].digest,
                hashlib.sha256(digests[plan.texts_of(image)].tobytes()).hexdigest(),
                image in plan.reports and [plan.reports[image], gallery],
            )
            for image in plan.shown
        }
        scores = self._saved(self._image_shelf, image_keys, np.float64)
        waiting = [image for image in plan.shown if image not in scores or not self._is_pinned]
        if self._encodes and waiting:
            is_needed = np.zeros(len(plan.texts), bool)
            is_needed[plan.gallery] = not plan.reports.keys().isdisjoint(waiting)
            for image in waiting:
                is_needed[plan.texts_of(image)] = True
            self._encode({text: text_keys[text] for text in np.flatnonzero(is_needed).tolist()})
        if scores and not self._is_pinned and not self._still_gives(scores):
            warn(f"{self._name} no longer gives the scores that an interrupted run saved, so it starts afresh.")
            self._team.first(lambda: self._progress.forget(self._image_shelf))
            scores = {}
        self._fill(scores, self._image_shelf, image_keys, self._score_images, "images")
        return scores

    def _encode(self, keys: Mapping[int, bytes]) -> None:
        """Only a pinned model's vectors are saved, so no text is ever read by an earlier version of a scorer."""
        shelf = self._text_shelf if self._is_pinned else None
        vectors = self._saved(shelf, keys, np.float32) if shelf else {}
        self._fill(vectors, shelf, keys, self._encode_texts, "texts")
        self._vectors = np.empty((len(self._plan.texts), len(next(iter(vectors.values())))), np.float32)
        while vectors:
            text, vector = vectors.popitem()
            self._require_length(vector)
            self._vectors[text] = vector

    def _saved(self, shelf: str, keys: Mapping[int, bytes], kind: type[np.floating]) -> dict[int, Numbers]:
        saved = self._team.first(lambda: self._progress.read(shelf))
        return {item: np.frombuffer(saved[key], kind) for item, key in keys.items() if key in saved}

    def _still_gives(self, saved: Mapping[int, Numbers]) -> bool:
        """Whether it gives its saved scores again, on every text of the verdict and on some of the others."""
        again: dict[int, Numbers] = {}
        keys = dict.fromkeys(self._plan.covering(list(saved)), b"")
        self._fill(again, None, keys, self._score_images, "images checked")
        for image, now in again.items():
            size = len(self._plan.texts_of(image)) or len(now)  # a rank may move with the least rounding
            before = saved[image][:size]
            if not np.allclose(now[:size], before, rtol=0, atol=self._noise or 1e-4 * np.ptp(before)):
                return False
        return True

    def _fill(
        self, done: dict[int, Numbers], shelf: str | None, keys: Mapping[int, bytes], step: _Step, unit: str
    ) -> None:
        """Add what `done` lacks. The batches are the same for any number of processes, which take them in turn."""
        team, waiting = self._team, [item for item in keys if item not in done]
        size = self._batch_size if self._encodes else 1
        batches = [waiting[start : start + size] for start in range(0, len(waiting), size)]
        own = chain(step(batches[team.rank :: team.size]), repeat([]))
        hidden = True if team.rank else None
        with bar(self._name, unit, total=len(keys), initial=len(keys) - len(waiting), disable=hidden) as shown:
            for start in range(0, len(batches), team.size):
                items = chain.from_iterable(batches[start : start + team.size])
                new = dict(zip(items, chain.from_iterable(team.each(own.__next__)), strict=True))
                done |= new
                if shelf:
                    self._progress.add(shelf, {keys[item]: numbers.tobytes() for item, numbers in new.items()})
                shown.update(len(new))

    def _encode_texts(self, batches: Sequence[_Batch]) -> Iterator[list[Numbers]]:
        for batch in batches:
            yield list(self._directions("encode_texts", [self._plan.texts[text] for text in batch]).astype(np.float32))

    def _score_images(self, batches: Sequence[_Batch]) -> Iterator[list[Numbers]]:
        """The next batch is opened while the scorer works on this one."""
        with ThreadPoolExecutor() as pool:
            ahead = pool.map(self._opened, batches[0] if batches else [])
            for batch, following in zip(batches, [*batches[1:], []], strict=False):
                images, ahead = list(ahead), pool.map(self._opened, following)
                if self._encodes:
                    yield list(self._similarities(batch, self._directions("encode_images", images)))
                else:
                    yield list(map(self._direct_scores, batch, images))

    def _opened(self, number: int) -> Any:
        path = self._plan.images[number]
        try:
            image = opened(path, self._data.image_size)
        except UNREADABLE as error:
            raise CxrAlignError(why_unreadable(self._data.images[path].id, path, error)) from None
        return self._model.prepared(image) if self._model else image

    def _direct_scores(self, number: int, image: Any) -> Numbers:
        plan = self._plan
        own = plan.texts_of(number)
        texts = np.union1d(own, plan.gallery) if number in plan.reports else own
        scores = self._numbers("score", self._scorer.score(image, [plan.texts[text] for text in texts]))
        scores = scores.ravel() if scores.size in scores.shape else scores  # logits come as one row
        if scores.shape != texts.shape:
            raise CxrAlignError(
                f"{self._name}: score gave shape {scores.shape} for {len(texts)} texts. Return one number a text."
            )
        if number not in plan.reports:
            return scores
        return np.append(scores[texts.searchsorted(own)], plan.ranks(number, scores[texts.searchsorted(plan.gallery)]))

    @cached_property
    def _gallery_vectors(self) -> Numbers:
        return self._vectors[self._plan.gallery].T

    def _directions(self, method: str, inputs: list[Any]) -> Numbers:
        number = len(inputs)
        vectors = self._numbers(method, getattr(self._scorer, method)(inputs))
        if vectors.ndim != 2 or len(vectors) != number or not vectors.size:
            raise CxrAlignError(
                f"{self._name}: {method} gave shape {vectors.shape} for a batch of {number}. Return one vector each."
            )
        # Scaled by a power of two, which is exact, so that no square overflows or vanishes.
        vectors = np.ldexp(vectors, -np.frexp(np.abs(vectors).max(axis=1, keepdims=True))[1])
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        directions: Numbers = vectors / np.where(lengths > 0, lengths, 1)
        return directions

    def _similarities(self, batch: _Batch, images: Numbers) -> Iterator[Numbers]:
        plan = self._plan
        self._require_length(images[0])
        with_reports = images.astype(np.float32) @ self._gallery_vectors
        for number, image, gallery_scores in zip(batch, images, with_reports, strict=True):
            # Not a matrix product, which may round two equal rows differently and so break a tie.
            cosines = (self._vectors[plan.texts_of(number)] * image).sum(axis=1)
            scores = cosines * self._scorer.scale + self._scorer.bias if self._model else cosines
            yield np.append(scores, plan.ranks(number, gallery_scores, _ROUNDING) if number in plan.reports else [])

    def _require_length(self, vector: Numbers) -> None:
        if len(vector) != self._vectors.shape[1]:
            raise CxrAlignError(f"{self._name}: its vectors of images and texts differ in length. Project them to one.")

    def _numbers(self, method: str, value: Any) -> Numbers:
        try:
            numbers = np.array(_plain(value), dtype=np.float64)
        except (TypeError, ValueError, OverflowError):
            raise CxrAlignError(
                f"{self._name}: {method} gave a {type(value).__name__} that is no array of numbers. "
                "Return a list, an array or a tensor."
            ) from None
        if not np.isfinite(numbers).all():
            raise CxrAlignError(
                f"{self._name}: {method} gave None, NaN or infinity. Does it overflow in half precision?"
            )
        return numbers


def _plain(value: Any) -> Any:
    """Tensors of any device and precision, as NumPy can take them."""
    if isinstance(value, list | tuple | Iterator):
        return list(map(_plain, value))
    return value.detach().cpu().double().numpy() if hasattr(value, "detach") else value


def _key(*parts: object) -> bytes:
    return hashlib.sha256(json.dumps(parts).encode()).digest()[:16]
