"""`tgpipe append --undo` and `--keep-events`: the data set is again what it was."""

import fcntl

import h5py
import numpy as np
import pytest

from flipping import events
from harness import refusal, tgpipe
from runs import train
from using import use

COLUMNS = "--columns", "src,dst,time,feature,category"


def contents(path):
    """Every array's type and values, and every attribute."""
    found = {}

    def add(name, item):
        found[name] = {key: np.asarray(value).tolist() for key, value in item.attrs.items()}
        if isinstance(item, h5py.Dataset):
            found[name]["values"] = item.dtype, item.shape, repr(item[:].tolist())

    with h5py.File(path) as file:
        add("/", file)
        file.visititems(add)
    return found


def undo(imported, *flags):
    return tgpipe("append", imported.output, *flags).stdout


def test_undoing_restores_everything(imported):
    nodes = imported.write("nodes.csv", "id,age\na,1\nb,2\nc,3\nd,4\nx,5\ny,6\nz,7\n")
    np.save(imported.folder / "edges.npy", np.uint8([[1], [2]]))
    imported(
        "user,item,time,label\na,x,1,0\nb,x,2,1\n",
        "--bipartite",
        "--node-features",
        nodes,
        "--edge-features",
        imported.folder / "edges.npy",
    )
    with h5py.File(imported.output, "r+") as file:
        file["events/candidates/offset"], file["events/candidates/node"] = [0, 1, 3], [0, 1, 2]
        file["mine/notes"], file["events/time"].attrs["unit"] = [1, 2], "s"
    tgpipe("checksum", imported.output)
    imported.output.chmod(0o640)

    def append(row, value):
        np.save(imported.folder / "edges.npy", np.float32([[value]]))
        imported.append(
            "user,item,time,label\n" + row,
            "--node-features",
            nodes,
            "--edge-features",
            imported.folder / "edges.npy",
        )

    days = [("c,y,3,1\n", 0.5), ("a,x,4,0\n", 3), ("d,z,5,1\n", 4)]
    states = [contents(imported.output)]
    for day in days:
        append(*day)
        states.append(contents(imported.output))
    assert "4 events (1 removed), 5 nodes (2 removed)" in undo(imported, "--undo", 1)
    assert contents(imported.output) == states[2]
    append(*days[2])
    assert contents(imported.output) == states[3]
    undo(imported, "--keep-events", 3)
    assert contents(imported.output) == states[1]
    append(*days[1])
    undo(imported, "--undo", 2)
    assert contents(imported.output) == states[0]
    assert imported.output.stat().st_mode & 0o777 == 0o640


def test_a_run_from_before_fits(imported, tmp_path):
    imported(events(0, 200, "x"), *COLUMNS)
    run = train(tmp_path, imported.output, epochs=1)
    before = use("embed", run, "-o", "-").stdout
    imported.append(events(300, 20, "y" * 999))
    assert use("embed", run, "-o", "-").stdout != before
    undo(imported, "--undo", 1)
    assert use("embed", run, "-o", "-").stdout == before


def test_appends_that_were_not_recorded(imported):
    first = imported(events(0, 50, "x"), *COLUMNS)
    imported.append(events(60, 5, "y"))
    with h5py.File(imported.output, "r+") as file:
        del file["import/appends"]
    imported.append(events(70, 5, "z"))
    assert "records 1 append; --keep-events" in imported.refuse("append", imported.output, "--undo", 2)
    data = imported.run("append", imported.output, "--keep-events", 51)
    assert (data["name"], data["pairs"]) == (first["name"], first["pairs"])
    assert len(imported.append(events(60, 5, "y"))["time"]) == 57


def test_cutting_an_append_in_two(imported):
    imported("src,dst,time\na,b,1\n")
    before = contents(imported.output)
    imported.append("src,dst,time\nc,a,2\nd,a,3\n")
    assert imported.run("append", imported.output, "--keep-events", 2)["name"] == list("abc")
    undo(imported, "--undo", 1)
    assert contents(imported.output) == before


def test_a_generated_data_set_keeps_its_nodes(tmp_path):
    data = tmp_path / "a.h5"
    tgpipe("generate", "-o", data, "--events", 20, "--nodes", 500, "--edge-dim", 0)
    tgpipe("append", data, "-", input="src,dst,time\n1,600,999\n")
    assert "20 events (1 removed), 500 nodes" in tgpipe("append", data, "--undo", 1).stdout
    assert "5 events (15 removed), 500 nodes" in tgpipe("append", data, "--keep-events", 5).stdout


def test_a_node_stays_if_later_candidates_use_it(imported):
    imported("src,dst,time\na,b,1\n")
    imported.append("src,dst,time\nc,d,2\n")
    with h5py.File(imported.output, "r+") as file:
        file["events/candidates/offset"], file["events/candidates/node"] = [0, 1, 2], [2, 3]
    assert imported.run("append", imported.output, "--undo", 1)["name"] == list("abc")
    tgpipe("inspect", imported.output)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "INPUT... is missing"),
        (["-", "--undo", 1], "give only one of"),
        (["--undo", 0], "--undo"),
        (["--undo", 1], "records 0 appends"),
        (["--keep-events", 4], "has only 3 events"),
        (["--keep-events", 1], "its stored split ends at 2"),
    ],
)
def test_refusals(imported, flags, message):
    imported("src,dst,time,ext_roll\na,b,1,0\nb,c,2,1\nc,a,3,2\n")
    assert message in imported.refuse("append", imported.output, *flags)


def test_it_takes_the_lock_of_an_append(imported):
    imported("src,dst,time\na,b,1\n")
    imported.append("src,dst,time\nc,d,2\n")
    with imported.output.open("r+b") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        for words in ["append", imported.output, "--undo", 1], ["checksum", imported.output]:
            assert "another process is appending" in refusal(*words, status=1)
