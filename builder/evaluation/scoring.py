"""Runs a scorer. Each image and each distinct text goes through it once."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property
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
from .retrieval import NAME as RETRIEVAL
from .saved_scores import Progress
from .sheets import Column, Numbers

_ROUNDING = 1e-6  # of a cosine in a matrix product; closer reports tie

_Batch = Sequence[str]  # texts, or the paths of images
_Step = Callable[[Sequence[_Batch]], Iterator[list[Numbers]]]


class Scoring:
    def __init__(
        self, name: str, scorer: Any, data: Data, batch_size: int, team: Team, progress: Progress, *, may_rank: bool
    ) -> None:
        """`may_rank` allows retrieval, in which every image meets every report."""
        self._name, self._scorer, self._data = name, scorer, data
        self._batch_size, self._team, self._progress = batch_size, team, progress
        self._model = scorer if isinstance(scorer, Model) else None
        identity = _key(
            self._model.about if self._model else [name, about(scorer)["revision"]], data.image_size, __version__
        ).hex()
        self._text_shelf, self._image_shelf = f"{identity} texts", f"{identity} images"
        tasks = {task: own for task, own in data.tasks.items() if may_rank or task != RETRIEVAL}
        self._plan = Plan(tasks, self._model.tokens if self._model else str, getattr(scorer, "is_truncated", None))
        self._vectors: dict[str, Numbers] = {}

    def columns(self) -> dict[str, dict[str, Column]]:
        """By task, and by the name of the scorer or of its wrong-image control."""
        torch = sys.modules.get("torch")
        with torch.no_grad() if torch else nullcontext():
            return self._plan.columns(self._name, self._scores())

    def spent_shelves(self) -> list[str]:
        """What to forget once the results are written. Only a model with a revision is known to be the same later."""
        return [self._text_shelf] if self._model else [self._text_shelf, self._image_shelf]

    def _scores(self) -> dict[str, Numbers]:
        plan, gallery = self._plan, _key(self._plan.gallery).hex()
        image_keys = {
            image: _key(self._data.images[image], list(own), image in plan.reports and [plan.reports[image], gallery])
            for image, own in plan.texts.items()
        }
        scores = self._saved(self._image_shelf, image_keys)
        if encodes(self._scorer):
            # Texts of like length share a batch, which then needs little padding.
            texts = sorted(set(chain.from_iterable(plan.texts.values())), key=lambda text: (len(text), text))
            text_keys = {text: _key(text) for text in texts}
            self._vectors = self._saved(self._text_shelf, text_keys, np.float32)
            if not self._still_holds(self._vectors, self._encode_texts):
                self._vectors, scores = {}, {}
            waiting = [image for image in image_keys if image not in scores or not self._model]
            needed = {text for image in waiting for text in plan.texts[image]}
            needed |= set() if plan.reports.keys().isdisjoint(waiting) else plan.gallery.keys()
            text_keys = {text: key for text, key in text_keys.items() if text in needed}
            self._fill(self._vectors, self._text_shelf, text_keys, self._encode_texts, self._batch_size, "texts")
        if not self._still_holds(scores, self._score_images):
            scores = {}
        size = self._batch_size if encodes(self._scorer) else 1
        self._fill(scores, self._image_shelf, image_keys, self._score_images, size, "images")
        return scores

    def _saved(self, shelf: str, keys: Mapping[str, bytes], kind: type[np.floating] = np.float64) -> dict[str, Numbers]:
        saved = self._team.first(lambda: self._progress.read(shelf))
        return {item: np.frombuffer(saved[key], kind) for item, key in keys.items() if key in saved}

    def _still_holds(self, saved: Mapping[str, Numbers], step: _Step) -> bool:
        """A user's scorer has no revision, so it must give one saved result again before the rest are trusted."""
        if self._model or not saved:
            return True
        item, before = next(iter(saved.items()))
        [now], *_ = self._team.each(lambda: next(step([[item]])))
        unranked = len(before) - len(self._plan.reports.get(item, ()))  # a rank may move with the least rounding
        slack = 1e-3 * np.abs(before[:unranked]).max()
        if now.shape == before.shape and np.allclose(now[:unranked], before[:unranked], rtol=1e-3, atol=slack):
            return True
        warn(f"{self._name} no longer gives the scores that an interrupted run saved, so it starts afresh.")
        self._team.first(lambda: self._progress.forget(self._image_shelf))
        if step == self._encode_texts:
            self._team.first(lambda: self._progress.forget(self._text_shelf))
        return False

    def _fill(
        self, done: dict[str, Numbers], shelf: str, keys: Mapping[str, bytes], step: _Step, size: int, unit: str
    ) -> None:
        """Add what `done` lacks. The batches are the same for any number of processes, which take them in turn."""
        team, waiting = self._team, [item for item in keys if item not in done]
        batches = [waiting[start : start + size] for start in range(0, len(waiting), size)]
        own = chain(step(batches[team.rank :: team.size]), repeat([]))
        hidden = True if team.rank else None
        with bar(self._name, unit, total=len(keys), initial=len(keys) - len(waiting), disable=hidden) as shown:
            for start in range(0, len(batches), team.size):
                items = chain.from_iterable(batches[start : start + team.size])
                new = dict(zip(items, chain.from_iterable(team.each(own.__next__)), strict=True))
                done |= new
                self._progress.add(shelf, {keys[item]: numbers.tobytes() for item, numbers in new.items()})
                shown.update(len(new))

    def _encode_texts(self, batches: Sequence[_Batch]) -> Iterator[list[Numbers]]:
        for texts in batches:
            yield list(self._directions("encode_texts", list(texts)).astype(np.float32))

    def _score_images(self, batches: Sequence[_Batch]) -> Iterator[list[Numbers]]:
        """The next batch is opened while the scorer works on this one."""
        with ThreadPoolExecutor() as pool:
            ahead = pool.map(self._opened, batches[0] if batches else [])
            for paths, following in zip(batches, [*batches[1:], []], strict=False):
                images, ahead = list(ahead), pool.map(self._opened, following)
                if encodes(self._scorer):
                    yield list(map(self._similarities, paths, self._directions("encode_images", images)))
                else:
                    yield list(map(self._direct_scores, paths, images))

    def _opened(self, path: str) -> Any:
        try:
            image = opened(path, self._data.image_size)
        except UNREADABLE as error:
            raise CxrAlignError(why_unreadable(self._plan.cases[path], path, error)) from None
        return self._model.prepared(image) if self._model else image

    def _direct_scores(self, path: str, image: Any) -> Numbers:
        own, gallery = self._plan.texts[path], self._plan.gallery if path in self._plan.reports else ()
        texts = list(dict.fromkeys([*own, *gallery]))
        scores = self._numbers("score", self._scorer.score(image, list(texts)))
        scores = scores.ravel() if scores.size in scores.shape else scores  # logits come as one row
        if scores.shape != (len(texts),):
            raise CxrAlignError(
                f"{self._name}: score gave shape {scores.shape} for {len(texts)} texts. Return one number a text."
            )
        if not gallery:
            return scores
        by_text = dict(zip(texts, scores, strict=True))
        return np.append(scores[: len(own)], self._plan.ranks(path, np.array([by_text[text] for text in gallery])))

    @cached_property
    def _gallery_vectors(self) -> Numbers:
        return np.array([self._vectors[text] for text in self._plan.gallery], np.float32)

    def _directions(self, method: str, inputs: list[Any]) -> Numbers:
        number = len(inputs)
        vectors = self._numbers(method, getattr(self._scorer, method)(inputs))
        if vectors.ndim != 2 or len(vectors) != number:
            raise CxrAlignError(
                f"{self._name}: {method} gave shape {vectors.shape} for a batch of {number}. Return one vector each."
            )
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        directions: Numbers = vectors / np.where(lengths > 0, lengths, 1)
        return directions

    def _similarities(self, path: str, image: Numbers) -> Numbers:
        texts = [self._vectors[text] for text in self._plan.texts[path]]
        if any(len(text) != len(image) for text in texts):
            raise CxrAlignError(f"{self._name}: its vectors of images and texts differ in length. Project them to one.")
        # Not a matrix product, which may round two equal rows differently and so break a tie.
        cosines: Numbers = (np.array(texts) * image).sum(axis=1)
        scores = cosines * self._scorer.scale + self._scorer.bias if self._model else cosines
        if path not in self._plan.reports:
            return scores
        return np.append(scores, self._plan.ranks(path, self._gallery_vectors @ image.astype(np.float32), _ROUNDING))

    def _numbers(self, method: str, value: Any) -> Numbers:
        try:
            numbers = np.array(_plain(value), dtype=np.float64)
        except (TypeError, ValueError):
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
