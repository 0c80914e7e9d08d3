"""`train` on files as they are, and with other systems' command lines."""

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
    assert_same(train(tmp_path, text, first.folder, resume=True, **flags).outcome(), whole.outcome())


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
        200,
    )


@pytest.mark.parametrize(
    ("protocol", "wanted"),
    [
        ("mspipe", {"negatives": "nodes", "batch_size": 1200, "lr": 0.01 * 2**0.5, "holdout_nodes": None}),
        ("TGL", {"negatives": "nodes", "batch_size": 600, "lr": 0.01, "holdout_nodes": None}),
        ("dyglib", {"negatives": "random", "batch_size": 200, "lr": 0.01, "holdout_nodes": 0.1}),
    ],
)
def test_protocols(tmp_path, protocol, wanted):
    run = train(tmp_path, STREAM, protocol=protocol, batch_size=None, epochs=1, ranks=2)
    assert run.summary["settings"].items() >= (wanted | {"time_encoding": "learned"}).items()
    assert (
        f"negatives {wanted['negatives']}, time encoding learned, steps of {wanted['batch_size']} events"
        in run.stderr
    )


def test_flags_override_a_protocol(tmp_path):
    given = {"negatives": "stored", "time_encoding": "fixed", "holdout_nodes": 0}
    assert_same(
        train(tmp_path, STREAM, protocol="dyglib", **given).outcome(),
        train(tmp_path, STREAM, **given).outcome(),
    )
