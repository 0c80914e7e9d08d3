"""A file's size follows its content, and what it declares is held to what it stores."""

import json
import sys

import h5py
import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import train, train_words
from streams import noise, write
from using import use

HUGE = 1 << 40
# A wrapper that prints its command's peak memory in KiB.
PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def test_one_long_id_costs_its_own_length(tmp_path):
    rows = "src,dst,time\n" + "".join(f"a{n},b{n},{n}\n" for n in range(5000))
    sizes = {}
    for length in 2, 1000:
        name, data, vectors = "ë" * (length // 2), tmp_path / f"{length}.h5", tmp_path / f"z{length}.h5"
        tgpipe("import", "-", "-o", data, input=rows + f"{name},b1,5000\n")
        tgpipe("append", data, "-", input=f"src,dst,time\n{name},new,5001\n")
        run = train(tmp_path, data, epochs=1, batch_size=1000, ranks=2)
        use("embed", run, "-o", vectors)
        for path, array in (data, "nodes/name"), (vectors, "id"):
            with h5py.File(path) as file:
                assert len(file[array]) == 10002
                assert [file[array][n].decode() for n in (0, 10000, 10001)] == ["a0", name, "new"]
        assert name in use("predict", run, "--pairs", "-", input=f"{name},b1\n").stdout
        sizes[length] = np.array([data.stat().st_size, vectors.stat().st_size])
    assert (sizes[1000] - sizes[2] < 50 * 10002).all()


def test_padded_ids_are_read_without_their_padding(tmp_path):
    """As release 0.1 stored them; compressed here, to keep the test small."""
    names = np.array([f"n{n}".encode() for n in range(4000)], "S50000")
    stream = noise(nodes=4000, edge_dim=0, node_dim=0) | {"events/negative": None, "nodes/name": names}
    data = write(tmp_path / "a.h5", stream, compression="gzip", compression_opts=1)
    row = "src,dst,time\nn1,n2,999\n"
    printed = tgpipe("append", data, "-", input=row, wrapper=[sys.executable, "-c", PEAK]).stdout
    assert int(printed.split()[-1]) * 1024 < names.nbytes
    assert data.stat().st_size < 200_000


def test_ids_of_variable_length_can_be_edited(tmp_path):
    """h5py leaves gaps in the heap, and strings out of their order."""
    names = [f"n{n}" * (n % 7) for n in range(20000)]
    data = write(tmp_path / "a.h5", noise(node_dim=0) | {"nodes/name": names}, user_block=512)
    with h5py.File(data, "r+") as file:
        file["nodes/name"][3] = "x" * 100_000
    tgpipe("checksum", data)
    with h5py.File(data, "r+") as file:
        file["nodes/name"][1], file["nodes/name"][15000] = "", "other"
    assert "/nodes/name does not match its checksum" in refusal("inspect", data)
    tgpipe("checksum", data)
    tgpipe("inspect", data)


def declare(path, **storage):
    with h5py.File(path, "w") as file:
        for name in "src", "dst", "time":
            array = file.create_dataset(f"events/{name}", (HUGE,), "i1", **storage)
            if storage:
                array[:3] = 1
    return path


@pytest.mark.parametrize(
    "storage", [{}, {"chunks": (4096,)}, {"chunks": (4096,), "compression": "gzip"}, {"chunks": None}]
)
def test_events_that_were_never_written(tmp_path, storage):
    """The last is a sparse file."""
    data = declare(tmp_path / "a.h5", **storage)
    for words in [
        ["inspect", data],
        ["append", data, "-"],
        ["describe", data],
        ["partition", data, "--parts", 2, "--method", "hash", "-o", tmp_path / "parts.h5"],
        ["stream", data, "-o", tmp_path / "stream", "--every", 20],
    ]:
        assert "/events/src declares 1,099,511,627,776 rows (1.0 TiB), but only" in refusal(*words)
    assert "/events/src declares" in refusal(*train_words(data, tmp_path / "run"), ranks=2)
    data.unlink()


@pytest.mark.parametrize(
    ("name", "shape", "kind"),
    [
        ("events/features", (600, 1 << 20), "f4"),
        ("nodes/features", (HUGE, 2), "f4"),
        ("nodes/name", (HUGE,), "S4"),
        ("events/candidates/node", (HUGE,), "i4"),
    ],
)
def test_other_arrays_that_were_never_written(tmp_path, name, shape, kind):
    data = write(tmp_path / "a.h5", noise() | {"num_nodes": None, name: None})
    with h5py.File(data, "r+") as file:
        file.create_dataset(name, shape, kind)
    assert f"/{name} declares" in refusal("inspect", data)


def test_nodes_that_nothing_bears_out(tmp_path):
    stream = noise(edge_dim=0, node_dim=0) | {"events/negative": None}
    for change in {"num_nodes": HUGE}, {"num_nodes": None, "events/dst": np.full(600, HUGE - 1)}:
        data = write(tmp_path / "a.h5", stream | change)
        for words in ["inspect", data], train_words(data, tmp_path / "run"):
            assert "declares 1,099,511,627,776 nodes for 600 events" in refusal(*words)
    data = write(tmp_path / "a.h5", stream)
    assert "would have 2,000,000,001 nodes" in refusal(
        "append", data, "-", input="src,dst,time\n1,2000000000,999\n"
    )


def test_what_compresses_well_is_believed(tmp_path):
    data = write(
        tmp_path / "a.h5", noise() | {"events/features": np.zeros((600, 8000), "f4")}, compression="gzip"
    )
    assert json.loads(tgpipe("inspect", data, "--json").stdout)["edge_dim"] == 8000
