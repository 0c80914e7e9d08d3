import copy
import io
import itertools
import logging
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest

import tgpipe
from sample import COLUMNS, QUICK, ROUNDING, command, purchases

MODELS = {
    "tgn": {},
    "apan": {"model": "apan", "mailbox": 2, "fanout": None},
    "tgat": {"model": "tgat", "fanout": [2, 2], "pair_history": True},
    "pair": {"model": "pair", "fanout": None},
    "hybrid": {"model": "hybrid", "fanout": None},
}


def assert_close(got, wanted):
    assert len(wanted)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=ROUNDING)


def pieces(frame, rng, most):
    ends = np.cumsum([0, *rng.integers(1, most + 1, len(frame))])
    return [frame[first:end] for first, end in itertools.pairwise(ends) if first < len(frame)]


@pytest.mark.parametrize("most", [1, 7, 200])
@pytest.mark.parametrize("model", MODELS)
def test_feeding_the_test_split_gives_evaluation_s_scores(tmp_path, frame, data, model, most):
    run = tgpipe.train(data, save_scores=True, **QUICK | MODELS[model])
    with h5py.File(run.path / "scores.h5") as file:
        wanted = file["test/positive"][()]
    first, scores = len(frame) - len(wanted), []
    live = run.predictor(until=frame.when[first - 1])
    for i, piece in enumerate(pieces(frame[first:], np.random.default_rng(most), most)):
        before = live.score(piece[:1])
        live.add(piece)
        scores += [*live.score(piece.buyer, piece.item, piece.when)]
        assert_close(before, scores[-len(piece) :][:1])

        if i % 11 == 0:
            live.save(tmp_path / "saved", force=True)
            live = tgpipe.Predictor(tmp_path / "saved")
    assert_close(scores, wanted)


def test_until_hides_later_events(frame, run):
    last = frame.when[550]
    hidden, whole = run.predictor(until=last), run.predictor()

    pairs = (frame.buyer[:40], frame.item[-40:])
    assert_close(hidden.score(*pairs), whole.score(*pairs, last + pd.Timedelta("1min")))
    assert np.abs(hidden.score(*pairs) - whole.score(*pairs)).max() > 100 * ROUNDING
    for same in (last.to_datetime64(), last.tz_localize("UTC").tz_convert("Asia/Tokyo"), str(last)):
        assert_close(run.predictor(until=same).score(*pairs), hidden.score(*pairs))
    with pytest.raises(tgpipe.Error, match="has already seen"):
        run.predictor(until=frame.when[100])


def test_answers_are_the_command_s(frame, run):
    live = run.predictor()
    top = live.top(k=4, exclude_seen=True).to_pandas()
    wanted = pd.read_csv(io.StringIO(command("predict", run.path, "--top=4", "--exclude-seen")))
    pd.testing.assert_frame_equal(top, wanted, check_dtype=False, atol=ROUNDING)
    assert_close(live.score(top.source, top.destination), top.score)
    wanted = pd.read_csv(io.StringIO(command("embed", run.path, "--output=-", "--side=destination")))
    assert_close(live.embed(wanted.id, side="destination"), wanted.filter(regex="^z"))
    assert set(live.top(1, candidates=["item 2", "item 5"])["destination"].to_pylist()) == {
        "item 2",
        "item 5",
    }


def test_values_come_in_many_forms(frame, run):
    live, rows = run.predictor(), frame[-3:]
    wanted = live.score(rows)
    for form in (list, np.asarray, pl.from_pandas, lambda column: column.astype("category")):
        assert_close(live.score(*(form(rows[name]) for name in ("buyer", "item", "when"))), wanted)
    assert_close(live.score(*rows.iloc[0, :3]), wanted[:1])
    assert_close(live.score(rows.buyer, rows.item, rows.when.to_numpy().astype("datetime64[m]")), wanted)
    assert_close(live.score(7, rows.item), live.score([7, 7, 7], rows.item))
    assert live.score([], []).shape == (0,) and len(live.top([])) == 0 and live.embed([]).shape == (0, 8)


@pytest.mark.parametrize(
    "options", [{}, MODELS["pair"], MODELS["hybrid"], {"protocol": "plain", "keep_ties": True}], ids=str
)
def test_an_event_is_classified_by_its_own_features(frame, options):
    data = tgpipe.Dataset(frame[:500], **COLUMNS, label="fraud", progress=False)
    live = tgpipe.train(data, task="event", lr=0.02, **QUICK | options).predictor()
    new = frame[500:].drop(columns="fraud")
    own = []
    for piece in (rows for _, rows in new.groupby("when")):
        own += [*live.score(piece[piece.columns[::-1]])]
        live.add(piece)
    wanted = live.classify(since=new.when.min()).to_pandas().query("event >= 500").filter(regex="^p_")
    assert_close(own, wanted)
    assert_close(live.score(new[::-1])[::-1], wanted)
    with pytest.raises(tgpipe.Error, match="lack the 4 features that the events have"):
        live.score(new.buyer, new.item, new.when)
    typical = live.score(new.buyer, new.item, new.when, typical_features=True)
    assert np.abs(typical - wanted.values).max() > 100 * ROUNDING
    assert_close(live.score(new.assign(price=np.nan), missing="zero"), live.score(new.assign(price=0)))
    with pytest.raises(tgpipe.Error, match="no column 'shop'"):
        live.score(new.drop(columns="shop"))
    with pytest.raises(tgpipe.Error, match="line 2: column 4: the value is missing"):
        live.score(new.assign(price=np.nan))


