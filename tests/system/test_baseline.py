"""Each run shows a rule without training on its own questions, and says so when it doesn't beat that."""

import h5py
import numpy as np
import pytest

from harness import tgpipe
from runs import auc, average_precision, train
from streaming import STREAM as INCREMENTAL
from streaming import stream
from streams import noise
from using import Verdict, ranks_of

STREAM = noise()
LOST = "does not beat the baseline"


def recency(data, train_end, events, candidates):
    source, destination, time = (data[f"events/{name}"] for name in ("src", "dst", "time"))
    pace = (time[train_end - 1] - time[0]) / train_end

    def log_age(involved, now):
        earlier = time[involved & (time < now)]
        return np.log((now - earlier[-1]) / pace if len(earlier) else 1000 * ((now - time[0]) / pace + 1))

    def score(u, v, now):
        pair = (source == u) & (destination == v) | (source == v) & (destination == u)
        return -log_age(pair, now) - log_age((source == v) | (destination == v), now)

    return np.float32([score(source[e], v, time[e]) for e, v in zip(events, candidates, strict=True)])


def recency_figures(data, train_end, events):
    scores = [
        recency(data, train_end, events, data[f"events/{name}"][events]) for name in ("dst", "negative")
    ]
    return {"ap": average_precision(*scores), "auc": auc(*scores)}


def figures_of(baseline):
    return {name: baseline[name] for name in ("ap", "auc")}


@pytest.mark.parametrize(("model", "ranks"), [("tgn", None), ("pair", 3), ("edgebank", None)])
def test_links_have_recency(tmp_path, model, ranks):
    run = train(tmp_path, STREAM, negatives="stored", model=model, ranks=ranks)
    baseline = run.summary["baseline"]
    assert figures_of(baseline) == pytest.approx(
        recency_figures(STREAM, run.ends[0], range(run.ends[1], 600))
    )
    assert (baseline["name"], baseline["split"]) == ("recency", "test")
    assert baseline["beaten"] == (run.summary["test"]["ap"] > baseline["ap"]) == (LOST not in run.stdout)
    assert Verdict(run).json["baseline"] == baseline


def test_ranking_has_it_on_the_same_candidates(tmp_path):
    run = train(tmp_path, STREAM, negatives="all", epochs=1, ranks=2)
    events = range(run.ends[1], 600)
    negative = [
        recency(STREAM, run.ends[0], events, [v] * len(events)) for v in np.unique(STREAM["events/dst"])
    ]
    scores = {
        "positive": recency(STREAM, run.ends[0], events, STREAM["events/dst"][events]),
        "negative": np.where(np.isnan(run.scores["negative"]), np.nan, np.transpose(negative)),
    }
    assert run.summary["baseline"]["mrr"] == pytest.approx(np.mean(1 / ranks_of(scores)))


def test_without_a_test_it_is_of_validation(tmp_path):
    run = train(tmp_path, STREAM, negatives="stored", split="0.8,1")
    wanted = recency_figures(STREAM, run.ends[0], range(run.ends[0], 600))
    assert figures_of(run.summary["baseline"]) == pytest.approx(wanted)
    assert run.summary["baseline"]["split"] == "validation"


def test_a_model_that_loses_says_so_everywhere(tmp_path):
    tgpipe("generate", "-o", tmp_path / "a.h5", "--events", 6000, "--nodes", 300)
    for flags, lost in (({"lr": 0}, True), ({"model": "pair", "dim": 32}, False)):
        run = train(tmp_path, tmp_path / "a.h5", **flags)
        views = [run.stdout, (run.folder / "report.html").read_text()]
        views += [tgpipe(command, run.folder).stdout for command in ("inspect", "eval")]
        for view in views:
            assert f"{run.summary['baseline']['ap']:.4f}" in view
            assert (LOST in view) == lost
        with h5py.File(run.folder / "results.h5") as file:
            assert file["baseline"].attrs["beaten"] != lost


def test_a_stream_has_it_for_each_increment(tmp_path):
    run = stream(tmp_path, INCREMENTAL, negatives="stored", ranks=2)
    wanted = [recency_figures(INCREMENTAL, 100, range(*ends))["ap"] for ends in run.ranges()]
    assert [item["baseline_ap"] for item in run.increments] == pytest.approx(wanted)
    assert run.summary["baseline"]["ap"] == pytest.approx(np.mean(wanted))
    assert "baseline recency" in run.stdout


@pytest.mark.parametrize("sign", [1, -1])
def test_two_classes_have_the_degree_in_the_direction_that_validation_shows(tmp_path, sign):
    source, destination, time = (STREAM[f"events/{name}"] for name in ("src", "dst", "time"))
    degree = np.array(
        [np.sum(((source == u) | (destination == u)) & (time < t)) for u, t in zip(source, time, strict=True)]
    )
    label = sign * (source - 10 + 5 * np.random.default_rng(0).standard_normal(600)) < 0
    run = train(tmp_path, STREAM | {"events/label": label.astype(float)}, task="node", ranks=2)
    score, truth = sign * degree[run.ends[1] :], label[run.ends[1] :]
    assert run.summary["baseline"]["auc"] == pytest.approx(auc(score[truth], score[~truth]))
    assert run.summary["baseline"]["auc"] > 0.7
    assert Verdict(run).json["baseline"] == run.summary["baseline"]


def test_more_classes_have_the_commonest(tmp_path):
    label = np.random.default_rng(0).choice(3, 600, p=[0.2, 0.5, 0.3])
    run = train(tmp_path, STREAM | {"events/label": label}, task="node")
    share = np.mean(label[run.ends[1] :] == 1)
    assert run.summary["baseline"]["accuracy"] == pytest.approx(share)
    assert run.summary["baseline"]["macro_f1"] == pytest.approx(2 * share / (1 + share) / 3)
