"""When a question is asked by default, and how a file without a header is read."""

import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import train
from streams import noise
from using import RUNNING, column, lines, pair_scores, table, use

START, DAY = 1_700_000_000, 86400
STREAM = noise(edge_dim=0, node_dim=0)
ENDS = [STREAM[f"events/{name}"] for name in ("src", "dst")]
RATINGS = 1 + np.arange(600) % 5


def trained_on(tmp_path, order, times, header=False):
    columns = {"src": ENDS[0], "dst": ENDS[1], "feature": RATINGS, "time": times}
    text = lines([order] * header + list(zip(*(columns[name] for name in order), strict=True)))
    tgpipe("import", "-", "--columns", ",".join(order), "-o", tmp_path / "a.h5", input=text)
    return train(tmp_path, tmp_path / "a.h5", epochs=1)


def refused(run, rows, *words):
    return refusal("predict", run.folder, "--pairs", "-", *words, *RUNNING, input=lines(rows))


@pytest.mark.parametrize(
    ("times", "tick"),
    [
        (START + DAY * (np.arange(600) // 20), DAY),
        (START + DAY * (np.arange(600) // 20) + (np.arange(600) == 299), DAY),
        (10**9 * (START + 60 * np.arange(600)), 60 * 10**9),
        (np.arange(600) // 7 / 4, 0.25),
    ],
)
def test_the_default_time_is_the_next_tick(tmp_path, times, tick):
    run = train(tmp_path, STREAM | {"events/time": times}, epochs=1)
    (row,) = table(use("predict", run, "--pairs", "-", input="1,2\n").stdout)
    assert type(tick)(row["time"]) == times[-1] + tick
    top = [
        use("predict", run, "--top", 3, *at).stdout for at in ([], ["--at", row["time"]], ["--at", times[-1]])
    ]
    assert top[0] == top[1] != top[2]


@pytest.mark.parametrize("order", ["src dst feature time", "time src dst", "feature time dst src"])
def test_questions_are_read_in_the_training_file_s_form(tmp_path, order):
    run = trained_on(tmp_path, order.split(), START + np.arange(600))
    asked = [{"src": u, "dst": u + 1, "feature": 4, "time": START + 500 + u} for u in range(5)]
    usual = [(row["src"], row["dst"], row["time"]) for row in asked]
    wanted = pair_scores(run, [("source", "destination", "time"), *usual])
    assert pair_scores(run, usual).tolist() == wanted.tolist()
    answers = table(
        use(
            "predict", run, "--pairs", "-", input=lines([[r[c] for c in order.split()] for r in asked])
        ).stdout
    )
    assert column(answers, "score").tolist() == wanted.tolist()
    assert [(int(r["source"]), int(r["destination"]), int(r["time"])) for r in answers] == usual


def test_an_order_that_could_be_either_is_refused(tmp_path):
    run = trained_on(tmp_path, ["dst", "src", "time"], START + np.arange(600))
    assert "add a header" in refused(run, [(1, 2, START + 500)])
    assert len(pair_scores(run, [(1, 2)])) == 1


@pytest.mark.parametrize("first", [START, 100, 0])
def test_a_third_column_that_is_no_time_is_refused(tmp_path, first):
    run = trained_on(tmp_path, ["src", "dst", "feature", "time"], first + 10 * np.arange(600))
    assert "time" in refused(run, [(1, 2, 5), (2, 3, 1)])
    assert len(pair_scores(run, [(1, 2, first + 5000)])) == 1


@pytest.mark.parametrize("first", [START, 1000 * START, 0])
def test_times_in_another_unit_are_refused(tmp_path, first):
    run = train(tmp_path, STREAM | {"events/time": first + 1000 * np.arange(600)}, epochs=1)
    time = first + 550_000
    rows = [("source", "destination", "time"), (1, 2, time)]
    assert "line 3: the time" in refused(run, [*rows, (1, 2, time * 1000)])
    assert "implausibly far after the events" in refused(run, [(1, 2)], "--at", time * 1000)
    if first:
        assert "implausibly far before the events" in refused(run, [*rows, (1, 2, time // 1000)])
    assert len(pair_scores(run, [*rows, (1, 2, time + 3_000_000)])) == 2


def test_labels_are_not_taken_for_times_that_begin_at_zero(tmp_path):
    run = trained_on(tmp_path, ["src", "dst", "time", "feature"], 100 * np.arange(600))
    rows = [(1, 2, 1), (3, 4, 0), (5, 6, 1)]
    assert "column 3 doesn't look like times" in refused(run, rows)
    assert len(pair_scores(run, [("source", "destination", "time"), *rows])) == 3
