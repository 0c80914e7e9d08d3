"""Timing decides nothing but an automatic staleness, and a run gives a true account of its pipeline."""

import json
from collections import defaultdict

import numpy as np
import pytest

import oracle
from harness import disturbed, refusal
from runs import STAGES, WAITS, assert_same, cpu_only, files_in, stored_partition, train, train_words
from streams import noise, write

DENSE, SPARSE = noise(), noise(nodes=3000)  # with a k_max of 0, and of more than auto ever takes


@pytest.mark.parametrize(("staleness", "ranks"), [(0, 3), (1, 2), (3, 3)])
def test_jitter_changes_nothing(tmp_path, staleness, ranks):
    stream = noise(700, 150)
    flags = {"staleness": staleness, "mitigate": 0.5, "cache": "lookahead", "batch_size": 20, "ranks": ranks}
    calm = train(tmp_path, stream, **flags)
    shaken = train(tmp_path, stream, **flags, wrapper=disturbed(jitter=f"0.001,{staleness}"))
    assert_same(shaken.outcome(), calm.outcome())
    for figure in ("loss", "val", "stage_bytes", "stale_share", "edge_hit_rate", "node_hit_rate"):
        assert shaken.summary["epochs"][-1][figure] == calm.summary["epochs"][-1][figure]


@pytest.mark.parametrize(
    "flags", [{}, {"ranks": 3, "mitigate": 0.5, "cache": "static", "chunks": 2, "keep_ties": True}], ids=str
)
def test_measuring_leaves_no_trace(tmp_path, flags):
    auto = train(tmp_path, SPARSE, staleness="auto", **flags)
    chosen, pipeline = auto.summary["staleness"], auto.summary["pipeline"]
    given = train(tmp_path, SPARSE, staleness=chosen, **flags)
    assert_same(auto.outcome(), given.outcome())
    assert auto.summary["settings"]["staleness"] == chosen
    assert (pipeline["auto"], given.summary["pipeline"]["auto"]) == (True, False)
    assert min(pipeline[f"measured_{stage}_seconds"] for stage in STAGES) > 0


@cpu_only
@pytest.mark.parametrize(
    ("stream", "most", "allowed", "bound"),
    [(SPARSE, None, (1, 2), None), (SPARSE, 0, (0,), "--max-staleness"), (DENSE, None, (0,), "k_max"),
     (DENSE, 1, (1,), None)],
)  # fmt: skip
def test_auto_on_a_slow_network(tmp_path, stream, most, allowed, bound):
    flags = {"max_steps": 4, "ranks": 2}
    slow = disturbed(delay="fetch memory=0.05,write memory=0.05")
    auto = train(tmp_path, stream, staleness="auto", max_staleness=most, **flags, wrapper=slow)
    assert auto.summary["staleness"] in allowed
    assert not bound or f"{bound} allows no more" in auto.summary["pipeline"]["reason"]
    assert_same(
        auto.outcome(), train(tmp_path, stream, staleness=auto.summary["staleness"], **flags).outcome()
    )


@pytest.mark.parametrize(
    ("nodes", "staleness", "ranks", "k_max"),
    [(40, 1, None, range(1)), (250, 2, 3, range(2, 15)), (250, "auto", 2, range(2, 15)), (9000, 3, 2, [20])],
)
def test_stale_share_and_k_max(tmp_path, nodes, staleness, ranks, k_max):
    stream = noise(nodes=nodes) | {"train_end": 420}
    run = train(tmp_path, stream, staleness=staleness, batch_size=20, negatives="stored", ranks=ranks)
    shares = oracle.stale_shares(stream, oracle.steps(stream, 0, run.ends[0], 20, keep_ties=True))
    assert run.summary["pipeline"]["k_max"] == np.flatnonzero(shares <= 0.5)[-1]
    assert run.summary["pipeline"]["k_max"] in k_max
    wanted = shares[run.summary["staleness"]]
    assert [epoch["stale_share"] for epoch in run.summary["epochs"]] == pytest.approx([wanted] * 2, abs=1e-12)


