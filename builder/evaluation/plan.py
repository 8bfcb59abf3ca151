"""Which texts each image must meet for one scorer, and where each comparison finds its numbers afterwards.

An image's numbers are the scores of its texts, followed by the ranks of its own reports if retrieval is run.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from .baselines import with_wrong_image
from .comparisons import Comparison
from .retrieval import NAME as RETRIEVAL
from .sheets import Column, Numbers


class Plan:
    def __init__(
        self,
        tasks: Mapping[str, Sequence[Comparison]],
        tokens: Callable[[str], Hashable],
        is_truncated: Callable[[str], object] | None,
    ) -> None:
        self._tasks = tasks
        comparisons = list(chain.from_iterable(tasks.values()))
        texts = sorted({text for each in comparisons for text in (each.right, each.wrong)})
        self._cut = {text: bool(is_truncated(text)) for text in texts} if is_truncated else None
        # Texts that the model's limit makes identical must tie, whatever rounding does in different batches.
        firsts: dict[Hashable, str] = {}
        self._same = {text: firsts.setdefault(tokens(text), text) for text in texts}
        self.cases = {each.image: each.about.id for each in comparisons}
        self.texts: dict[str, dict[str, int]] = {}  # for each image, the places of the texts that it meets
        for each in comparisons:
            for image in filter(None, (each.image, each.wrong_image)):
                own = self.texts.setdefault(image, {})
                for text in (each.right, each.wrong):
                    own.setdefault(self._same[text], len(own))

        queries = tasks.get(RETRIEVAL, [])
        # Each text that reports come down to, and how many distinct ones do.
        self.gallery = Counter(self._same[text] for text in sorted({each.right for each in queries}))
        self._counts = np.array(list(self.gallery.values()))
        self._places = {text: place for place, text in enumerate(self.gallery)}
        self.reports: dict[str, list[str]] = {}  # by image, which two cases may share
        for each in queries:
            self.reports.setdefault(each.image, []).append(self._same[each.right])

    def ranks(self, image: str, gallery_scores: Numbers, rounding: float = 0) -> list[int]:
        """Of the image's own reports. Another that comes within `rounding` ties, and so counts as ahead."""
        own = (gallery_scores[self._places[text]] for text in self.reports[image])
        return [int(self._counts[gallery_scores >= score - rounding].sum()) for score in own]

    def columns(self, name: str, numbers: Mapping[str, Numbers]) -> dict[str, dict[str, Column]]:
        """By task: the scorer's column, and where it has one, the column with another patient's image."""
        return {task: dict(self._columns(task, name, numbers)) for task in self._tasks}

    def _columns(self, task: str, name: str, numbers: Mapping[str, Numbers]) -> Iterator[tuple[str, Column]]:
        comparisons, is_cut = self._tasks[task], self._cut

        def both(each: Comparison, image: str) -> list[float]:
            return [numbers[image][self.texts[image][self._same[text]]] for text in (each.right, each.wrong)]

        def rank(each: Comparison) -> int:
            place = len(self.texts[each.image]) + self.reports[each.image].index(self._same[each.right])
            return int(numbers[each.image][place])

        if task == RETRIEVAL:
            reports = self.gallery.total()
            yield name, Column(np.array([(rank(each), reports) for each in comparisons]))
            return
        cut = None if is_cut is None else np.array([(is_cut[each.right], is_cut[each.wrong]) for each in comparisons])
        yield name, Column(np.array([both(each, each.image) for each in comparisons]), cut)
        if comparisons[0].wrong_image:
            yield with_wrong_image(name), Column(np.array([both(each, str(each.wrong_image)) for each in comparisons]))
