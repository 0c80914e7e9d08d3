"""`tgpipe eval`: a new process repeats a run's test, or holds another."""

import json
import shutil

import h5py
import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import NO_NOISE, ROUNDING, SGD, arrays, assert_same, auc, train
from streams import altered, noise, write
from using import RUNNING, Verdict, use

STREAM = noise(300, 90) | {"events/label": np.arange(300) % 3}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("eval"), STREAM)


@pytest.mark.parametrize(
    "flags",
    [
        {"staleness": 2, "mitigate": 0.9, "keep_ties": True, "chunks": 2, "batch_size": 20},
        {"select": "mrr", "holdout_nodes": 0.1, "eval_seed": 3, "batch_size": 20, "ranks": 2},
        {"model": "apan", "negatives": "historical", "fanout": 2},
        {"model": "tgat", "negatives": "stored", "fanout": "2,2"},
        {"model": "pair", "negatives": "all"},
        {"model": "edgebank", "negatives": "inductive"},
        {"model": "jodie", "task": "event"},
    ],
    ids=lambda flags: "-".join(map(str, flags.values())),
)
def test_the_runs_scores_come_back_bit_for_bit(tmp_path, flags):
    run = train(tmp_path, STREAM, **flags)
    verdict = Verdict(run, ranks=flags.get("ranks"))
    assert verdict.json["test"] == run.summary["test"]
    assert verdict.scores.keys() == run.scores.keys()
    for name, values in run.scores.items():
        assert verdict.scores[name].tobytes() == values.tobytes()


def test_other_ranks_agree_to_rounding(run):
    verdict = Verdict(run, "--partition", "fennel", "--features-on-disk", ranks=3)
    assert_same(verdict.scores, run.scores, ROUNDING)


def test_seen_and_unseen_events(run):
    verdict = Verdict(run)
    (train_end, val_end), ends = run.ends, np.stack([STREAM["events/src"], STREAM["events/dst"]])
    seen = np.isin(ends[:, val_end:], ends[:, :train_end]).all(axis=0)
    assert list(verdict.seen) == list(seen)
    for name, chosen in {"seen": seen, "unseen": ~seen}.items():
        assert verdict.json["events"][name] == chosen.sum() > 0
        wanted = auc(run.scores["positive"][chosen], run.scores["negative"][chosen])
        assert verdict.json[name]["auc"] == pytest.approx(wanted, abs=1e-12)
    assert f"AUC {verdict.json['unseen']['auc']:.4f}" in use("eval", run).stdout.splitlines()[2]


def test_the_saved_memory_has_not_seen_the_test(tmp_path, run):
    train_end = run.ends[0]
    rewritten = train(tmp_path, altered(STREAM, "events/features", slice(train_end, None), 9.0))
    assert_same(rewritten.weights | rewritten.memory, run.weights | run.memory)
    assert arrays(run.folder / "best.h5", "memory")["time"].max() == STREAM["events/time"][train_end - 1]


def test_each_flag_changes_the_test(run):
    reseeded = Verdict(run, "--eval-seed", 1).scores
    np.testing.assert_allclose(reseeded["positive"], run.scores["positive"], atol=ROUNDING)
    assert not np.allclose(reseeded["negative"], run.scores["negative"])
    assert not np.allclose(Verdict(run, "--batch-size", 5).scores["positive"], run.scores["positive"])


def test_another_test_leaves_the_runs_scores_alone(tmp_path):
    run = train(tmp_path, STREAM, select="auc", epochs=1)
    before = {path.name: path.read_bytes() for path in run.folder.iterdir() if path.is_file()}
    printed = json.loads(use("eval", run, "--negatives", "all", "--save-scores", "--json").stdout)
    assert printed["scores"] == str(run.folder / "scores-all.h5")
    assert json.loads(tgpipe("inspect", printed["scores"], "--json").stdout)["test"] == printed["test"]
    assert all((run.folder / name).read_bytes() == content for name, content in before.items())
    (run.folder / "scores.h5").unlink()
    for mode in ("all", "nodes"):
        use("eval", run, "--negatives", mode, "--save-scores")
        with h5py.File(run.folder / "scores.h5") as file:
            assert file["test"].attrs["negatives"] == mode.encode()


def test_a_checkpoint_inside_an_epoch_catches_up(tmp_path):
    still = SGD | NO_NOISE | {"lr": 1e-30, "epochs": 1, "batch_size": 20}
    whole, short = (
        train(tmp_path, STREAM, **still),
        train(tmp_path, STREAM, **still, max_steps=3),
    )
    verdict = Verdict(short)
    assert "there is no best.h5" in verdict.stderr
    assert_same(verdict.scores, whole.scores, ROUNDING)


def test_data_that_has_moved_grown_or_changed(tmp_path):
    first = {name: values[:250] if "events/" in name else values for name, values in STREAM.items()}
    run = train(tmp_path, write(tmp_path / "a.h5", first), epochs=1)
    (tmp_path / "a.h5").unlink()
    assert "no longer at" in refusal("eval", run.folder)
    assert_same(Verdict(run, "--data", write(tmp_path / "b.h5", STREAM)).scores, run.scores)
    write(tmp_path / "a.h5", altered(first, "events/features", (5, 0), 7.0))
    message = refusal("eval", run.folder, *RUNNING)
    assert "edge features of its first 250 events have changed" in message
    assert "--data" in message


def test_a_run_of_a_text_file_moves_with_its_data(tmp_path):
    (tmp_path / "a.csv").write_text("src,dst,time\n" + "".join(f"u{i % 7},v{i % 5},{i}\n" for i in range(60)))
    run = train(tmp_path, tmp_path / "a.csv", epochs=1, protocol="dyglib", batch_size=None)
    run.folder = run.folder.rename(tmp_path / "moved")
    assert_same(Verdict(run).scores, run.scores)


def test_refusals(tmp_path, run):
    assert "no best.h5 and no last.h5" in refusal("eval", tmp_path)
    assert "is a checkpoint" in refusal("eval", run.folder, "-o", run.folder / "best.h5", "--force")
    assert "not a whole number" in refusal("eval", run.folder, "--eval-seed", "x")
    later = shutil.copy(run.folder / "last.h5", tmp_path / "later.h5")
    for position, words in ((run.ends[1] + 2, "already seen 2 of the test events"), (301, "is damaged")):
        with h5py.File(later, "r+") as file:
            file.attrs["position"] = position
        assert words in refusal("eval", later)
    assert "no test events" in refusal("eval", train(tmp_path, STREAM, split="0.8,1", epochs=1).folder)
