"""A stream resumes exactly from every stopping point, whatever the numbers of ranks and workers."""

import json
from itertools import islice
from types import SimpleNamespace

import datasets
import pytest
from datasets.distributed import split_dataset_by_node

from helpers import CASE, lacking, texts_only

# Cases, ranks and workers. In most, a worker has fewer shards than a shuffle reads at once.
SMALL = [
    (1, 1, 2),
    (3, 1, 4),
    (4, 1, 4),
    (12, 1, 2),
    (13, 2, 3),
    (38, 1, 4),
    pytest.param(200, 8, 2, marks=pytest.mark.slow),
]
SHUFFLE_READS_MANY_SHARDS = int(datasets.__version__.split(".")[0]) >= 5


@pytest.fixture(autouse=True)
def torch_data():
    try:
        import torch.utils.data
    except ImportError:
        lacking("torch")
    return torch.utils.data


def ids(rows):
    return [int(row["id"]) for row in rows]


def stream_of(count, split="test"):
    splits = ("test",) if split == "test" else ("train", "validation", "test")
    cases = {str(n): CASE | {"split": splits[n % len(splits)]} for n in range(count)}
    return texts_only(cases, streaming=True, split=split)


def part_of(stream, rank, ranks, epoch, **shuffle):
    part = split_dataset_by_node(stream.shuffle(seed=0, **shuffle), rank, ranks)
    part.set_epoch(epoch)
    return part


def assert_resumes_everywhere(make):
    """Returns the ids of one whole pass."""
    stream, whole = make(), []
    states = [stream.state_dict()]
    for row in stream:
        whole += ids([row])
        states.append(stream.state_dict())
    for stop, state in enumerate([*states, stream.state_dict()]):
        resumed = make()
        resumed.load_state_dict(json.loads(json.dumps(state)))
        assert ids(resumed) == whole[stop:], f"stopped at {stop}"
    return whole


@pytest.fixture
def as_worker(monkeypatch, torch_data):
    """Makes this process pass for a loader's worker, which is a hundred times as quick as starting one."""

    def become(worker, workers):
        monkeypatch.setattr(torch_data, "get_worker_info", lambda: SimpleNamespace(id=worker, num_workers=workers))

    return become


@pytest.mark.parametrize("epoch", [0, 1])
@pytest.mark.parametrize(("count", "ranks", "workers"), SMALL)
def test_each_worker_resumes_from_every_stopping_point(as_worker, count, ranks, workers, epoch):
    stream, seen = stream_of(count), []
    for rank in range(ranks):
        for worker in range(workers):
            as_worker(worker, workers)
            seen += assert_resumes_everywhere(lambda rank=rank: part_of(stream, rank, ranks, epoch))
    assert sorted(seen) == list(range(count))


@pytest.mark.parametrize("worker", range(3))
def test_ranks_that_take_rows_in_turn_repeat_none_between_them(as_worker, worker):
    stream = stream_of(13)
    as_worker(worker, 3)
    shares = [ids(part_of(stream, rank, 2, 1)) for rank in range(2)]
    for stop in range(1, min(map(len, shares)) + 1):
        seen = []
        for rank in range(2):
            first, resumed = part_of(stream, rank, 2, 1), part_of(stream, rank, 2, 1)
            seen += ids(islice(first, stop))
            resumed.load_state_dict(first.state_dict())
            seen += ids(resumed)
        lost = {*shares[0], *shares[1]} - set(seen)
        assert len(seen) == len(set(seen)) and not lost, f"stopped at {stop}"


@pytest.mark.parametrize("split", ["train+test", "all"])
def test_a_sum_of_splits_resumes_as_one_split_does(as_worker, split):
    stream = stream_of(18, split)
    assert sorted(ids(stream)) == [n for n in range(18) if split == "all" or n % 3 != 1]
    as_worker(1, 2)
    assert len(assert_resumes_everywhere(lambda: part_of(stream, 0, 1, 0))) == (9 if split == "all" else 6)


if SHUFFLE_READS_MANY_SHARDS:

    def test_it_resumes_however_many_shards_the_shuffle_reads_at_once(as_worker):
        stream = stream_of(30)
        as_worker(0, 2)
        assert len(assert_resumes_everywhere(lambda: part_of(stream, 0, 1, 0, max_buffer_input_shards=25))) == 15

    @pytest.mark.slow
    @pytest.mark.parametrize(("count", "ranks", "workers"), [(12, 1, 2), (38, 1, 4), (200, 8, 2)])
    @pytest.mark.filterwarnings("ignore:.*(fork|set_vital|worker processes)")
    def test_a_stateful_data_loader_resumes_from_every_batch(count, ranks, workers):
        try:
            from torchdata.stateful_dataloader import StatefulDataLoader
        except ImportError:
            lacking("torchdata")
        stream = stream_of(count)

        def loader():
            return StatefulDataLoader(part_of(stream, ranks - 1, ranks, 1), 4, num_workers=workers, collate_fn=ids)

        whole = list(loader())
        for stop in range(len(whole) + 1):
            first, second = loader(), loader()
            before = list(islice(first, stop))
            second.load_state_dict(first.state_dict())
            assert before + list(second) == whole, f"stopped at {stop}"
