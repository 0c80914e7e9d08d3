"""Time slices: their result on any ranks, their checkpoints, and what crosses the ranks.

test_conformance.py compares their mathematics with the reference's.
"""

import collections

import h5py
import numpy as np
import pytest

from harness import disturbed, refusal, tgpipe
from resuming import everything, resume, standing
from runs import DEVICE, NO_NOISE, SGD, arrays, assert_same, cpu_only, summary_of, train, train_words
from slicing import ROUNDING, SLICED, STREAM, TIED
from streaming import stream
from streams import noise, write


@pytest.mark.parametrize(
    ("data", "ranks", "flags"),
    [
        (STREAM, 2, {"staleness": 1, "mitigate": 0.5, "chunks": 3}),
        (STREAM, 3, {"model": "tgat", "fanout": "3,2", "holdout_nodes": 0.2}),
        (STREAM, 4, {"time_slices": 2, "task": "event", "cache": "lru", "partition": "fennel"}),
        (TIED, 2, {"model": "apan", "staleness": 2}),
        (TIED, 3, {"time_slices": 2, "features_on_disk": True}),
    ],
)
def test_the_result_is_the_same_on_any_ranks(tmp_path, data, ranks, flags):
    alone = train(tmp_path, data, **SLICED | flags)
    shared = train(tmp_path, data, ranks=ranks, wrapper=disturbed(jitter="0.001,3"), **SLICED | flags)
    assert_same(shared.outcome(), alone.outcome(), ROUNDING)
    assert shared.summary["epochs"][-1]["stale_share"] == alone.summary["epochs"][-1]["stale_share"]


def test_validation_starts_with_each_node_s_latest_slice(tmp_path):
    memory = train(tmp_path, STREAM, **SLICED).memory
    whole = train(tmp_path, STREAM, **SLICED | {"time_slices": 1}).memory
    np.testing.assert_array_equal(memory["time"], whole["time"])
    assert not np.allclose(memory["state"], whole["state"])


def test_no_slice_sees_the_future(tmp_path):
    """Without learning, the memory of nodes that only early events have can't depend on the late ones."""
    early = np.arange(600) < 150
    first = STREAM | {"events/dst": np.where(early, STREAM["events/dst"], STREAM["events/dst"] % 40)}
    first["events/src"] = np.where(early, STREAM["events/src"], STREAM["events/src"] % 40)
    second = first | {"events/dst": np.where(early, first["events/dst"], (first["events/dst"] + 7) % 40)}
    flags = SLICED | NO_NOISE | {"lr": 0, "time_unit": 1}
    one, other = (train(tmp_path, data, **flags).memory["state"] for data in (first, second))
    assert one[40:].any()
    np.testing.assert_allclose(one[40:], other[40:], atol=1e-6)
    assert not np.allclose(one[:40], other[:40], atol=1e-3)


@pytest.mark.parametrize(
    ("data", "ranks", "flags"),
    [(STREAM, None, {}), (STREAM, 2, {"staleness": 2}), (TIED, 3, {"model": "apan", "staleness": 1})],
)
def test_a_resumed_run_has_the_same_bits(tmp_path, data, ranks, flags):
    path, flags = write(tmp_path / "data.h5", data), SLICED | flags
    whole = resume(path, tmp_path / "whole", ranks, **flags)
    steps = whole.summary["epochs"][0]["steps"]
    for limit in (2, steps, steps + 1, steps + 3, 2 * steps + 4):
        resume(path, tmp_path / "parts", ranks, max_steps=limit, **flags)
        assert standing(tmp_path / "parts" / "last.h5")[2] == (whole.ends[0] if limit == steps else 0)
    assert_same(everything(resume(path, tmp_path / "parts", ranks, **flags)), everything(whole))


def test_a_run_goes_on_with_other_ranks(tmp_path):
    path, flags = write(tmp_path / "data.h5", STREAM), SLICED | {"staleness": 1}
    for ranks, limit in ((2, 9), (3, 11), (None, 14), (6, 17)):
        resume(path, tmp_path / "parts", ranks, max_steps=limit, **flags)
    whole = resume(path, tmp_path / "whole", **flags)
    assert_same(resume(path, tmp_path / "parts", 4, **flags).outcome(), whole.outcome(), ROUNDING)


