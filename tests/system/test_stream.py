"""`tgpipe stream`: what scores an increment, what the memory takes, and what is reported."""

import json

import h5py
import numpy as np
import pytest

import oracle
from harness import refusal, tgpipe
from runs import NO_NOISE, ROUNDING, SGD, arrays, assert_same, auc, average_precision, train
from streaming import STREAM, stream, stream_words
from streams import altered, noise, write
from using import with_lists

BUSY = {"tune_epochs": 2, "replay": 1.5}


def test_the_memory_takes_each_event_once_whatever_the_passes(tmp_path):
    run = stream(tmp_path, STREAM, negatives="stored", tune_lr=0, ties="cut", time_jitter=1, **BUSY)
    best = run.folder / "first" / "best.h5"
    model, start = (
        oracle.Tgn(STREAM, arrays(best, "model"), 100, scaling=arrays(best, "scaling")),
        arrays(best, "memory"),
    )
    model.state, model.mail, model.time = (start[name].astype(float) for name in ("state", "mail", "time"))
    model.run(oracle.steps(STREAM, 100, 140, 20))
    assert run.ranges() == [(140, 190), (190, 240), (240, 290), (290, 340)]
    for (first, end), scores in zip(run.ranges(), run.scores, strict=True):
        assert_same(scores, model.run(oracle.steps(STREAM, first, end, 20), scored=True), ROUNDING)
    assert_same(run.memory, model.memory(), ROUNDING)
    assert [(item["replayed"], item["steps"]) for item in run.increments] == [(150, 14)] * 4


def test_so_does_a_mailbox(tmp_path):
    flags = NO_NOISE | {"model": "apan", "tune_lr": 0}
    busy, idle = (stream(tmp_path, STREAM, **flags | passes) for passes in (BUSY, {"tune_epochs": 0}))
    assert_same(busy.outcome(), idle.outcome(), ROUNDING)
    assert "loss" not in idle.increments[0]


def test_scores_come_from_weights_that_have_not_seen_the_increment(tmp_path):
    run = stream(tmp_path, STREAM, **BUSY)
    other = stream(tmp_path, altered(STREAM, "events/features", 239, 9.0), **BUSY)
    assert_same(other.scores[1], run.scores[1])
    assert not np.array_equal(other.scores[2]["positive"], run.scores[2]["positive"])
    frozen = stream(tmp_path, STREAM, tune_epochs=0)
    assert_same(frozen.weights, arrays(run.folder / "first" / "best.h5", "model"))
    assert not np.array_equal(frozen.weights["predictor.out.weight"], run.weights["predictor.out.weight"])


def test_a_replay_of_everything_is_an_epoch_from_an_empty_memory(tmp_path):
    """The new events have no labels, so only the replay moves the weights."""
    labels = np.where(np.arange(340) < 100, np.arange(340) % 3, np.nan)
    data = STREAM | {"events/label": labels, "val_end": 100}
    flags = SGD | NO_NOISE | {"task": "event", "batch_size": 20, "schedule": "constant"}
    run = stream(tmp_path, data, increment=999, replay=99, **flags)
    assert_same(run.weights, train(tmp_path, data, epochs=2, **flags).weights, ROUNDING)


def test_fine_tuning_follows_a_change(tmp_path):
    """Ten nodes get all events from the second third on, and their features tell them."""
    data = noise(1800, 40) | {"train_end": 500, "val_end": 600}
    data["nodes/features"][:, 0] = np.where(np.arange(40) < 30, -2, 2)
    data["events/dst"] = np.where(
        np.arange(1800) < 600, data["events/dst"] % 10, 30 + data["events/dst"] % 10
    )
    flags = {"model": "graphsage", "fanout": 1, "increment": 300, "epochs": 2, "negatives": "nodes"}
    tuned, frozen = (stream(tmp_path, data, tune_epochs=n, **flags).increments[-1]["auc"] for n in (2, 0))
    assert tuned > 0.8
    assert frozen < 0.5


def test_retain_equals_a_window_where_that_is_narrower(tmp_path):
    kept, all_kept = (stream(tmp_path, STREAM, window=90, retain=span) for span in (90, None))
    assert_same(kept.outcome(), all_kept.outcome())
    assert [item["held_events"] for item in kept.increments] == [80] * 4
    assert [item["held_events"] for item in all_kept.increments] == [190, 240, 290, 340]
    assert kept.increments[-1]["held_bytes"] < all_kept.increments[-1]["held_bytes"] / 2


