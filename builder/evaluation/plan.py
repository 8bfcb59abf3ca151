"""Which texts each image must meet for one scorer, and where each comparison finds its numbers afterwards.

Images and texts go by number. An image's numbers are the scores of its texts, followed by the ranks of its own reports
if retrieval is run.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np

from . import flip, retrieval
from .baselines import with_wrong_image
from .data import Data
from .sheets import Column, Indexes, Numbers

_SHARED = 3  # a text that so many images meet is no single case's


class Plan:
    def __init__(self, data: Data, tokens: Callable[[str], Hashable], *, is_cheap: bool, may_rank: bool) -> None:
        """`is_cheap` if texts are encoded apart. `may_rank` allows retrieval, where every image meets every report."""
        self._flip = data.flip
        self._tasks = {task: own for task, own in data.tasks.items() if task != retrieval.NAME}
        queries = data.tasks.get(retrieval.NAME, []) if may_rank else []
        texts = {text for own in (*self._tasks.values(), queries) for each in own for text in each[3:]}
        texts.update(text for own in (data.flip.texts if data.flip else ()) for text in own if text)
        # Texts of like length share a batch, which then needs little padding. Nor does their order show which is true.
        self.texts = sorted(texts, key=lambda text: (len(text), text))
        # Texts that the model's limit makes identical must tie, whatever rounding does in different batches.
        firsts: dict[Hashable, int] = {}
        places = {text: firsts.setdefault(tokens(text), place) for place, text in enumerate(self.texts)}
        self.images = list(data.images)
        numbers = {image: number for number, image in enumerate(self.images)}

        def meetings(images: Iterable[str | None], texts: Indexes) -> Indexes:
            """A number for each image with each text of its row, and -1 where the text is."""
            starts = np.array([numbers[str(image)] for image in images])[:, None] * len(self.texts)
            return np.where(texts < 0, -1, starts + texts)

        self._asked: dict[tuple[str, bool], Indexes] = {}  # by task, and whether the image is another patient's
        for task, own in self._tasks.items():
            both = np.array([places[text] for each in own for text in each[3:]]).reshape(-1, 2)
            self._asked[task, False] = meetings((each.image for each in own), both)
            if own[0].wrong_image:
                self._asked[task, True] = meetings((each.wrong_image for each in own), both)
        if data.flip:
            self._asked[flip.NAME, False] = meetings(data.flip_images, data.flip.asked(places, is_cheap=is_cheap))
        every = np.concatenate([[-1], *(own.ravel() for own in self._asked.values())])
        every.sort()
        self._meetings = every[1:][every[1:] != every[:-1]]
        self._starts = self._meetings.searchsorted(np.arange(len(self.images) + 1) * len(self.texts))

        # The distinct reports, of which the limit may make some one text, and each image's own: two cases may share it.
        self.gallery = np.array([places[text] for text in sorted({each.right for each in queries})], np.intp)
        in_gallery = {text: place for place, text in enumerate(self.gallery.tolist())}
        self.reports: dict[int, list[int]] = defaultdict(list)
        self._queries = []
        for each in queries:
            own_reports = self.reports[numbers[each.image]]
            self._queries.append((numbers[each.image], len(own_reports)))
            own_reports.append(in_gallery[places[each.right]])
        self.shown = sorted({*np.flatnonzero(np.diff(self._starts)).tolist(), *self.reports})

    def texts_of(self, image: int) -> Indexes:
        return np.asarray(self._meetings[self._starts[image] : self._starts[image + 1]] % len(self.texts))

    def ranks(self, image: int, gallery_scores: Numbers, rounding: float = 0) -> list[int]:
        """Of the image's own reports. Another that comes within `rounding` ties, and so counts as ahead."""
        return [int(np.count_nonzero(gallery_scores >= gallery_scores[own] - rounding)) for own in self.reports[image]]

    def covering(self, images: Sequence[int]) -> list[int]:
        """Some of `images`: a few from end to end, and enough to meet every text of theirs that is no single case's."""
        is_wanted = np.bincount(self._meetings % len(self.texts), minlength=len(self.texts)) >= _SHARED
        if (asked := self._asked.get((flip.NAME, False))) is not None:
            is_wanted[asked[asked >= 0] % len(self.texts)] = True
        chosen = {images[(len(images) - 1) * step // 3] for step in range(4)}
        for image in (*sorted(chosen), *images):
            if is_wanted[own := self.texts_of(image)].any():
                is_wanted[own] = False
                chosen.add(image)
        return sorted(chosen)

    def columns(
        self, name: str, numbers: dict[int, Numbers], is_cut: Callable[[str], object] | None, rounding: float | None
    ) -> Iterator[tuple[str, str, Column]]:
        """Its column in each task, and that with another patient's image, by task and name. It empties `numbers`."""
        sizes = np.diff(self._starts).tolist()
        ranks = [(int(numbers[image][sizes[image] + own]), len(self.gallery)) for image, own in self._queries]
        scores = np.concatenate([numbers.pop(image)[: sizes[image]] for image in self.shown])
        for (task, is_wrong), asked in self._asked.items():
            own = scores[self._meetings.searchsorted(asked)]
            own[asked < 0] = np.nan
            if self._flip and task == flip.NAME:
                yield task, name, self._flip.column(own, rounding)
            elif is_wrong or not is_cut:
                yield task, with_wrong_image(name) if is_wrong else name, Column(own)
            else:
                cuts = [bool(is_cut(text)) for each in self._tasks[task] for text in each[3:]]
                yield task, name, Column(own, np.reshape(cuts, (-1, 2)))
        if ranks:
            yield retrieval.NAME, name, Column(np.array(ranks))
