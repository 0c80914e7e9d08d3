"""A command decides its result: ranks, owners and threads change only rounding, and chunk sizes nothing."""

import h5py
import numpy as np
import pytest

from runs import PARTITIONERS, ROUNDING, SGD, assert_same, cpu_only, stored_partition, train
from streams import noise, write


@pytest.mark.parametrize("launch", [{}, {"threads": 2}, {"ranks": 3}, {"ranks": 2, "staleness": 2}], ids=str)
def test_the_same_command_gives_the_same_bits(tmp_path, launch):
    flags = {"dropout": 0.2, "negatives": "random", "sampling": "uniform", "fanout": 3} | launch
    assert_same(train(tmp_path, noise(), **flags).outcome(), train(tmp_path, noise(), **flags).outcome())


@pytest.mark.parametrize(
    "flags",
    [
        {},
        {"staleness": 2},
        {"sampling": "uniform", "fanout": "3,2", "negatives": "nodes"},
        {"batch_size": 47},
    ],
    ids=str,
)
def test_ranks_agree_after_twenty_steps(tmp_path, flags):
    stream = noise(1500)
    flags = SGD | {"dropout": 0.2, "negatives": "random", "max_steps": 20} | flags
    alone = train(tmp_path, stream, **flags)
    assert alone.summary["steps"] == 20
    assert np.all(np.any(alone.memory["state"] != 0, axis=1))
    for ranks in (2, 3):
        assert_same(train(tmp_path, stream, ranks=ranks, **flags).outcome(), alone.outcome(), ROUNDING)


STALE = SGD | {"staleness": 1, "mitigate": 0.5}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return train(tmp_path_factory.mktemp("alone"), noise(nodes=150), **STALE)


@pytest.mark.parametrize("method", PARTITIONERS)
def test_partitions_agree(tmp_path, alone, method):
    data = write(tmp_path / "a.h5", noise(nodes=150))
    ranks = 2 + PARTITIONERS.index(method) % 2
    table, _ = stored_partition(data, ranks, method)
    named, stored = (train(tmp_path, data, **STALE, partition=how, ranks=ranks) for how in (method, table))
    assert_same(named.outcome(), alone.outcome(), ROUNDING)
    assert_same(stored.outcome(), named.outcome())
    assert stored.summary["epochs"][0]["stage_bytes"] == named.summary["epochs"][0]["stage_bytes"]
    assert (named.summary["pipeline"]["partition"], stored.summary["pipeline"]["partition"]) == (
        method,
        str(table),
    )


@pytest.mark.parametrize("flags", [{"cache": "static"}, {"features_on_disk": True}], ids=str)
def test_one_rank_owns_everything(tmp_path, alone, flags):
    data = write(tmp_path / "a.h5", noise(nodes=150))
    table, _ = stored_partition(data, 3, "hash")
    with h5py.File(table, "r+") as file:
        file["owner"][:] = 1
    run = train(tmp_path, data, **STALE, **flags, partition=table, ranks=3)
    assert_same(run.outcome(), alone.outcome(), ROUNDING)


@pytest.mark.parametrize(("events", "nodes"), [(1, 1), (7, 2)])
def test_the_whole_pipeline_on_next_to_no_data(tmp_path, events, nodes):
    stream = noise(events, nodes) | {"train_end": (events + 1) // 2}
    flags = SGD | {"batch_size": 2, "chunks": 2, "keep_ties": True, "mitigate": 0.5}
    spread = train(tmp_path, stream, **flags, staleness="auto", cache="static", partition="fennel", ranks=3)
    wanted = train(tmp_path, stream, **flags, staleness=spread.summary["staleness"])
    assert_same(spread.outcome(), wanted.outcome(), ROUNDING)


def test_memory_holds_each_nodes_last_training_event(tmp_path):
    stream = noise()
    run = train(tmp_path, stream, ranks=3, staleness=3, feature_scaling="none")
    for node in range(stream["num_nodes"]):
        involved = (stream["events/src"] == node) | (stream["events/dst"] == node)
        last = np.flatnonzero(involved[: run.ends[0]])[-1]
        assert run.memory["time"][node] == stream["events/time"][last]
        assert np.array_equal(run.memory["mail"][node, -3:], stream["events/features"][last])


@pytest.mark.parametrize(
    ("events", "nodes", "ends", "batch_size"),
    [(1201, 40, (1201, 1201), 600), (1201, 40, (601, 902), 600), (2, 2, (1, 1), 600), (1, 1, (1, 1), 600),
     (30, 40, (20, 25), 2)],
)  # fmt: skip
def test_ranks_with_nothing_to_do(tmp_path, events, nodes, ends, batch_size):
    stream = noise(events, nodes) | {
        "events/time": np.arange(events),
        "train_end": ends[0],
        "val_end": ends[1],
    }
    flags = SGD | {"batch_size": batch_size, "epochs": 1}
    spread = train(tmp_path, stream, ranks=3, **flags)
    assert spread.summary["steps"] == -(-ends[0] // batch_size)
    assert_same(spread.outcome(), train(tmp_path, stream, **flags).outcome(), ROUNDING)


@pytest.mark.parametrize("ranks", [None, 3])
def test_tiny_chunks_change_nothing(tmp_path, ranks):
    chunked = train(tmp_path, noise(), ranks=ranks, env={"TGPIPE_CHUNK_BYTES": "100"})
    whole = train(tmp_path, noise(), ranks=ranks)
    assert_same(chunked.outcome(), whole.outcome())
    assert chunked.summary["data"] == whole.summary["data"]


@cpu_only
@pytest.mark.parametrize("change", [{"threads": 3}, {"env": {"TGPIPE_CPU_ISA": "baseline"}}], ids=str)
def test_threads_and_instruction_sets_agree(tmp_path, change):
    changed = train(tmp_path, noise(), **SGD, **change)
    assert ("3 CPU threads" if "threads" in change else "baseline") in changed.summary["hardware"]
    assert_same(changed.outcome(), train(tmp_path, noise(), **SGD).outcome(), ROUNDING)
