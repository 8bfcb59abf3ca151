"""Streams under shuffling, checkpoints, workers and ranks."""

import json
import random
from itertools import chain, islice, pairwise

import datasets
import pytest
from datasets.distributed import split_dataset_by_node

from cxr_align.builder.loading import rows
from cxr_align.builder.loading.datasets_private import shards
from helpers import CASE, load, texts_only, write_image, write_set


def stream_of(count, **arguments):
    return texts_only({str(n): CASE for n in range(count)}, streaming=True, **arguments)["test"]


def ids(stream):
    return [int(row["id"]) for row in stream]


def of_rank(stream, rank, ranks):
    return split_dataset_by_node(stream, rank=rank, world_size=ranks)


def test_shards_keep_every_item_in_order_and_give_ranks_equal_shares():
    chance = random.Random(0)
    for count in [*range(200), 200_000, *(chance.randrange(50_000) for _ in range(30))]:
        cut = shards(range(count))
        assert list(chain.from_iterable(cut)) == list(range(count))
        assert all(cut) and len(cut) >= min(count, 64)
        for ranks in (2, 3, 4, 6, 8, 16, 32) if count >= 96 else ():
            shares = [sum(map(len, cut[rank::ranks])) for rank in range(ranks)]
            assert len(cut) % ranks == 0 and max(shares) - min(shares) <= 1


@pytest.mark.parametrize(("count", "least"), [(1, 1), (5, 5), (250, 64)])
def test_a_stream_has_many_shards_and_the_order_of_the_cached_dataset(count, least):
    stream = stream_of(count)
    assert stream.num_shards >= least
    assert ids(stream) == ids(load("triplet", missing_images="keep")["test"]) == list(range(count))


