"""`tgpipe stream --resume`: after a stop, and after more events have come."""

import signal

import numpy as np
import pytest

from harness import TIMEOUT, refusal, started, tgpipe
from resuming import AT_ONCE, STOPPED
from runs import NO_NOISE, ROUNDING, SGD, assert_same, summary_of, train, train_words
from streaming import STREAM, beginning, stream, stream_words
from streams import altered, noise, write
from using import lines, pair_scores

# Ten nodes first come in the last two increments.
GROWING = STREAM | {
    "events/src": STREAM["events/src"] % 20 + (np.arange(340) >= 240) * 10,
    "events/dst": STREAM["events/dst"] % 20 + (np.arange(340) >= 290) * 5,
    "events/negative": None,
}
FLAGS = {"replay": 1, "retain": 200, "pair_history": True, "resume": True}


def assert_unbroken(run, unbroken):
    assert_same(run.outcome(), unbroken.outcome())
    assert run.figures() == unbroken.figures()
    for key in ("state", "test", "steps", "data"):
        assert run.summary[key] == unbroken.summary[key]


def test_a_data_set_that_grows_gives_the_bits_of_a_whole_one(tmp_path):
    for events in (140, 240, 290, 340):
        run = stream(tmp_path, beginning(GROWING, events), tmp_path / "run", **FLAGS)
        assert run.summary["data"]["events"] == events
    assert_unbroken(run, stream(tmp_path, beginning(GROWING, 340), **FLAGS))
    assert run.summary["data"]["nodes"] > beginning(GROWING, 240)["num_nodes"]
    before = (tmp_path / "run" / "last.h5").stat().st_mtime_ns
    assert "nothing to do" in stream(tmp_path, beginning(GROWING, 340), tmp_path / "run", **FLAGS).stderr
    assert (tmp_path / "run" / "last.h5").stat().st_mtime_ns == before


def test_three_nights_of_append_stream_and_predict(tmp_path):
    """What `predict` says of a day's events in the evening is what the night's increment then scores."""
    ends = zip(GROWING["events/src"], GROWING["events/dst"], GROWING["events/time"], strict=True)
    rows = [(f"n{source}", f"n{destination}", time) for source, destination, time in ends]
    data, day, folder = tmp_path / "a.h5", tmp_path / "day.csv", tmp_path / "run"
    flags = {"first": 1, "increment": 999, "replay": 1, "pair_history": True, "resume": True}
    day.write_text("src,dst,time\n" + lines(rows[:190]))
    tgpipe("import", day, "-o", data)
    run = stream(tmp_path, data, folder, **flags)
    for night, first in enumerate((190, 240, 290)):
        today, yesterday = rows[first : first + 50], run
        day.write_text("src,dst,time\n" + lines(today))
        tgpipe("append", data, day)
        foreseen = pair_scores(run, today)
        run = stream(tmp_path, data, folder, **flags)
        assert run.ranges()[night:] == [(first, first + 50)]
        assert run.increments[:night] == yesterday.increments
        np.testing.assert_allclose(foreseen, run.scores[night]["positive"], rtol=0, atol=ROUNDING)
        assert not np.array_equal(*(r.weights["predictor.out.weight"] for r in (run, yesterday)))
        assert np.isfinite(pair_scores(run, [row[:2] for row in today])).all()
    assert len(run.memory["state"]) == len({name for row in rows for name in row[:2]}) > 20


def test_other_ranks_go_on(tmp_path):
    stream(tmp_path, beginning(GROWING, 240), tmp_path / "run", **SGD | FLAGS)
    run = stream(tmp_path, GROWING, tmp_path / "run", ranks=2, **SGD | FLAGS)
    assert_same(run.outcome(), stream(tmp_path, GROWING, **SGD | FLAGS).outcome(), ROUNDING)