def test_released_events_are_neither_neighbours_nor_replayed(tmp_path):
    flags = {"model": "pair", "lr": 0, "retain": 60, "replay": 9}
    run = stream(tmp_path, STREAM, **flags)
    gone, held = (stream(tmp_path, altered(STREAM, "events/src", e, 29), **flags) for e in (269, 270))
    assert_same(gone.scores[3], run.scores[3])
    assert not np.array_equal(held.scores[3]["positive"], run.scores[3]["positive"])
    assert [item["replayed"] for item in run.increments] == [20] * 4


def test_ranks_do_not_matter(tmp_path):
    flags = SGD | BUSY | {"retain": 200, "pair_history": True, "staleness": 1, "keep_ties": True}
    data = STREAM | {"events/time": np.arange(340) // 7 * 21}
    assert_same(
        stream(tmp_path, data, ranks=3, **flags).outcome(),
        stream(tmp_path, data, **flags).outcome(),
        ROUNDING,
    )


def test_increments_end_with_a_timestamp_or_a_period(tmp_path):
    data = STREAM | {"events/time": 1000 + np.arange(340) // 20 * 10}
    assert stream(tmp_path, data).ranges() == [(140, 200), (200, 260), (260, 320), (320, 340)]
    run = stream(tmp_path, data, increment=None, every=50, first=0.5)
    assert run.ranges() == [(180, 200), (200, 300), (300, 340)]


def test_ranking_follows_the_increments(tmp_path):
    """Among the destinations up to each one's end, or among its own events' lists."""
    data = STREAM | {"events/dst": np.arange(340) // 12}
    run = stream(tmp_path, data, negatives="all")
    assert [scores["negative"].shape[1] for scores in run.scores] == [16, 20, 25, 29]
    lists = {event: [29] * (event // 50) for event in range(100, 340)}
    run = stream(tmp_path, with_lists(data, lists), negatives="stored")
    assert [scores["negative"].shape[1] for scores in run.scores] == [3, 4, 5, 6]
    del lists[339]
    words = stream_words(
        write(tmp_path / "a.h5", with_lists(data, lists)), tmp_path / "run", negatives="stored"
    )
    assert "has no candidates" in refusal(*words)
    assert not (tmp_path / "run").exists()


def test_what_is_reported(tmp_path):
    run = stream(tmp_path, STREAM, increment=80)
    for item, scores in zip(run.increments, run.scores, strict=True):
        assert item["ap"] == pytest.approx(average_precision(**scores))
        assert item["auc"] == pytest.approx(auc(**scores))
        assert f"increment {item['increment']}  {item['events']} events  AP {item['ap']:.4f}" in run.stdout
    aps = [item["ap"] for item in run.increments]
    assert run.summary["test"]["ap"] == pytest.approx(np.average(aps, weights=[80, 80, 40]))
    with h5py.File(run.folder / "results.h5") as file:
        assert file["increments/ap"][:].tolist() == aps
        assert all("description" in array.attrs for array in file["increments"].values())
    shown = tgpipe("inspect", run.folder).stdout
    assert "3 increments" in shown
    assert all(f"AP {ap:.4f}" in shown for ap in aps)
    read = json.loads(tgpipe("inspect", run.folder / "results.h5", "--json").stdout)
    assert read["increments"] == run.increments
    assert "Before learning from it" in (run.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ({"holdout_nodes": 0.1}, "--holdout-nodes does not work in a stream"),
        ({"mitigate": 0.9}, "--mitigate does not work in a stream"),
        ({"max_steps": 3}, "--max-steps does not work in a stream"),
        ({"cache": "static"}, "--cache static does not work in a stream"),
        ({"partition": "parts.h5"}, "--partition must name a method"),
        ({"every": 5}, "--increment or --every, not both"),
        ({"first": 0.5, "split": "0.2,0.3"}, "--first or --split, not both"),
        ({"task": "node"}, "has no /events/label"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(tmp_path, flags, reason):
    assert reason in refusal(*stream_words(write(tmp_path / "a.h5", STREAM), tmp_path / "run", **flags))
    assert not (tmp_path / "run").exists()


def test_a_partitioner_may_be_spelled_as_for_train(tmp_path):
    assert len(stream(tmp_path, STREAM, partition="FennelPartitioner").increments) == 4


def test_it_names_a_folder_but_imports_nothing(tmp_path):
    (tmp_path / "a.csv").write_text("src,dst,time\n1,2,3\n")
    assert "a.csv is not a data set" in refusal("stream", "a.csv", cwd=tmp_path)
    words = stream_words(write(tmp_path / "a.h5", STREAM), None)
    tgpipe(*words[:2], *words[4:], cwd=tmp_path)
    (folder,) = tmp_path.glob("runs/*")
    assert (folder / "last.h5").exists()
