"""No score sees an event of its own time, and a long tie costs neither steps nor buffers."""

import re

import h5py
import numpy as np
import pytest

from harness import refusal, tgpipe
from oracle import Tgn, steps
from resuming import assert_unbroken, resume, standing, stop
from runs import NO_NOISE, ROUNDING, SGD, arrays, assert_same, train, train_words
from streaming import beginning, stream
from streams import noise, write
from using import Verdict, column, pair_scores, table, use

# With batches of 20: ties of up to six steps, between ones that are far shorter than a step.
LENGTHS = [3, 1, 70, 2, 2, 30, 120, 5, 9, 4, 26, 25, 1, 1, 61, 8, 45, 3, 12, 3, 50, 2, 7, 40, 6, 44, 20]
TIMES = np.repeat(10 * np.arange(len(LENGTHS)), LENGTHS)
TIED = noise(len(TIMES)) | {"events/time": TIMES}
SMALL = {"batch_size": 20, "negatives": "stored"}
MEMORIES = ["tgn", "jodie", "apan"]


def with_other_events(data, time):
    """The events of that time but the last meet other nodes, with other features."""
    chosen = np.flatnonzero(data["events/time"] == time)[:-1]
    changed = {name: data[name].copy() for name in ("events/src", "events/dst", "events/features")}
    for values in changed.values():
        values[chosen] = values[chosen[-1] + 1]
    changed["events/features"][chosen] += 1
    return data | changed, chosen[-1] + 1


@pytest.mark.parametrize(("staleness", "ranks"), [(0, None), (2, None), (1, 3)])
def test_a_batch_in_several_steps_is_one_to_the_memory(tmp_path, staleness, ranks):
    run = train(tmp_path, TIED, **SMALL, **NO_NOISE, lr=0, epochs=1, staleness=staleness, ranks=ranks)
    (train_end, val_end), end = run.ends, len(TIMES)
    tgn = Tgn(TIED, run.weights, train_end, scaling=arrays(run.folder / "last.h5", "scaling"))
    tgn.run(steps(TIED, 0, train_end, 20, keep_ties=True), staleness)
    assert_same(run.memory, tgn.memory(), ROUNDING)
    tgn.run(steps(TIED, train_end, val_end, 20, keep_ties=True))
    assert_same(run.scores, tgn.run(steps(TIED, val_end, end, 20, keep_ties=True), scored=True), ROUNDING)


@pytest.mark.parametrize("flags", [{}, {"mitigate": 0.5, "staleness": 1, "ranks": 2}])
@pytest.mark.parametrize("model", MEMORIES)
def test_its_writes_merge_as_those_of_one_step(tmp_path, model, flags):
    held, whole = (
        train(tmp_path, TIED, **SMALL, **flags, model=model, lr=0, keep_ties=k) for k in (None, True)
    )
    assert held.summary["steps"] > 1.5 * whole.summary["steps"]
    assert_same(held.outcome(), whole.outcome(), ROUNDING)


@pytest.mark.parametrize("model", [*MEMORIES, "pair"])
def test_no_test_score_sees_its_own_time(tmp_path, model):
    other, event = with_other_events(TIED, TIMES[-30])
    runs = [train(tmp_path, data, **SMALL, model=model) for data in (TIED, other)]
    place = event - runs[0].ends[1]
    for name in ("positive", "negative"):
        assert runs[1].scores[name][place] == pytest.approx(runs[0].scores[name][place], abs=ROUNDING)
    assert np.abs(runs[1].scores["positive"] - runs[0].scores["positive"])[place + 1 :].max() > 1e-3


def test_edgebank_does_not_know_a_pair_of_its_own_time(tmp_path):
    data = {
        "events/src": np.arange(600) // 2,
        "events/dst": np.arange(600) // 2 + 1,
        "events/time": np.arange(600) // 100,
    }
    held, cut = (
        train(tmp_path, data, model="edgebank", batch_size=7, split="0.6,0.8", ties=ties)
        for ties in (None, "cut")
    )
    assert (held.scores["positive"].max(), cut.scores["positive"].max()) == (0, 1)


