"""`tgpipe inspect` on a run and on each of its files."""

import json
import shlex

import pytest

from harness import refusal, started, tgpipe, wait_until
from runs import DEVICE, Run, assert_same, stored_partition, train, train_words
from streams import noise, write
from using import use


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    flags = {
        "seed": 2**62 + 1,
        "window": 77.5,
        "staleness": 1,
        "mitigate": 0.5,
        "chunks": 2,
        "keep_ties": True,
    }
    return train(tmp_path_factory.mktemp("run"), noise(), **flags, epochs=3)


def inspect(path):
    return json.loads(tgpipe("inspect", path, "--json").stdout)


def assert_json_is_the_summary(run):
    assert inspect(run.folder) == inspect(run.folder / "summary.json") == run.summary
    given = {name: value for name, value in run.summary["settings"].items() if value is not None}
    found, wanted = inspect(run.folder / "results.h5"), run.summary | {"settings": given}
    assert json.dumps(found, sort_keys=True) == json.dumps(wanted, sort_keys=True)  # True is not 1


def test_a_run_as_json(run):
    assert_json_is_the_summary(run)


@pytest.mark.parametrize("steps", [3, 12, 18])
def test_the_pipeline_of_the_latest_pass(tmp_path, steps):
    run = train(tmp_path, noise(node_dim=0), staleness=1, max_steps=steps, ranks=2)
    assert_json_is_the_summary(run)
    assert ("unfinished_epoch" in run.summary) == (steps != 18)
    latest = run.summary.get("unfinished_epoch") or run.summary["epochs"][-1]
    text = tgpipe("inspect", run.folder).stdout
    assert f"k_max {run.summary['pipeline']['k_max']}, {latest['stale_share']:.1%} of reads stale" in text
    assert run.summary["pipeline"]["reason"] in text
    assert f"lookahead, hit {latest['edge_hit_rate']:.1%} of edge features\n" in text
    assert "--keep-ties" not in text
    rows = {line.split()[0]: line.split()[1:] for line in text.splitlines() if line}
    assert rows["partition"] == ["hash"]
    for stage, seconds in latest["stage_seconds"].items():
        assert rows[stage][0] == f"{1e3 * seconds / latest['steps']:.2f}"
    assert rows["train"][1:] == [f"{latest['stage_bytes']['train'] / latest['steps'] / 1024:.1f}", "KiB"]


@pytest.mark.parametrize("name", ["", "results.h5"])
def test_a_run_as_text(run, name):
    lines = tgpipe("inspect", run.folder / name, ranks=2).stdout.splitlines()
    assert lines[0].split() == ["state", "finished"]
    assert f"AP {run.summary['test']['ap']:.4f}" in lines[2]
    for line, e in zip(lines[-3:], run.summary["epochs"], strict=True):
        assert line.split()[:3] == [str(e["epoch"]), f"{e['loss']:.4f}", f"{e['val']['ap']:.4f}"]
        assert line.endswith("best") == (e["epoch"] == run.summary["best_epoch"])


def test_the_settings_shown_repeat_the_run(tmp_path, run):
    text = tgpipe("inspect", run.folder).stdout
    flags = shlex.split(text[text.index(" --") : text.index("\nranks")])
    data = run.summary["settings"]["data"]
    again = tgpipe("train", data, "-o", tmp_path, "--threads=1", f"--device={DEVICE}", *flags)
    assert_same(Run(tmp_path, again).weights, run.weights)


def test_a_checkpoint(run):
    found = inspect(run.folder / "last.h5")
    assert (found["epoch"], found["steps"], found["position"]) == (3, run.summary["steps"], run.ends[0])
    assert found["data"] == run.summary["data"]
    assert found["model"] == {name: list(values.shape) for name, values in run.weights.items()}
    assert found["memory"] == {name: list(values.shape) for name, values in run.memory.items()}
    total = sum(values.size for values in run.weights.values())
    assert f"{total:,} in {len(run.weights)} arrays" in tgpipe("inspect", run.folder / "last.h5").stdout


def test_scores(run):
    wanted = {"events": 600 - run.ends[1], "first_event": run.ends[1], "test": run.summary["test"]}
    assert inspect(run.folder / "scores.h5") == wanted | {"negatives": 1, "classes": 0}
    assert f"AUC {wanted['test']['auc']:.4f}" in tgpipe("inspect", run.folder / "scores.h5").stdout


def test_a_run_in_progress(tmp_path):
    folder = tmp_path / "run"
    with started(*train_words(write(tmp_path / "a.h5", noise()), folder, epochs=10**9, patience=0)) as job:
        wait_until((folder / "best.h5").exists, job)
        for name in ["", "results.h5"] * 5:
            assert tgpipe("inspect", folder / name).stdout.split()[:2] == ["state", "running,"]


def test_a_failed_run(tmp_path):
    folder = tmp_path / "run"
    refusal(*train_words(write(tmp_path / "a.h5", noise()), folder, optimizer="sgd", lr=1e30), status=1)
    for name in ("", "results.h5"):
        state, error = tgpipe("inspect", folder / name).stdout.splitlines()[:2]
        assert state.split() == ["state", "failed"]
        assert "the loss became NaN" in error


def test_what_is_no_run(tmp_path, run):
    assert "not a run folder" in refusal("inspect", tmp_path)
    summary = tmp_path / "summary.json"
    summary.write_text('{\n"state": ')
    assert f"{summary}, line 2" in refusal("inspect", tmp_path)
    summary.write_text("[]")
    assert "not the summary of a tgpipe run" in refusal("inspect", tmp_path)
    summary.write_text(json.dumps(run.summary | {"format_version": 99}))
    assert "format version 99" in refusal("inspect", tmp_path)
    scores = {"format": "tgpipe scores", "format_version": 1, "test/positive": [1, 2], "test/negative": [[1]]}
    assert "/test/negative needs a row for each value" in refusal("inspect", write(tmp_path / "s.h5", scores))


def test_embeddings_and_partition_tables(tmp_path):
    data = write(tmp_path / "a.h5", noise(100, 10))
    use("embed", train(tmp_path, data, epochs=1), "-o", tmp_path / "z.h5")
    assert "10 vectors of width 8" in tgpipe("inspect", tmp_path / "z.h5").stdout
    found = json.loads(tgpipe("inspect", tmp_path / "z.h5", "--json").stdout)
    assert (found["rows"], found["dim"], found["model"]) == (10, 8, "tgn")
    assert "3 parts, by hash" in tgpipe("inspect", stored_partition(data, 3, "hash")[0]).stdout