def test_added_labels_keep_their_new_words(tmp_path, frame):
    worded = frame.assign(fraud=np.where(frame.fraud, "stolen", "fine"))
    data = tgpipe.Dataset(worded[:500], **COLUMNS, label="fraud", progress=False)
    live = tgpipe.train(data, task="event", **QUICK).predictor()
    added = ["refunded", "disputed", "refunded"]
    for i, word in enumerate(added):
        live.add(worded[500 + i : 501 + i].assign(fraud=word))
    live.label(pd.DataFrame({"event": [499], "fraud": ["disputed"]}))
    live.save(tmp_path / "saved")
    live = tgpipe.Predictor(tmp_path / "saved")
    live.add(worded[503:504].assign(fraud="lost"))
    live.save(tmp_path / "again")
    with h5py.File(tmp_path / "again" / "data.h5") as saved:
        words = saved["import/classes"].asstr()[:][saved["events/label"][499:].astype(int)]
    assert list(words) == ["disputed", *added, "lost"]


def test_a_stream_with_retention_survives_a_save(tmp_path, frame):
    data = tgpipe.Dataset(frame[:400], **COLUMNS, progress=False)
    run = tgpipe.stream(data, increment=30, retain=3000, **QUICK)
    steady, saved = run.predictor(), run.predictor()
    for piece in pieces(frame[400:], np.random.default_rng(0), 45):
        steady.add(piece)
        saved.add(piece)
        assert_close(saved.score(piece.buyer, piece.item), steady.score(piece.buyer, piece.item))
        saved.save(tmp_path / "saved", force=True)
        saved = tgpipe.Predictor(tmp_path / "saved")


def test_saving_spares_what_is_there(tmp_path, run):
    live = run.predictor()
    live.save(tmp_path / "saved")
    with pytest.raises(tgpipe.Error, match="add `force`"):
        live.save(tmp_path / "saved")
    with pytest.raises(tgpipe.Error, match="holds no saved predictor"):
        live.save(run, force=True)
    moved = shutil.move(tmp_path / "saved", tmp_path / "moved")
    assert command("predict", moved, "--top=2") == command("predict", run.path, "--top=2")


def test_a_renamed_folder_keeps_its_own_events(tmp_path, frame, run):
    live = run.predictor()
    live.save(tmp_path / "today")
    before = live.score(frame.buyer[:9], frame.item[-1:].item())
    (tmp_path / "today").rename(tmp_path / "yesterday")
    live.add(later(frame))
    live.save(tmp_path / "today")
    assert_close(
        tgpipe.Predictor(tmp_path / "yesterday").score(frame.buyer[:9], frame.item[-1:].item()), before
    )


def test_until_keeps_the_batches_of_the_whole_run(tmp_path, frame):
    run = tgpipe.train(tgpipe.Dataset(frame[:500], **COLUMNS, progress=False), **QUICK)
    whole, last = run.predictor(), frame.when[470]
    whole.add(frame[500:])
    run.predictor(until=last).save(tmp_path / "saved")
    for live in (run.predictor(until=last), tgpipe.Predictor(tmp_path / "saved")):
        live.add(frame[frame.when > last])
        assert_close(live.score(frame[450:]), whole.score(frame[450:]))


def test_an_id_that_its_type_would_change_stays_text(frame, run):
    live = run.predictor()
    live.add(later(frame, buyer="007"))
    assert {"7", "007"} <= set(live.top(k=1)["source"].to_pylist())


def later(frame, **changes):
    return frame[-2:].assign(when=frame.when.max() + pd.Timedelta("1h"), buyer=999).assign(**changes)