@pytest.mark.parametrize(
    ("data", "ranks", "flags"),
    [
        (STREAM, None, {"mitigate": 0.5}),
        (TIED, 2, {"negatives": "historical"}),
        (STREAM, 3, {"negatives": "all", "fanout": "3,2"}),
        (STREAM, 2, {"task": "event"}),
        (STREAM, None, {"model": "pair"}),
    ],
)
def test_batches_that_are_scored_together_get_their_own_scores(tmp_path, data, ranks, flags):
    """Without learning, the batch of training changes nothing but how evaluation takes its own."""
    flags = (
        flags
        | NO_NOISE
        | {"lr": 0, "epochs": 1, "split": "0.01,0.3", "eval_batch_size": 10, "time_slices": 1}
    )
    together = train(tmp_path, data, ranks=ranks, batch_size=70, **flags)
    for name, alone in train(tmp_path, data, batch_size=10, **flags).scores.items():
        np.testing.assert_allclose(together.scores[name], alone, rtol=0, atol=1e-5, err_msg=name)


def test_eval_repeats_the_test(tmp_path):
    run = train(tmp_path, STREAM, **SLICED)
    tgpipe("eval", run.folder, "--device", DEVICE, "--threads", 1, "--save-scores")
    assert_same(arrays(run.folder / "scores.h5", "test"), run.scores)
    with h5py.File(run.folder / "scores.h5") as file:
        assert file["test"].attrs["batch_size"] == 15


def test_a_stream_slices_its_first_share_alone(tmp_path):
    flags = SGD | {"lr": 0.002, "time_slices": 4, "batch_size": 40, "increment": None}
    data = noise(500, 30) | {"events/time": np.arange(500), "train_end": 200, "val_end": 300}
    run = stream(tmp_path, data, **flags)
    assert summary_of(run.folder / "first")["epochs"][0]["steps"] == 5
    assert [increment["steps"] for increment in run.summary["increments"]] == [10, 10]
    recorded = run.summary["settings"]  # from which a predictor cuts later events
    assert (recorded["increment"], recorded["tune_lr"]) == (100, pytest.approx(0.001))


def test_init_warns_of_all_that_a_part_of_a_sliced_epoch_has_seen(tmp_path):
    part = train(tmp_path, STREAM, max_steps=3, **SLICED)
    later = train(tmp_path, STREAM, init=part.folder / "last.h5", split="0.3,0.5", epochs=1)
    assert "has trained on" in later.stderr


@pytest.mark.parametrize(
    ("slices", "reason"),
    [(0, "at least 1"), (-3, "at least 1"), (51, "each slice needs one"), (1.5, "whole")],
)
def test_a_bad_number_is_refused(tmp_path, slices, reason):
    message = refusal(*train_words(write(tmp_path / "data.h5", STREAM), tmp_path / "run", time_slices=slices))
    assert "--time-slices" in message
    assert reason in message
    assert not (tmp_path / "run").exists()


def test_more_slices_than_events(tmp_path):
    data = noise(30) | {"train_end": 20, "val_end": 25}
    flags = SLICED | {"time_slices": 50, "ties": "cut"}
    alone = train(tmp_path, data, **flags)
    assert alone.summary["epochs"][0]["steps"] == 1
    assert_same(train(tmp_path, data, ranks=2, **flags).outcome(), alone.outcome(), ROUNDING)


LONG = noise(24000, 300, 4, 0)


def chosen(tmp_path, data, **flags):
    return train(tmp_path, data, **{"max_steps": 1, "lr": None, "epochs": None} | flags).summary["settings"]


