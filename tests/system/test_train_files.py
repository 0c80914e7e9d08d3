"""`train` on files as they are, and with other systems' command lines."""

import shutil

import h5py
import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import DEVICE, assert_same, files_in, summary_of, train, train_words
from streams import noise

STREAM = noise(300)
ROWS = np.column_stack([STREAM[f"events/{name}"] for name in ("src", "dst", "time")])


@pytest.fixture
def text(tmp_path):
    np.savetxt(tmp_path / "a.csv", ROWS, "%d", ",", header="a,b,c", comments="")
    return tmp_path / "a.csv"


@pytest.mark.parametrize("ranks", [None, 2])
def test_text_trains_as_its_data_set_does(tmp_path, text, ranks):
    tgpipe("import", text, "-o", tmp_path / "a.h5", "--columns", "dst,src,time", "--bipartite")
    direct = train(tmp_path, text, columns="dst,src,time", bipartite=True, ranks=ranks)
    assert_same(direct.outcome(), train(tmp_path, tmp_path / "a.h5", ranks=ranks).outcome())
    assert direct.summary["settings"]["data"] == str(direct.folder / "data.h5")
    assert f"{direct.summary['test']['ap']:.4f}" in tgpipe("eval", direct.folder, "--device", DEVICE).stdout


def test_a_run_on_text_resumes_from_its_own_copy(tmp_path, text):
    flags = {"columns": "src,dst,time"}
    whole, first = train(tmp_path, text, **flags), train(tmp_path, text, max_steps=3, **flags)
    text.write_text("1,2,3\n")
    other = shutil.copy(text, tmp_path / "b.csv")
    assert f"the run's input was {text}" in refusal(*train_words(other, first.folder, resume=True, **flags))
    resumed = train(tmp_path, "a.csv", first.folder, resume=True, cwd=tmp_path, **flags)
    assert "a.csv is not read again" in resumed.stderr
    assert_same(resumed.outcome(), whole.outcome())


@pytest.mark.parametrize("own", ["imported", "text", "link"])
def test_the_users_own_data_h5_is_left_alone(tmp_path, text, own):
    path = tmp_path / "data.h5"
    if own == "imported":
        tgpipe("import", text, "-o", path, "--columns", "dst,src,time")
    elif own == "text":
        path.write_text("precious")
    else:
        path.symlink_to("unmounted")
    before = path.lstat()
    assert "left alone" in refusal(*train_words(text, tmp_path, columns="src,dst,time", resume=True))
    assert (path.lstat().st_ino, path.lstat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert files_in(tmp_path) == ["a.csv", "data.h5"]


def test_gaps_are_filled_and_scaled_by_the_runs_training_split(tmp_path):
    text = tmp_path / "a.csv"
    rows = (f"{u},{v},{i},{i if i % 7 else ''}\n" for i, (u, v, _) in enumerate(ROWS))
    text.write_text("user,item,time,weight\n" + "".join(rows))
    flags = {"missing": "mean", "normalize": True, "no_bipartite": True, "max_steps": 1}
    run = train(tmp_path, text, split="0.5,0.8", **flags)
    with h5py.File(run.folder / "data.h5") as file:
        training = file["events/features"][: run.ends[0]]
        assert "side" not in file["nodes"]
    assert (training.mean(), training.std(), training[7, 0]) == pytest.approx((0, 1, 0), abs=1e-6)
    assert "--fit-share" in refusal(*train_words(text, tmp_path / "run", split="100,200", **flags))


@pytest.mark.parametrize(
    ("flags", "cause"), [({}, "--columns"), ({"columns": "src,dst,time", "task": "node"}, "label")]
)
def test_a_refusal_leaves_nothing(tmp_path, text, flags, cause):
    assert cause in refusal(*train_words(text, tmp_path / "run", **flags))
    assert files_in(tmp_path) == ["a.csv"]


def test_mspipes_command_line(tmp_path):
    folder = tmp_path / "WIKI"
    folder.mkdir()
    table = np.column_stack([np.arange(300), ROWS, np.digitize(np.arange(300), [200, 250])])
    np.savetxt(folder / "edges.csv", table, "%d", ",", header=",src,dst,time,ext_roll", comments="")
    np.save(folder / "edge_features.npy", STREAM["events/features"])
    words = (
        "--model TGN --data WIKI --epoch 2 --lr 0.001 --seed 1 --cache LRUCache --edge-cache-ratio 0.2 "
        "--node-cache-ratio 0.2 --snapshot-time-window 0 --num-chunks 4 --print-freq 100 --num-workers 8 "
        "--ingestion-batch-size 1000"
    )
    stderr = tgpipe("train", *words.split(), "--device", DEVICE, cwd=tmp_path).stderr
    (run,) = (tmp_path / "runs").iterdir()
    summary = summary_of(run)
    assert f"runs/{run.name}" in stderr
    assert "--num-workers has no effect" in stderr
    assert "--ingestion-batch-size has no effect" in stderr
    assert (len(summary["epochs"]), summary["settings"]["chunks"], summary["data"]["train_end"]) == (
        2,
        4,
        201,  # the end of a tie
    )
