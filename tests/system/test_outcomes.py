"""The history of labels, outcomes and features: what it holds, when it may be read, and what it explains."""

import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import DEVICE, ROUNDING, SGD, train
from streaming import stream
from using import column, lines, table, use

EVENTS, DELAY = 3000, 20
HEADER = ["payer", "shop", "when", "amount", "noise", "stars", "fraud"]
COLUMNS = "src,dst,time,feature,feature,outcome,label"
FLAGS = {"model": None, "task": "event", "outcome_delay": DELAY, "dim": 32, "batch_size": None, "epochs": 6}


def payments(events=EVENTS):
    """Fraud is a high amount, or one of a few shops in some of their months. Times have ties."""
    rng = np.random.default_rng(0)
    payer, shop, time = rng.integers(0, 60, events), rng.integers(60, 90, events), np.arange(events) // 3
    amount, noise = rng.lognormal(3, 0.5, events).round(2), rng.normal(size=events).round(2)
    fraud = (amount > 45) | ((shop + 7 * (time // 250)) % 10 == 0)
    return [
        list(row)
        for row in zip(payer, shop, time, amount, noise, rng.integers(1, 6, events), fraud * 1, strict=True)
    ]


def imported(path, rows):
    tgpipe("import", "-", "-o", path, "--columns", COLUMNS, input=lines([HEADER, *rows]))
    return path


def changed(rows, first, end):
    """With other labels and outcomes for those events."""
    return [[*row[:5], 6 - row[5], 1 - row[6]] if first <= i < end else row for i, row in enumerate(rows)]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return imported(tmp_path_factory.mktemp("payments") / "data.h5", payments())


@pytest.fixture(scope="module")
def run(data):
    return train(data.parent, data, **FLAGS)


def probabilities(run, *words, **launch):
    return column(table(use("predict", run, *words, **launch).stdout), "p_1")


def test_earlier_labels_find_the_shops_and_are_read_only_with_the_delay(run, data):
    assert run.summary["test"]["ap"] > 0.8
    blind = train(data.parent, data, **FLAGS | {"outcome_delay": None})
    assert blind.summary["test"]["ap"] < 0.6


def test_the_features_are_those_of_the_known_events(data):
    rows = np.array(payments())
    found = table(
        tgpipe("features", data, "--outcome-delay", DELAY, "--since", 950, "--device", DEVICE).stdout
    )
    assert len(found) == 150
    for got in found:
        payer, shop, time, *_, fraud = rows[int(got["event"])]
        labels = rows[(rows[:, 1] == shop) & (time - rows[:, 2] > DELAY), 6][-64:]
        together = (rows[:, 0] == payer) & (rows[:, 1] == shop)
        wanted = {
            "label": fraud,
            "shop.as_destination.fraud.latest": labels[-1],
            "shop.as_destination.fraud.mean": labels.mean(),
            "shop.as_destination.fraud.deviation": labels.std(),
            "shop.as_destination.fraud.most": labels.max(),
            "shop.as_destination.fraud.short_mean": np.average(
                labels[::-1], weights=0.6 ** np.arange(len(labels))
            ),
            "shop.as_source.fraud.count": 0,
            "payer.as_source.count": np.log1p(np.sum((rows[:, 0] == payer) & (rows[:, 2] < time))) / 2,
            "payer-shop.as_source.amount.count": np.log1p(np.sum(together & (rows[:, 2] < time))) / 2,
            "payer-shop.as_source.stars.count": np.log1p(np.sum(together & (time - rows[:, 2] > DELAY))) / 2,
        }
        assert {name: float(got[name]) for name in wanted} == pytest.approx(wanted, abs=1e-4)


def test_an_unscaled_run_has_the_features_of_its_data_set_on_any_ranks(tmp_path, data):
    run = train(tmp_path, data, **FLAGS, feature_scaling="none", time_unit=1, max_steps=1)
    asked = lines([HEADER[:5], [3, 70, 900, 50, 0]])
    words = ("--pairs", "-", "--device", DEVICE)
    of_run = tgpipe("features", run.folder / "last.h5", *words, input=asked, ranks=2).stdout
    assert of_run == tgpipe("features", data, "--outcome-delay", DELAY, *words, input=asked).stdout
    assert "a run has its own" in refusal("features", run.folder, "--outcome-delay", 1)
    assert "is for a run" in refusal("features", data, "--until", 50)


def test_later_events_change_no_feature(tmp_path):
    rows = payments(300)
    later = [[*row[:2], 1000 * row[2], 9 * row[3], *row[4:]] for row in payments(900)[300:]]
    short, long = (
        tgpipe("features", imported(tmp_path / f"{len(these)}.h5", these), "--outcome-delay", DELAY).stdout
        for these in (rows, rows + later)
    )
    assert len(table(short)) == 300
    assert long.startswith(short)


def test_numbers_are_summarized_before_the_columns_of_a_category(tmp_path):
    rows = [[*row[:3], f"land{i % 12}", row[3], row[6]] for i, row in enumerate(payments(300))]
    header, columns = [*HEADER[:3], "land", "amount", "fraud"], "src,dst,time,category,feature,label"
    tgpipe("import", "-", "-o", tmp_path / "data.h5", "--columns", columns, input=lines([header, *rows]))
    last = table(tgpipe("features", tmp_path / "data.h5", "--device", DEVICE).stdout)[-1]
    amounts = [row[4] for row in rows[:297] if row[0] == rows[-1][0]]
    assert float(last["payer.as_source.amount.mean"]) == pytest.approx(np.mean(amounts), rel=1e-5)
    unusual = 0.25 * (rows[-1][4] - np.mean(amounts)) / (np.mean(amounts) + 0.1 * np.std(amounts))
    assert float(last["payer.unusual.amount"]) == pytest.approx(unusual, rel=1e-3)


@pytest.mark.parametrize(("task", "ranks"), [("event", None), ("value", 2)])
def test_of_many_numbers_those_that_tell_the_label_are_summarized(tmp_path, task, ranks):
    """A range of the last column tells it. So would `x10`, from labels that aren't known in time."""
    rng = np.random.default_rng(0)
    noise, size = rng.normal(size=(EVENTS, 11)).round(2), rng.uniform(0, 10, EVENTS).round(2)
    fraud = (abs(size - 5) < 1) & (rng.random(EVENTS) < 0.7)
    fraud[1200:] = noise[1200:, 10] > 0
    rows = [[*row[:3], *x, s, y * 1] for row, x, s, y in zip(payments(), noise, size, fraud, strict=True)]
    header = [*HEADER[:3], *(f"x{j}" for j in range(11)), "size>=0", "fraud"]
    data, columns = tmp_path / "data.h5", "src,dst,time,feature:12,label"
    tgpipe("import", "-", "-o", data, "--columns", columns, input=lines([header, *rows]))
    run = train(tmp_path, data, **FLAGS | {"task": task, "outcome_delay": 450, "epochs": 1, "ranks": ranks})
    assert "8 of the 12 edge features: size>=0, x0, x1, x2, x3, x4, x5, x6\n" in run.stderr
    assert (
        "part:earlier size>=0 of payer" in table(use("predict", run, "--since", 999, "--explain").stdout)[0]
    )
    of_data = table(tgpipe("features", data, "--since", 999, "--device", DEVICE).stdout)[0]
    assert "payer.unusual.x7" in of_data and "payer.unusual.size>=0" not in of_data


@pytest.mark.parametrize("delay", [0, DELAY])
def test_what_is_not_yet_known_moves_no_score(tmp_path, delay):
    """The changed events are one tie in the test split. So the first score to move is just past the delay."""
    first, rows = 2700, payments()
    runs = [
        train(
            tmp_path, imported(tmp_path / f"{n}.h5", these), **FLAGS | {"outcome_delay": delay, "epochs": 1}
        )
        for n, these in enumerate([rows, changed(rows, first, first + 3)])
    ]
    moved = np.flatnonzero(probabilities(runs[0]) != probabilities(runs[1]))
    assert first + 3 * (delay + 1) <= moved[0] < first + 3 * (delay + 15)


@pytest.mark.parametrize(("model", "task"), [(None, "event"), (None, "value"), ("tgn", "event")])
@pytest.mark.parametrize("split", ["time:699,849", "time:844,849"], ids=["validation", "training"])
def test_a_label_that_is_not_known_when_the_test_begins_moves_no_weight(tmp_path, model, task, split):
    """The changed events are at times 840 to 849, and the test begins at 850. They reach a network's
    scores through its calibration alone, once a stage of that has them."""
    rows, flags = payments(), FLAGS | {"model": model, "task": task, "split": split, "epochs": 2}
    answers = [
        table(
            use(
                "predict", train(tmp_path, imported(tmp_path / f"{n}.h5", these), **flags), "--since", 850
            ).stdout
        )
        for n, these in enumerate([rows, changed(rows, 2520, 2550)])
    ]
    moved = [int(a["time"]) for a, b in zip(*answers, strict=True) if a != b]
    assert moved[0] in range(841 + DELAY, (850 if model else 845) + DELAY)


@pytest.mark.parametrize("ranks", [None, 3])
def test_calibration_takes_in_labels_as_they_become_known(tmp_path, ranks):
    """No label of validation, at times 840 to 849, is known before 861. All are fraud in the second run."""
    rows, flags = payments(), FLAGS | {"split": "time:839,849", "epochs": 2, "ranks": ranks}
    frauds = [[*row[:6], 1] if 840 <= row[2] < 850 else row for row in rows]
    usual, other = (
        train(tmp_path, imported(tmp_path / f"{n}.h5", these), **flags)
        for n, these in enumerate([rows, frauds])
    )
    assert usual.summary["best_epoch"] == 2 and usual.summary["epochs"][0]["val"]["ap"] > 0
    logits, known = other.scores["logits"], 3 * (861 - 850)
    np.testing.assert_array_equal(logits[:known], usual.scores["logits"][:known])
    asked = table(use("predict", other, "--since", 850, "--explain").stdout)
    np.testing.assert_allclose(column(asked, "logit"), logits[:, 1] - logits[:, 0], atol=1e-4)
    assert_parts_add_up(asked, "logit")
    assert column(asked, "p_1")[:known].mean() < 0.4 and column(asked, "p_1")[3 * DELAY :].mean() > 0.9


def test_a_stream_that_tunes_nothing_keeps_the_stages_of_its_calibration(tmp_path):
    data = imported(tmp_path / "data.h5", [[*r[:6], 1] if 840 <= r[2] < 850 else r for r in payments()])
    flags = FLAGS | {"split": "time:839,849", "epochs": 1}
    trained, streamed = train(tmp_path, data, **flags), stream(tmp_path, data, **flags, tune_epochs=0)
    wanted = probabilities(trained, "--since", 850)
    assert wanted[3 * DELAY :].mean() > 0.9
    np.testing.assert_allclose(probabilities(streamed, "--since", 850), wanted, atol=ROUNDING)


@pytest.mark.parametrize("model", [None, "gat"])
@pytest.mark.parametrize("first", [2700, 2547], ids=["an increment", "the first share"])
def test_a_stream_learns_from_a_label_only_once_it_is_known(tmp_path, model, first):
    rows, found, flags = payments(), [], FLAGS | {"model": model, "epochs": 1, "increment": 15}
    for n, these in enumerate([rows, changed(rows, first, first + 3)]):
        run = stream(tmp_path, imported(tmp_path / f"{n}.h5", these), **flags)
        found.append(np.concatenate([scores["logits"] for scores in run.scores]))
    moved = EVENTS - len(found[0]) + np.flatnonzero((found[0] != found[1]).any(axis=1))
    assert first + 3 * (DELAY + 1) <= moved[0] < first + 3 * (DELAY + 15)


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_late_label_counts_live_as_it_does_in_the_file(tmp_path, run, ranks):
    event, asked = [1, 61, 1001, 20, 0, 3], [2, 61, 1030, 20, 0, "", ""]

    def last_score(*rows):
        return probabilities(
            run, "--follow", "--label-prefix", "!", input=lines([HEADER, *rows, asked]), ranks=ranks
        )[-1]

    at_once, never = last_score([*event, 1]), last_score([*event, ""])
    assert at_once > never
    assert last_score([*event, ""], ["!1", *event[1:], 1]) == at_once


def test_a_run_keeps_its_classes_when_a_late_label_brings_another(tmp_path):
    data = imported(tmp_path / "data.h5", payments(300))
    run = train(tmp_path, data, **FLAGS | {"epochs": 1})
    appended = tgpipe("append", data, "--labels", "-", input="event,label\n4,1\n5,-1\n")
    assert "1 label is of no class so far, such as 0 or 1; the first is -1, of event 5" in appended.stderr
    assert list(table(use("predict", run, "--since", 99).stdout)[0])[-2:] == ["p_0", "p_1"]


@pytest.mark.parametrize("words", [("ok", "fraud"), ("ok", "fraud", "refund")], ids=len)
def test_a_label_of_no_class_is_missing_from_the_history(tmp_path, words):
    rows = [[*row[:6], words[(row[6] + (i % 7 == 0)) % len(words)]] for i, row in enumerate(payments(600))]
    data = imported(tmp_path / "data.h5", rows[:450])
    run = train(tmp_path, data, **FLAGS | {"epochs": 1})
    pending, empty, known = (
        use("predict", run, "--follow", input=lines([HEADER, *([*row[:6], label] for row in rows[450:])]))
        for label in ("pending", "", "fraud")
    )
    assert pending.stdout == empty.stdout != known.stdout
    assert pending.stderr.count("'pending'") == pending.stderr.count("never predicted") == 1
    numbered = tgpipe("append", data, "-", input=lines([HEADER, [*rows[450][:6], 0], [*rows[451][:6], 1]]))
    assert "2 new classes, first '0'" in numbered.stderr


def test_one_rank_and_three_agree(tmp_path, data):
    flags = FLAGS | SGD | {"epochs": 1}
    one, three = (probabilities(train(tmp_path, data, **flags, ranks=n), "--since", 900) for n in (None, 3))
    np.testing.assert_allclose(three, one, atol=ROUNDING)


def test_a_delay_that_can_not_work_is_refused(tmp_path, data):
    words = (data, "-o", tmp_path / "run", "--task", "event")
    assert "--outcome-delay" in refusal("train", *words, "--outcome-delay=-1")
    assert "no label is known in time" in refusal("train", *words, "--outcome-delay", 5000)
    assert "--retain must be longer" in refusal("stream", *words, "--outcome-delay", 50, "--retain", 50)
    assert "the memory has moved past" in refusal("stream", *words, "--outcome-delay", 50, "--model", "tgn")
    assert not (tmp_path / "run").exists()


def test_a_network_may_start_from_links_without_a_delay_but_not_from_labels(tmp_path, data):
    link = train(tmp_path, data, max_steps=1)
    flags = {"task": "event", "outcome_delay": DELAY, "epochs": 1, "init": link.folder / "last.h5"}
    for run in train(tmp_path, data, **flags), stream(tmp_path, data, **flags, tune_epochs=0):
        assert run.summary["settings"]["outcome_delay"] == DELAY
        assert "--outcome-delay" not in run.stderr
    informed = train(tmp_path, data, task="event", max_steps=1)
    assert (
        "this run has --outcome-delay"
        in train(tmp_path, data, **flags | {"init": informed.folder / "last.h5"}).stderr
    )


def test_a_run_that_starts_from_another_keeps_its_delay(tmp_path, run, data):
    flags = FLAGS | {"outcome_delay": None, "max_steps": 1}
    again = train(tmp_path, data, **flags, init=run.folder / "best.h5")
    assert again.summary["settings"]["outcome_delay"] == DELAY
    words = ("stream", data, "-o", tmp_path / "stream", "--task", "event", "--dim", 32, "--init", run.folder)
    assert "--retain must be longer" in refusal(*words, "--retain", DELAY)


def assert_parts_add_up(rows, score):
    parts = sum(column(rows, name) for name in rows[0] if name.startswith("part:"))
    assert np.ptp(parts) > 0.01
    np.testing.assert_allclose(column(rows, "base") + parts, column(rows, score), atol=1e-4)


def test_an_explanation_adds_up_and_names_the_planted_rules(run):
    found = table(use("predict", run, "--since", 900, "--explain").stdout)
    assert_parts_add_up(found, "logit")
    np.testing.assert_allclose(1 / (1 + np.exp(-column(found, "logit"))), column(found, "p_1"), atol=1e-6)
    _, shop, _, amount, *_ = np.array(payments())[2700:].T
    reasons, bad_shop = np.array([row["reason"] for row in found]), (shop + 21) % 10 == 0
    assert np.mean(reasons[(amount > 50) & ~bad_shop] == "amount") > 0.9
    assert np.mean(reasons[(amount < 35) & bad_shop] == "earlier fraud of shop") > 0.9


@pytest.mark.parametrize(("task", "score"), [("link", "score"), ("value", "value"), ("node", "logit")])
def test_other_tasks_are_explained_too(tmp_path, task, score):
    run = train(
        tmp_path, imported(tmp_path / "data.h5", payments(600)), **FLAGS | {"task": task, "epochs": 1}
    )
    asked = lines([HEADER[:5], *(row[:5] for row in payments(600)[500:])])
    assert_parts_add_up(table(use("predict", run, "--pairs", "-", "--explain", input=asked).stdout), score)
    assert len(table(use("embed", run, "-o", "-").stdout)) > 50


def test_a_network_s_scores_are_not_explained(tmp_path, data):
    run = train(tmp_path, data, task="event", max_steps=1)
    assert "--model hybrid" in refusal("predict", run.folder, "--explain")
    assert "give its data set" in refusal("features", run.folder)


def test_an_odd_event_is_the_most_surprising(tmp_path):
    """Each node always goes to the next, but once."""
    source = np.arange(800) % 20
    destination = (source + np.where(np.arange(800) == 750, 9, 1)) % 20
    run = train(
        tmp_path, {"events/src": source, "events/dst": destination, "events/time": np.arange(800)}, model=None
    )
    found = table(use("predict", run, "--surprise").stdout)
    assert found[0]["event"] == "560"
    assert found[np.argmax(column(found, "surprise"))]["event"] == "750"
