"""`tgpipe append`: the old events and nodes stay as they were, and new ones are read as those were."""

import fcntl
import gzip
import json
import resource
import signal

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from forms import HEADER
from harness import refusal, started, tgpipe, wait_until
from streams import write

SHOP = "user;item;when;price;colour;label\n5;5;13/01/1970;1,0;red;0\n6;5;14/01/1970;5,0;blue;1\n"
SHOP_COLUMNS = "--columns", "src,dst,time,feature,category,label"
DAY = 86400


def test_the_recipe_of_the_import_applies(imported):
    imported(SHOP, *SHOP_COLUMNS, "--normalize", "--missing", "mean", "--fit-share", 1)
    data = imported.append("colour;price;when;item;user\ngreen;;03/02/1970;6;5\nblue;7,000;02/02/1970;5;7\n")
    assert (data["name"], data["side"].tolist()) == (list("55676"), [0, 1, 0, 0, 1])
    assert (data["src"].tolist(), data["dst"].tolist()) == ([0, 2, 3, 0], [1, 1, 1, 4])
    assert (data["time"] // DAY).tolist() == [12, 13, 32, 33]
    assert data["features"].tolist() == [[-1, 1, 0], [1, 0, 1], [2, 0, 1], [0, 0, 0]]
    assert_array_equal(data["label"], [0, 1, np.nan, np.nan])
    assert "1 edge category values were not in the imported data" in data["notes"]
    again = imported.append("6;6;04/02/1970;9;red;1\n", ranks=2)
    assert (again["pairs"][-1], again["features"][-1].tolist(), len(again["name"])) == (
        ("6", "6"),
        [3, 1, 0],
        5,
    )


def test_a_data_set_from_before_inputs_were_recorded(imported):
    imported(SHOP, *SHOP_COLUMNS)
    with h5py.File(imported.output, "r+") as file:
        del file["import/inputs"], file["import"].attrs["missing"]
    assert "before the data set's last event" in imported.append_refusal(SHOP)
    assert imported.append("7;5;02/02/1970;3;blue;1\n")["features"].tolist() == [
        [1, 1, 0],
        [5, 0, 1],
        [3, 0, 1],
    ]


def test_twice_is_refused_in_any_form(imported):
    imported(HEADER + "a,b,1\n")
    assert "in.csv, with the same events" in imported.append_refusal(HEADER + "a,b,1\n")
    imported.append(HEADER + "b,c,2\nc,d,2\n")
    again = gzip.compress(b"time\tsrc\tdst\r\n2.0\tc\td\r\n2\tb\tc\r\n")
    for flags in [], ["--late", "clamp"]:
        assert "more.csv was already added" in imported.append_refusal(again, *flags)
    assert len(imported.append(HEADER + "b,c,2\n")["time"]) == 4


@pytest.mark.parametrize("columns", ["src=a,dst=b,time=when,feature=price+qty+tax", "src,dst,time,feature:3"])
def test_given_columns_keep_the_features_in_order(imported, columns):
    imported("a,b,when,price,qty,tax\nx,y,1,9.5,1,2\n", "--columns", columns)
    data = imported.append("a,b,when,tax,qty,price\nx,y,2,4,3,7.5\n", "--columns", columns)
    assert data["features"].tolist() == [[9.5, 1, 2], [7.5, 3, 4]]
    data = imported.append("a,b,when,vat,price,qty\nx,y,3,6,8.5,5\n", "--columns", "src,dst,time,feature:3")
    assert data["features"][-1].tolist() == [8.5, 5, 6]


@pytest.mark.parametrize(("before", "after"), [("features", "features"), ("0,1,2", "1,2,3")])
def test_features_without_names_keep_their_places(imported, before, after):
    imported(f"src,dst,time,{before}\n" + "a,b,1,10,20,30\n" * 2, "--columns", "src,dst,time,feature:3")
    more = f"k,src,dst,time,{after}\n" + "x,a,b,2,10,20,30\n" * 2
    assert (
        imported.append(more, "--columns", "skip,src,dst,time,feature:3")["features"].tolist()
        == [[10, 20, 30]] * 4
    )


def test_labels_may_have_other_dates(imported):
    labels = imported.write("labels.csv", "node,time,label\na,02/02/2024,0\na,02/14/2024,1\n")
    assert imported(HEADER + "a,b,02/02/2024\na,b,14/02/2024\n", "--labels", labels)["label"].tolist() == [
        0,
        1,
    ]
    imported(HEADER + "a,b,01/15/2024\n")
    assert np.diff(imported.append("a,b,16.01.2024\n")["time"]).tolist() == [DAY]


def test_a_skipped_column_does_not_stand_in(imported):
    imported("src,dst,created_at,shipped\na,b,1,5\n", "--columns", "src=src,dst=dst,time=shipped")
    assert "none is 'shipped'" in imported.append_refusal("src,dst,created_at,shipped_at\na,c,6,9\n")
    assert imported.append("src,dst,created_at,time\na,c,6,9\n")["time"].tolist() == [5, 9]


@pytest.mark.parametrize(("form", "flags"), [("202401{}", ["--time-format", "%Y%m%d"]), ("{}/01/2024", [])])
def test_labels_have_the_dates_of_the_events(imported, form, flags):
    imported(f"src,dst,time,label\na,b,{form.format(13)},0\n", *flags)
    day = "20240203" if flags else "03/02/2024"
    labels = imported.write("labels.csv", f"node,time,label\na,{day},1\n")
    assert imported.append(f"{HEADER}a,b,{day}\n", "--labels", labels)["label"].tolist() == [0, 1]


@pytest.mark.parametrize("headed", [True, False])
def test_a_day_without_new_nodes_or_labels(imported, headed):
    nodes = imported.write("nodes.csv", "id,age\na,10\nb,30\n")
    imported("src,dst,time,label\na,b,1,0\n", "--node-features", nodes)
    imported.write("nodes.csv", "id,age\n" * headed)
    flags = "--node-features", nodes, "--labels", imported.write("labels.csv", "node,time,label\n" * headed)
    assert "has no row for 1 nodes, such as 'c'" in imported.append_refusal(HEADER + "a,c,2\n", *flags)
    data = imported.append(HEADER + "b,a,2\n", *flags)
    assert_array_equal(data["label"], [0, np.nan])
    assert data["node_features"].tolist() == [[10], [30]]
    assert "there are no rows" in imported.refusal(HEADER + "a,b,1\n", *flags[:2])


def test_an_overlap_at_the_last_time_is_noted(imported):
    imported(HEADER + "a,b,2024-03-01\nb,c,2024-03-02\n")
    assert "at 2024-03-02 00:00:00" in imported.append_refusal("c,d,2024-03-01\n")
    data = imported.append("b,c,2024-03-02\nc,d,2024-03-03\n")
    assert "1 events at the data set's last time are kept" in data["notes"]
    assert "last time" not in imported.append("c,d,2024-03-04\n")["notes"]


def test_the_notation_changes_only_where_that_is_plain(imported):
    imported("src;dst;time;w\na;b;13/02/2024;1,5\n")
    assert "is not a date of the form %d/%m/%Y" in imported.append_refusal("a;b;02/15/2024;1\n")
    assert "a decimal point or a thousands separator" in imported.append_refusal("a;b;14/02/2024;1.200\n")
    data = imported.append("a;b;2024-02-15;1.200\na;b;2024-02-15;1.25\n")
    assert data["features"][:, 0].tolist() == [1.5, np.float32(1.2), 1.25]
    first, second = imported.write("1.csv", "a,b,13/02/2024\n"), imported.write("2.csv", "a,b,2024-02-15\n")
    assert "%Y-%m-%d" in imported.files(first, second)["notes"]


def test_late_events(imported):
    start, more = "src,dst,time,w\na,b,5,0\n", "c,d,6,1\ne,a,4,2\nf,a,3,3\na,b,5,4\n"
    imported(start)
    message = imported.append_refusal(more)
    assert "more.csv, line 2, column 3 (time): 4 is before the data set's last event, at 5" in message
    assert "Of 4 events, 2 are late" in message
    data = imported.append(more, "--late", "drop")
    assert (data["time"].tolist(), data["features"][:, 0].tolist(), data["name"]) == (
        [5, 5, 6],
        [0, 4, 1],
        list("abcd"),
    )
    assert "late events dropped: 2" in data["notes"]
    imported(start)
    data = imported.append(more, "--late", "clamp")
    assert (data["time"].tolist(), data["features"][:, 0].tolist()) == ([5, 5, 5, 5, 6], [0, 3, 2, 4, 1])


@pytest.mark.parametrize("more", [HEADER, "", "c,d,0\n"])
def test_nothing_new_leaves_the_file_alone(imported, more):
    imported(HEADER + "a,b,1\n")
    before = imported.output.stat().st_ino
    assert len(imported.append(more, "--late", "drop")["time"]) == 1
    assert imported.output.stat().st_ino == before


def test_times_keep_their_type(imported):
    imported(HEADER + "a,b,1\n")
    assert "line 1: the data set's times are integers, and 2.5 is not" in imported.append_refusal("a,b,2.5\n")
    imported(HEADER + "a,b,1\n", "--real-times")
    assert imported.append("a,b,2.5\na,b,2\n")["time"].tolist() == [1, 2, 2.5]


def test_new_nodes_get_features(imported):
    table = imported.write("nodes.csv", "id,age,town\na,10,Rome\nb,30,Oslo\n")
    imported(
        HEADER + "a,b,1\n", "--node-features", table, "--node-columns", "id,feature,category", "--normalize"
    )
    imported.append("b,a,2\n")
    assert "no --node-features gives the features of 1 new nodes, such as 'c'" in imported.append_refusal(
        "a,c,3\n"
    )
    imported.write("nodes.csv", "town,id,age\nOslo,a,99\nOslo,c,50\n")
    imported.append("a,c,3\n", "--node-features", table)
    data = imported.append("a,d,4\n", "--missing", "mean")
    assert data["node_features"].tolist() == [[-1, 1, 0], [1, 0, 1], [3, 0, 1], [0, 0, 0]]


def test_arrays_beside_the_events(imported):
    def day(name, time, value):
        np.save(imported.folder / f"ml_{name}.npy", np.array([[0], [value]]))
        return imported.write(f"ml_{name}.csv", f",u,i,ts,label,idx\n0,1,2,{time},0,1\n")

    imported.files(day("a", 1, np.uint8(7)))
    assert imported.run("append", imported.output, day("b", 2, 0), day("c", 3, 0.5))["features"].tolist() == [
        [7],
        [0],
        [0.5],
    ]
    assert "gives 0 values a row, but the data set has 1" in imported.append_refusal("0,1,2,9,0,1\n")


def test_all_else_is_kept(imported):
    imported("src,dst,time,ext_roll\na,b,1,0\nb,c,2,1\nc,a,3,2\n")
    with h5py.File(imported.output, "r+") as file:
        file["events/candidates/offset"], file["events/candidates/node"] = [0, 0, 2, 3], [0, 1, 2]
        file["mine/notes"], file["mine/link"], file["alias"] = (
            ["x", "yz"],
            h5py.SoftLink("/events"),
            h5py.SoftLink("/events/src"),
        )
        file.attrs["owner"], file["events/time"].attrs["unit"] = "Zoë", "s"
    imported.output.chmod(0o640)
    link = imported.folder / "link.h5"
    link.symlink_to(imported.output)
    data = imported.run(
        "append", link, imported.write("more.csv", "src,dst,time,ext_roll\nd,a,4,0\nd,b,5,0\n")
    )
    assert (data["splits"], imported.output.stat().st_mode & 0o777, link.is_symlink()) == (
        [1, 2],
        0o640,
        True,
    )
    with h5py.File(imported.output) as file:
        assert file["events/candidates/offset"][:].tolist() == [0, 0, 2, 3, 3, 3]
        assert file["events/candidates/node"][:].tolist() == [0, 1, 2]
        assert (file["mine/notes"][1], len(file["alias"])) == (b"yz", 5)
        assert (file.attrs["owner"], file["events/time"].attrs["unit"]) == ("Zoë", "s")


@pytest.mark.parametrize("kind", ["f8", "f2", "u1", "?"])
def test_a_data_set_without_names(tmp_path, kind):
    old = np.array([1.1, 0]).astype(kind)
    contents = {
        "events/src": np.uint8([0, 1]),
        "events/dst": [1.0, 2.0],
        "events/time": np.float32([0.1, 0.2]),
    }
    path = write(
        tmp_path / "a.h5", contents | {"events/features": old, "events/label": old}, compression="gzip"
    )
    tgpipe("append", path, "-", input="src,dst,time,w\n300,1,1700000000.5,0.25\n")
    with h5py.File(path) as file:
        assert (file["events/src"][:].tolist(), file.attrs["num_nodes"]) == ([0, 1, 300], 301)
        assert file["events/time"][:].tolist() == [*contents["events/time"].tolist(), 1700000000.5]
        assert file["events/features"][:, 0].tolist() == [*old.tolist(), 0.25]
        assert_array_equal(file["events/label"], [*old.tolist(), np.nan])
    assert "'bob' is not a node's number" in refusal(
        "append", path, "-", input="src,dst,time,w\nbob,1,2e9,1\n"
    )


def test_a_generated_data_set(tmp_path):
    path = tmp_path / "a.h5"
    tgpipe("generate", "-o", path, "--events", 100, "--nodes", 20, "--edge-dim", 1, "--node-dim", 2)
    np.save(tmp_path / "nodes.npy", np.arange(44).reshape(22, 2))
    tgpipe(
        "append",
        path,
        "-",
        "--allow-jumps",
        "--node-features",
        tmp_path / "nodes.npy",
        input="3 21 0.5 1700000000\n",
    )
    found = json.loads(tgpipe("inspect", path, "--json").stdout)
    assert (found["events"], found["nodes"]) == (101, 22)
    with h5py.File(path) as file:
        assert file["nodes/features"][20:].tolist() == [[40, 41], [42, 43]]


def test_names_written_with_h5py(imported):
    contents = {"events/src": [0], "events/dst": [1], "events/time": [1], "nodes/name": ["Zoë", "b"]}
    write(imported.output, contents)
    assert imported.append(HEADER + "c,Zoë,2\n")["pairs"] == [("Zoë", "b"), ("c", "Zoë")]
    write(imported.output, contents | {"nodes/name": ["a", "a"]})
    assert "/nodes/name[1] is 'a' like an earlier one" in imported.append_refusal(HEADER + "a,b,2\n")
    write(imported.output, contents | {"events/negative": [0]})
    assert "stores a negative for each event" in imported.append_refusal(HEADER + "a,b,2\n")


@pytest.mark.parametrize(
    ("more", "flags", "cause"),
    [
        ("a,b,2,1\na,b,3,x\n", [], "line 2, column 4"),
        (HEADER + "a,b,2\n", [], "none is 'w' (feature), as the imported file had"),
        ("a,b,2,1\n", ["--columns", "src,dst,time,category"], "in the data set this value is a feature"),
        ("a,b,2,\n", ["--missing", "mean"], "holds no means"),
        ("a,b,2,1\n", ["--node-features", "nodes.csv"], "was made without --node-features"),
    ],
)
def test_refusals(imported, more, flags, cause):
    imported("src,dst,time,w\na,b,1,5\n")
    assert cause in imported.append_refusal(more, *flags)


def test_a_failure_changes_nothing(imported):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    imported(HEADER + "a,b,1\n")
    assert "File too large" in imported.append_refusal("a,b,2\n" * 10000, status=1, preexec_fn=limit)
    more, before = imported.write("more.csv", "a,b,2\n" * 200000), imported.output.read_bytes()
    with imported.output.open("r+") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        assert "another process is appending" in refusal("append", imported.output, more, status=1)
    with started("append", imported.output, more, env={"TGPIPE_CHUNK_BYTES": "1"}) as process:
        wait_until(lambda: list(imported.folder.glob("out.h5.partial-*")), process)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert (list(imported.folder.glob("*.partial-*")), imported.output.read_bytes()) == ([], before)