@pytest.mark.parametrize(("model", "staleness"), [("tgn", 0), ("jodie", 0), ("jodie", 1), ("apan", 2)])
def test_pairs_written_in_both_directions_teach_nothing(tmp_path, model, staleness):
    """Each day has 280 random pairs, and then the same in reverse. A cut tie gives the second away."""
    ends = np.random.default_rng(0).integers(0, 3000, (30, 2, 280))
    data = {
        "events/src": ends.reshape(-1),
        "events/dst": ends[:, ::-1].reshape(-1),
        "events/time": np.repeat(np.arange(30) * 86400, 560),
    }
    flags = {"model": model, "staleness": staleness, "batch_size": 70, "epochs": 3, "dim": 16}
    held, cut = (train(tmp_path, data, **flags, ties=ties).summary for ties in (None, "cut"))
    assert abs(held["test"]["auc"] - 0.5) < 0.03
    assert held["epochs"][-1]["loss"] > 1.3
    assert cut["test"]["auc"] > 0.6


def test_a_long_tie_costs_neither_steps_nor_buffers(tmp_path):
    def measure(times, **flags):
        run = train(tmp_path, noise(6000, 5000) | {"events/time": times}, epochs=1, dim=32, **flags)
        size, unit = re.search(r"buffers take up to ([\d.]+) (\w+)", run.stderr).groups()
        return run.summary["steps"], float(size) * {"KiB": 1, "MiB": 1024}[unit]

    distinct, tied = measure(np.arange(6000)), measure(np.arange(6000) // 600)
    assert tied == pytest.approx(distinct, rel=0.05)
    assert measure(np.arange(6000) // 600, keep_ties=True)[1] > 5 * distinct[1]


@pytest.mark.parametrize(("model", "ranks"), [("tgn", None), ("apan", 2), ("jodie", 3), ("dysat", None)])
def test_predict_reproduces_the_test_split(tmp_path, model, ranks):
    run = train(tmp_path, TIED, **SMALL, model=model)
    test = slice(run.ends[1], None)
    for name, ends in (("positive", "events/dst"), ("negative", "events/negative")):
        rows = zip(TIED["events/src"][test], TIED[ends][test], TIMES[test], strict=True)
        assert_same({name: pair_scores(run, rows, ranks=ranks)}, {name: run.scores[name].ravel()}, ROUNDING)


@pytest.mark.parametrize("negatives", ["all", "historical"])
def test_rounds_of_a_divided_batch_read_one_memory(tmp_path, negatives):
    held, whole = (train(tmp_path, TIED, **SMALL, lr=0, epochs=1, keep_ties=k) for k in (None, True))
    got, wanted = (Verdict(run, "--negatives", negatives).scores for run in (held, whole))
    assert_same(*({name: np.nan_to_num(a) for name, a in each.items()} for each in (got, wanted)), ROUNDING)


@pytest.mark.parametrize(
    ("model", "staleness", "ranks"), [("tgn", 0, None), ("apan", 2, None), ("apan", 1, 2)]
)
def test_a_run_stops_and_resumes_within_a_tie(tmp_path, model, staleness, ranks):
    data, folder = write(tmp_path / "a.h5", TIED), tmp_path / "run"
    flags = SMALL | {"model": model, "staleness": staleness, "ranks": ranks, "epochs": 1}
    positions = []
    for _ in range(8):
        stop(data, folder, **flags)
        positions.append(standing(folder / "last.h5")[2])
    assert len(set(positions)) < len(positions)
    assert_unbroken(resume(data, folder, **flags), train(tmp_path, data, **flags))


def test_it_resumes_within_a_tie_on_other_ranks(tmp_path):
    data, folder, flags = (
        write(tmp_path / "a.h5", TIED),
        tmp_path / "run",
        SMALL | SGD | {"model": "apan", "activation": "tanh"},
    )
    resume(data, folder, ranks=3, max_steps=8, staleness=1, **flags)
    with h5py.File(folder / "last.h5") as file:
        assert len(file["buffered/key"]) > 0
    got = resume(data, folder, ranks=2, staleness=1, **flags)
    assert_same(got.outcome(), train(tmp_path, data, staleness=1, **flags).outcome(), ROUNDING)


def test_no_score_of_a_stream_sees_its_own_time(tmp_path):
    other, event = with_other_events(TIED, TIMES[-30])
    runs = [stream(tmp_path, data, negatives="stored", first=0.5, replay=1) for data in (TIED, other)]
    first, second = (np.concatenate([each["positive"] for each in run.scores]) for run in runs)
    place = event - runs[0].increments[0]["first_event"]
    assert second[place] == pytest.approx(first[place], abs=ROUNDING)
    assert sum(item["replayed"] for item in runs[0].increments) > 0.8 * len(first)


def test_events_appended_to_a_tie_that_was_learnt_are_not_scored(tmp_path):
    cut, tie_end = len(TIMES) - 40, len(TIMES) - 20
    flags = {"folder": tmp_path / "run", "resume": True, "first": 0.5}
    stream(tmp_path, beginning(TIED, cut), **flags)
    *_, rest, last = stream(tmp_path, TIED, **flags).increments
    assert (rest["first_event"], rest["events"], rest["scored"], "ap" in rest) == (cut, 20, 0, False)
    assert rest["steps"] > 0
    assert (last["first_event"], last["scored"]) == (tie_end, 20)


def test_a_classifier_s_answers_for_such_events_do_not_see_it_either(tmp_path):
    def classify(data, name):
        data = data | {"events/label": np.arange(len(TIMES)) % 3 % 2}
        flags = {"folder": tmp_path / name, "first": 0.5, "task": "event", "lr": 0, "calibration": "none"}
        run = stream(tmp_path, beginning(data, len(TIMES) - 40), **flags)
        return column(
            table(use("predict", run, "--data", write(tmp_path / f"{name}.h5", data)).stdout), "p_1"
        )

    other, event = with_other_events(TIED, TIMES[-30])
    first, second = classify(TIED, "first"), classify(other, "second")
    assert second[event] == pytest.approx(first[event], abs=ROUNDING)
    assert np.abs(second - first)[event + 1 :].max() > 1e-4


def test_a_stored_split_never_divides_a_timestamp(tmp_path):
    data = TIED | {"train_end": 150, "val_end": 330}
    run = train(tmp_path, data, max_steps=1)
    assert run.ends == [228, 360]
    assert "the stored split divides a timestamp" in run.stderr
    assert train(tmp_path, data, max_steps=1, protocol="plain").ends == [150, 330]


@pytest.mark.parametrize("split", [None, "0.8,0.9"])
@pytest.mark.parametrize(
    "lengths", [(200, 200, 200), (590, 5, 5), (5, 590, 5), (5, 5, 590), (560, 10, 10, 10, 10)]
)
def test_few_distinct_times_leave_no_split_empty(tmp_path, lengths, split):
    run = train(tmp_path, noise() | {"events/time": np.repeat(range(len(lengths)), lengths)}, split=split)
    assert 0 < run.ends[0] < run.ends[1] < 600
    assert set(run.ends) <= set(np.cumsum(lengths))
    assert run.summary["test"]
    assert run.summary["epochs"][0]["val"]


@pytest.mark.parametrize(("times", "cause"), [(1, "only one distinct time"), (2, "only two distinct times")])
def test_too_few_are_refused(tmp_path, times, cause):
    data = write(tmp_path / "a.h5", noise() | {"events/time": np.arange(600) * times // 600})
    assert cause in refusal(*train_words(data, tmp_path / "run"))
    tgpipe(*train_words(data, tmp_path / "run", split="1,1"))


def test_a_stream_may_begin_with_a_single_day(tmp_path):
    data, flags = noise(200) | {"events/time": np.arange(200) // 100}, {"resume": True, "first": 1}
    stream(tmp_path, beginning(data, 100), tmp_path / "run", **flags)
    assert stream(tmp_path, data, tmp_path / "run", **flags).ranges() == [(100, 200)]