REFUSED = [
    (lambda live, frame: live.add(frame[:3]), "before"),
    (lambda live, frame: live.add(pd.concat([later(frame), frame[:1]])), "before"),
    (lambda live, frame: live.add(later(frame, price=[1, np.nan])), r"\(price\): the value is missing"),
    (lambda live, frame: live.add(later(frame, price=["1", "dear"])), "'dear' is not a number"),
    (lambda live, frame: live.add(later(frame, item=["new", None])), "the id is missing"),
    (lambda live, frame: live.add(later(frame, when="soon")), "soon"),
    (lambda live, frame: live.add(later(frame, when=pd.Timestamp("2200-01-01"))), "allow-jumps"),
    (lambda live, frame: live.add(later(frame).drop(columns="price")), "none is 'price'"),
    (lambda live, frame: live.add(later(frame), lat="drop"), "did you mean `late`"),
    (lambda live, frame: live.add(7), "must be a frame"),
    (lambda live, frame: live.score([1, 2], ["item 1"] * 3), "source has 2, destination has 3"),
    (lambda live, frame: live.score([1, None], "item 1"), "source: the value at position 1 is missing"),
    (lambda live, frame: live.score([1, np.nan], "item 1"), "source: the value at position 1 is missing"),
    (lambda live, frame: live.score(1, "item 1", [pd.NaT]), "time"),
    (lambda live, frame: live.score(1, "item 1", "soon"), "soon"),
    (lambda live, frame: live.score([1, "a"], "item 1"), "source"),
    (lambda live, frame: live.score([[1]], "item 1"), "Arrow format"),
    (lambda live, frame: live.score(object(), "item 1"), "source"),
    (lambda live, frame: live.score(np.ones((2, 2)), "item 1"), "source"),
    (lambda live, frame: live.score([1, 2]), "must be a frame"),
    (lambda live, frame: live.top(1, k=0), "at least 1"),
    (lambda live, frame: live.top(1, k=2.5), "whole number"),
    (lambda live, frame: live.top(1, candidates=[]), "no candidates"),
    (lambda live, frame: live.top(times=3), "needs nodes"),
    (lambda live, frame: live.embed(None), "missing"),
    (lambda live, frame: live.classify(), "no classes"),
    (lambda live, frame: live.save(None), "a text or a path"),
    (lambda live, frame: live.save("a\0b"), "null character"),
    (lambda live, frame: copy.copy(live), "save it"),
]


@pytest.mark.parametrize(("call", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_bad_calls_are_refused(frame, run, call, cause):
    with pytest.raises(tgpipe.Error, match=cause):
        call(run.predictor(), frame)


@pytest.mark.parametrize("seed", range(len(MODELS)))
def test_no_mix_of_calls_changes_a_score(tmp_path, seed):
    rng, frame = np.random.default_rng(seed), purchases(seed=seed)
    data = tgpipe.Dataset(frame[:300], **COLUMNS, progress=False)
    run = tgpipe.train(data, **QUICK | list(MODELS.values())[seed])
    whole, live, end = run.predictor(), run.predictor(), 300
    whole.add(frame[300:])
    while end < len(frame) - 30:
        action = rng.integers(5)
        if action == 0:
            live.add(frame[end : (end := end + rng.integers(0, 30))])
        elif action == 1:
            asked = frame[:end].sample(5, random_state=rng)
            assert_close(live.score(asked), whole.score(asked))
        elif action == 2:
            live.save(tmp_path / "saved", force=True)
            live = tgpipe.Predictor(tmp_path / "saved") if rng.random() < 0.5 else live
        elif action == 3:
            with pytest.raises(tgpipe.Error):
                REFUSED[rng.integers(len(REFUSED))][0](live, frame[:end])
        else:
            asked = (frame.buyer[:9], frame.item[:9], frame.when[end])
            assert_close(live.score(*asked), whole.score(*asked))


def test_an_id_on_both_sides_needs_its_side():
    rng = np.random.default_rng(0)
    events = {"user": rng.integers(0, 5, 99), "item": rng.integers(0, 5, 99), "time": range(99)}
    live = tgpipe.train(events, **QUICK).predictor()
    with pytest.raises(tgpipe.Error, match="side="):
        live.embed([1, 2])
    assert live.embed([1, 2], side="source").shape == (2, 8)


def test_a_closed_predictor_says_so(run):
    with run.predictor() as live:
        live.score(1, "item 1")
    for call in (lambda: live.score(1, "item 1"), live.top, lambda: live.add({}), lambda: live.save("x")):
        with pytest.raises(tgpipe.Error, match="closed"):
            call()
    live.close()
    with pytest.raises(tgpipe.Error, match="absent"):
        tgpipe.Predictor("absent")


def test_a_call_from_within_a_call_is_refused(run):
    live = run.predictor()
    handler = logging.Handler()
    handler.emit = lambda record: live.close()
    logging.getLogger("tgpipe").addHandler(handler)
    try:
        with pytest.raises(tgpipe.Error, match="within one of its own calls"):
            live.score("an unknown id", "item 1")
    finally:
        logging.getLogger("tgpipe").removeHandler(handler)
    assert np.isfinite(live.score(1, "item 1"))


def test_threads_take_turns(frame, run):
    live = run.predictor()
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(live.score, frame.buyer[:60], frame.item[:60]))
    assert_close(np.concatenate(scores), live.score(frame.buyer[:60], frame.item[:60]))


def test_memory_stays_flat_under_retain_even_without_queries():
    def events(first, count):
        ends = np.random.default_rng(first).integers(0, 500, (2, count))
        return {"src": ends[0], "dst": ends[1], "time": np.arange(first, first + count)}

    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    live = tgpipe.stream(events(0, 1000), model="pair", epochs=1, retain=5000, progress=False).predictor()
    sizes = []
    for first in range(1000, 700_000, 10_000):
        live.add(events(first, 10_000), allow_jumps=True)
        sizes.append(resident_bytes())
    assert max(sizes[55:]) - max(sizes[:30]) < 10 * 400_000  # the events alone take 24 bytes each