@cpu_only
def test_auto_and_the_rate_follow_the_batch_and_the_data(tmp_path):
    usual, large = chosen(tmp_path, LONG, batch_size=None), chosen(tmp_path, LONG, batch_size=1200, ranks=3)
    assert (usual["time_slices"], usual["lr"], usual["warmup"]) == (1, 0.001, 0)
    assert (large["time_slices"], large["warmup"]) == (8, 6)
    assert large["lr"] == pytest.approx(0.001 * 6**0.75)
    assert (large["decay_every"], large["epochs"], large["patience"]) == (pytest.approx(6**0.4), 49, 11)
    assert chosen(tmp_path, LONG, batch_size=400)["epochs"] == usual["epochs"]
    assert chosen(tmp_path, noise(200), batch_size=10**5)["lr"] == usual["lr"]
    small = chosen(tmp_path, STREAM, batch_size=1200, warmup=0)
    assert (small["time_slices"], small["warmup"]) == (1, 0)
    tied = LONG | {"events/time": np.arange(24000) // 4200}
    assert chosen(tmp_path, tied, batch_size=1200)["time_slices"] == 4
    plain = chosen(tmp_path, LONG, batch_size=1200, protocol="plain")
    assert (plain["time_slices"], plain["lr"], plain["warmup"]) == (1, 0.0001, 0)


@cpu_only
def test_a_resumed_run_keeps_what_followed_its_batch(tmp_path):
    path = write(tmp_path / "data.h5", LONG)
    flags = {"lr": None, "epochs": 2, "batch_size": None, "batch_per_rank": 600}
    first = resume(path, tmp_path / "run", 2, max_steps=3, **flags).summary["settings"]
    assert resume(path, tmp_path / "run", **flags).summary["settings"] == first | {"max_steps": None}
    assert first["time_slices"] == 8


def traffic(tmp_path, **flags):
    """Of a second epoch on four ranks, besides the gradients: collectives a step, and bytes an event."""
    counts = []
    for epochs in (1, 2):
        flags |= {"epochs": epochs, "batch_size": 400, "split": "1,1"}
        run = train(tmp_path, LONG, ranks=4, wrapper=disturbed(count=tmp_path / "count"), **flags)
        counts.append(collections.Counter((tmp_path / "count").read_text().splitlines()))
    channels = [
        "sample",
        "order features",
        "fetch features",
        "fetch memory",
        "write memory",
        "votes",
        "copy rows",
    ]
    epoch = run.summary["epochs"][-1]
    collectives = sum(counts[1][name] - counts[0][name] for name in channels)
    return collectives / epoch["steps"], (epoch["bytes_exchanged"] - epoch["stage_bytes"]["train"]) / 24000


@cpu_only
def test_slices_keep_a_step_off_the_network(tmp_path):
    collectives, sent = traffic(tmp_path, time_slices=1)
    assert 3 < collectives <= 6
    sliced_collectives, sliced_sent = traffic(tmp_path, time_slices=8)
    assert 0 < sliced_collectives < 1
    assert 0 < sliced_sent < sent / 50


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_checkpoint_leaves_out_nodes_that_were_never_written(tmp_path, ranks):
    few = noise(node_dim=0)
    many = few | {
        "num_nodes": 300_000,
        **{f"events/{end}": 7000 * few[f"events/{end}"] for end in ("src", "dst")},
    }
    path, flags = write(tmp_path / "data.h5", many), SGD | {"staleness": 1}
    whole = resume(path, tmp_path / "whole", ranks, **flags)
    trained = np.union1d(many["events/src"][: whole.ends[0]], many["events/dst"][: whole.ends[0]])
    np.testing.assert_array_equal(np.sort(whole.memory["node"]), trained)
    assert (whole.folder / "last.h5").stat().st_size < 300_000
    resume(path, tmp_path / "parts", 2 if ranks else None, max_steps=12, **flags)
    resumed = resume(path, tmp_path / "parts", ranks, **flags)
    assert_same(resumed.outcome(), whole.outcome(), ROUNDING if ranks else 0)
    tgpipe("eval", whole.folder, "--device", DEVICE, "--threads", 1, "--save-scores", ranks=ranks)
    assert_same(arrays(whole.folder / "scores.h5", "test"), whole.scores)