def test_each_short_job_takes_the_run_further(tmp_path):
    data, folder = write(tmp_path / "a.h5", STREAM), tmp_path / "run"
    taken = []
    while not taken or taken[-1] < 3:
        tgpipe(*stream_words(data, folder, time_limit=AT_ONCE, **FLAGS), status=STOPPED)
        if (folder / "summary.json").exists():
            assert summary_of(folder)["state"] == "stopped"
            taken.append(len(summary_of(folder)["increments"]))
    assert taken == [0, 1, 2, 3]
    assert_unbroken(
        stream(tmp_path, data, folder, time_limit=AT_ONCE, **FLAGS), stream(tmp_path, data, **FLAGS)
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_stops_it_at_the_next_increment(tmp_path, number):
    data = write(tmp_path / "a.h5", noise(30000) | {"train_end": 100, "val_end": 100})
    with started(*stream_words(data, tmp_path / "run", increment=5, save_scores=None)) as process:
        while not (line := process.stdout.readline()).startswith("increment"):
            assert line
        process.send_signal(number)
        _, stderr = process.communicate(timeout=TIMEOUT)
    summary = summary_of(tmp_path / "run")
    assert (process.returncode, summary["state"]) == (STOPPED, "stopped")
    assert f"stopped on {number.name}" in stderr
    last = summary["increments"][-1]
    assert last["first_event"] + last["events"] == summary["data"]["events"] < 30000


def test_another_run_or_data_set_is_refused(tmp_path):
    data = write(tmp_path / "a.h5", STREAM)
    stream(tmp_path, beginning(STREAM, 240), tmp_path / "run")
    assert "is not empty" in refusal(*stream_words(data, tmp_path / "run"))
    assert "--dim 8, and this command has --dim 6" in refusal(
        *stream_words(data, tmp_path / "run", resume=True, dim=6)
    )
    changed = write(tmp_path / "b.h5", altered(STREAM, "events/features", 239, 9.0))
    assert "the edge features of its first 240 events have changed" in refusal(
        *stream_words(changed, tmp_path / "run", resume=True)
    )
    flags = {"resume": True, "batch_size": 20}
    assert "one of `tgpipe stream`" in refusal(*train_words(data, tmp_path / "run", **flags))
    trained = train(tmp_path, data, batch_size=20).folder
    assert "one of `tgpipe train`" in refusal(*stream_words(data, trained, **flags))


def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path):
    data, folder = write(tmp_path / "a.h5", STREAM), tmp_path / "run"
    stream(tmp_path, beginning(STREAM, 190), folder, **FLAGS)
    stream(tmp_path, data, folder, status=STOPPED, time_limit=AT_ONCE, **FLAGS)
    (folder / "last.h5").write_bytes((folder / "last.h5").read_bytes()[:5000])
    assert_unbroken(stream(tmp_path, data, folder, **FLAGS), stream(tmp_path, data, **FLAGS))


def test_a_finished_stream_keeps_a_checkpoint_to_fall_back_on(tmp_path):
    for events in (240, 290):
        run = stream(tmp_path, beginning(GROWING, events), tmp_path / "run", **FLAGS)
    (run.folder / "last.h5").write_bytes(b"damaged")
    run = stream(tmp_path, beginning(GROWING, 340), run.folder, **FLAGS)
    assert "previous.h5: 100 events are new" in run.stderr
    assert_unbroken(run, stream(tmp_path, beginning(GROWING, 340), **FLAGS))


@pytest.mark.parametrize(
    ("model", "retain", "ranks"),
    [("pair", 40, None), ("tgn", 40, 2), ("apan", 40, None), ("tgn", None, None)],
)
def test_predict_sees_what_the_stream_does(tmp_path, model, retain, ranks):
    """Of increments that it has taken, one of them cut short, and of those that it has yet to take."""
    data = write(tmp_path / "a.h5", beginning(STREAM, 170))
    flags = NO_NOISE | {"model": model, "retain": retain, "lr": 0, "tune_epochs": 0, "resume": True}
    run = stream(tmp_path, data, tmp_path / "run", **flags)
    stream(tmp_path, write(data, beginning(STREAM, 220)), run.folder, **flags)
    write(data, beginning(STREAM, 340))
    rows = list(zip(*(STREAM[f"events/{name}"][140:] for name in ("src", "dst", "time")), strict=True))
    foreseen = pair_scores(run, rows, ranks=ranks)
    run = stream(tmp_path, data, run.folder, **flags)
    assert run.ranges() == [(140, 170), (170, 220), (220, 270), (270, 320), (320, 340)]
    wanted = np.concatenate([scores["positive"] for scores in run.scores])
    np.testing.assert_allclose(foreseen, wanted, rtol=0, atol=ROUNDING)


def test_a_question_after_the_last_event_retains_from_that_event(tmp_path):
    def score(data):
        return pair_scores(stream(tmp_path, data, model="pair", retain=30, lr=0, tune_epochs=0), [(0, 1)])

    def met_at(event):
        return altered(altered(STREAM, "events/src", event, 0), "events/dst", event, 1)

    assert score(met_at(328)) == score(STREAM) != score(met_at(329))


def test_flags_of_fine_tuning_without_any(tmp_path):
    stderr = stream(tmp_path, STREAM, model="pair", tune_epochs=0, replay=1, tune_lr=0.1).stderr
    assert "--replay does not apply" in stderr
    assert "--tune-lr does not apply" in stderr