def test_bytes_exchanged(tmp_path):
    """A rank takes 20 events of each step. Features cost a key of 16 bytes out, and their row back."""
    stream = noise(nodes=200) | {"train_end": 420}
    data = write(tmp_path / "a.h5", stream)
    table, owners = stored_partition(data, 3, "roundrobin")
    run = train(
        tmp_path, data, partition=table, cache="none", batch_size=60, negatives="stored", ties="cut", ranks=3
    )

    reads = writes = featured = 0
    for turn, events in enumerate(oracle.steps(stream, 0, 420, 20)):
        far = owners != turn % 3
        reads += far[list(oracle.nodes_read(stream, events))].sum()
        writes += far[list(oracle.nodes_written(stream, events))].sum()
        last = {node: event for event in events for node in oracle.endpoints(stream, event)}
        asked = [(node, stream["events/time"][e]) for e in events for node in oracle.roots(stream, e)]
        sampled = {event for pair in asked for event in oracle.neighbours(stream, *pair)[0]}
        featured += far[stream["events/src"][list(sampled | set(last.values()))]].sum()

    memory_row = 96  # 19 floats of mail and a time, padded
    trained = sum(values.size for name, values in run.weights.items() if ".time." not in name)
    for epoch in run.summary["epochs"]:
        sent = epoch["stage_bytes"]
        assert (list(sent), epoch["bytes_exchanged"]) == (STAGES, sum(sent.values()))
        assert (sent["fetch_memory"], sent["write_memory"]) == (reads * memory_row, writes * memory_row)
        assert sent["fetch_features"] == featured * (16 + 3 * 4) + reads * (16 + 2 * 4)
        assert sent["sample"] > (reads + writes) * 16
        assert 1 < sent["train"] / (7 * 3 * 4 * trained) < 1.25  # weights are padded too
    assert train(tmp_path, data).summary["epochs"][0]["bytes_exchanged"] == 0


def paired_spans(events):
    """Each rank's spans as (name, step, beginning, end): its thread's, and those in flight."""
    threads, flights, begun = defaultdict(list), defaultdict(list), {}
    for event in events:
        in_flight = event["ph"] in "be"
        key = (
            (event["pid"], event["cat"], event["id2"]["local"]) if in_flight else (event["pid"], event["tid"])
        )
        if event["ph"] in "Bb":
            assert key not in begun
            begun[key] = event
            continue
        first = begun.pop(key)
        assert (first["ph"] + event["ph"], first["name"]) == ("be" if in_flight else "BE", event["name"])
        assert 0 <= first["ts"] <= event["ts"]
        span = event["name"], event["args"]["step"], first["ts"], event["ts"]
        (flights if in_flight else threads)[event["pid"]].append(span)
    assert not begun
    return threads, flights


def test_the_trace(tmp_path):
    """The steps are large, since a thread's very short spans are merged into the ones before them."""
    stream, path = noise(6000, 3000, edge_dim=64) | {"train_end": 6000}, tmp_path / "run" / "trace.json"
    flags = {"batch_size": 1500, "dim": 64, "epochs": 1, "staleness": 1, "ranks": 3}
    run = train(tmp_path, stream, tmp_path / "run", trace=path, **flags)
    assert_same(run.outcome(), train(tmp_path, stream, **flags).outcome())

    events = json.loads(path.read_text())["traceEvents"]
    ranks = {event["pid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    assert list(ranks.values()) == ["rank 0", "rank 1", "rank 2"]
    threads, flights = paired_spans(event for event in events if event["ph"] != "M")
    for rank in ranks:
        names, _, beginnings, ends = zip(*threads[rank], strict=True)
        assert set(STAGES) <= set(names) <= set(STAGES + WAITS)
        assert all(np.less_equal(ends[:-1], beginnings[1:]))
        transfers = ["fetch_features", "fetch_features", "fetch_memory", "write_memory"]
        wanted = [(name, step) for name in transfers for step in (1, 2, 3, 4)]
        assert sorted(span[:2] for span in flights[rank]) == sorted(wanted)


@pytest.mark.parametrize(("staleness", "ranks"), [(0, 2), (3, 3)])
def test_a_loss_that_turns_nan_with_many_steps_planned(tmp_path, staleness, ranks):
    data, folder = write(tmp_path / "a.h5", DENSE), tmp_path / "run"
    flags = {
        "optimizer": "sgd",
        "lr": 1e30,
        "batch_size": 6,
        "ties": "cut",
        "mitigate": 0.5,
        "cache": "lookahead",
    }
    words = train_words(data, folder, **flags, staleness=staleness, timeout=60)
    message = refusal(*words, ranks=ranks, wrapper=disturbed(jitter="0.001,1"), status=1)
    assert "the loss became NaN or infinite at step 2, which begins with event 6" in message
    assert files_in(folder) == ["results.h5", "summary.json"]