def test_shuffling_parts_neighbours_anew_each_epoch():
    def neighbours(order):
        return {frozenset(pair) for pair in pairwise(order)}

    count = 1500  # 16 cases a shard
    stream = stream_of(count).shuffle(seed=0)
    orders = [list(range(count))]
    for epoch in range(3):
        stream.set_epoch(epoch)
        order = ids(stream)
        assert sorted(order) == orders[0]
        assert len({case // 16 for case in order[:60]}) > 30  # a batch draws on the whole set
        assert all(len(neighbours(order) & neighbours(earlier)) < 12 for earlier in orders)  # chance gives 2
        orders.append(order)
    stream.set_epoch(1)
    assert ids(stream) == orders[2]
    assert ids(stream_of(count).shuffle(seed=1)) != orders[1]


@pytest.mark.parametrize(("count", "ranks"), [(1, 2), (7, 2), (203, 2), (203, 3), (203, 5)])
@pytest.mark.parametrize("buffer_size", [None, 20])
def test_ranks_share_each_epoch_exactly(count, ranks, buffer_size):
    stream = stream_of(count)
    stream = stream.shuffle(seed=0, buffer_size=buffer_size) if buffer_size else stream
    parts = [of_rank(stream, rank, ranks) for rank in range(ranks)]
    for epoch in range(2):
        for part in parts:
            part.set_epoch(epoch)
        shares = [ids(part) for part in parts]
        assert sorted(chain(*shares)) == list(range(count))
        assert max(map(len, shares)) - min(map(len, shares)) <= 1


def test_a_rank_reads_only_its_own_cases(monkeypatch):
    read = []
    monkeypatch.setattr(rows, "_image", lambda entry, *how: read.append(entry))
    assert len(ids(of_rank(stream_of(203).shuffle(seed=0), 1, 2))) == len(read) == 101


# One process cannot show these faults, so the workers are real.
@pytest.mark.parametrize(
    ("start", "count", "ranks"),
    [("fork", 3, 2), ("fork", 101, 2), ("fork", 101, 5), pytest.param("spawn", 101, 1, marks=pytest.mark.slow)],
)
@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_workers_give_each_case_once_an_epoch(start, count, ranks):
    data = pytest.importorskip("torch.utils.data", reason="DataLoader needs torch")
    write_set("set", {str(n): CASE for n in range(count)}, "mine")
    for n in range(count):
        write_image(f"set/{n}.png", grey=n)
    stream = load("triplet", split="test", streaming=True, image_size=8).shuffle(seed=0)
    epochs = [[], []]
    for rank in range(ranks):
        part = of_rank(stream, rank, ranks)
        loader = data.DataLoader(
            part, 4, num_workers=2, collate_fn=list, multiprocessing_context=start, persistent_workers=True
        )
        for epoch, seen in enumerate(epochs):
            part.set_epoch(epoch)
            seen += [(int(row["id"]), row["image"].getpixel((0, 0))) for batch in loader for row in batch]
    assert sorted(epochs[0]) == sorted(epochs[1]) == [(n, n) for n in range(count)]
    assert count < 10 or epochs[0] != epochs[1]


def resumed(make, stop, epoch):
    """The ids before a checkpoint, and those that a new stream gives after it."""
    first, second = make(), make()
    first.set_epoch(epoch)
    before = ids(islice(first, stop))
    second.set_epoch(epoch)
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    return before + ids(second)


@pytest.mark.parametrize("ranks", [1, 2, 5])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_checkpoint_resumes_with_no_case_lost_or_repeated(shuffled, ranks):
    stream = stream_of(203)

    def make():
        return of_rank(stream.shuffle(seed=0) if shuffled else stream, ranks - 1, ranks)

    for epoch in range(2):
        whole = resumed(make, 0, epoch)
        for stop in (1, 2, 3, 10, 11, 37, len(whole) - 1, len(whole)):
            assert resumed(make, stop, epoch) == whole


def is_even(row):
    return int(row["id"]) % 2 == 0


BEFORE_THE_SHUFFLE = {
    "map": lambda stream: stream.map(dict).select_columns(["id"]),
    "filter": lambda stream: stream.filter(is_even),
    "format": lambda stream: stream.with_format("numpy"),
    "shuffle": lambda stream: stream.shuffle(seed=1),
    "skip": lambda stream: stream.skip(5),
    "take": lambda stream: stream.take(50),
    "join": lambda stream: datasets.concatenate_datasets([stream.shard(2, 0), stream.shard(2, 1)]),
}


@pytest.mark.parametrize("step", BEFORE_THE_SHUFFLE)
def test_a_stream_that_was_changed_first_is_shuffled_and_resumes_with_each_case_once(step):
    stream = BEFORE_THE_SHUFFLE[step](stream_of(60))

    def make():
        return stream.shuffle(seed=0, buffer_size=20)

    orders = [resumed(make, 0, epoch) for epoch in range(2)]
    assert ids(stream) != orders[0] != orders[1] and sorted(ids(stream)) == sorted(orders[0]) == sorted(orders[1])
    for stop in (1, 19, 20, 21, len(orders[1])):
        assert resumed(make, stop, 1) == orders[1], f"stopped at {stop}"


def test_other_streams_keep_their_buffer():
    other = datasets.Dataset.from_dict({"id": range(60)}).to_iterable_dataset()
    assert ids(other.shuffle(seed=0)) == ids(datasets.IterableDataset.shuffle.__wrapped__(other, seed=0)) != ids(other)


@pytest.mark.filterwarnings("ignore:.*(fork|set_vital)")
def test_a_rank_with_workers_resumes_exactly_again_and_again():
    stateful = pytest.importorskip("torchdata.stateful_dataloader", reason="workers' states need torchdata")
    stream = stream_of(203)

    def loader(state=None):
        part = of_rank(stream.shuffle(seed=0), 1, 2)
        part.set_epoch(1)
        batches = stateful.StatefulDataLoader(part, 4, num_workers=2, collate_fn=ids)
        if state:
            batches.load_state_dict(state)
        return batches

    seen, state = [], None
    for stop in (3, 8, None):
        batches = loader(state)
        seen += islice(batches, stop)
        state = batches.state_dict()
    assert seen == list(loader())
