"""`tgpipe import`: the arrays of NumPy and PyTorch, and the layouts of TGL, DyGLib and TGB."""

import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from forms import HEADER, zipped
from harness import shared

TENSORS = Path(__file__).parent / "arrays"
MATRIX = np.arange(12).reshape(4, 3)
EVENTS = HEADER + "3,1,1\n1,0,2\n0,2,3\n2,3,4\n"


def npy(array, **options):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, np.asarray(array), **options)
    return buffer.getvalue()


def check_array(imported, path, expected):
    data = imported(EVENTS, "--edge-features", path, "--node-features", path)
    assert_array_equal(data["features"], expected)
    assert_array_equal(data["node_features"], expected[[3, 1, 0, 2]])
    return data


@pytest.mark.parametrize(
    "path", sorted(set(TENSORS.glob("*.pt")) - set(TENSORS.glob("bad*"))), ids=lambda path: path.stem
)
def test_tensors(imported, path):
    data = check_array(imported, path, {"bool": MATRIX % 2, "vector": -MATRIX[:, 1:2]}.get(path.stem, MATRIX))
    assert data["features"].dtype == (np.uint8 if path.stem in ("bool", "uint8") else np.float32)


@pytest.mark.parametrize("kind", ["<f2", ">f4", "<f8", "i1", ">i2", "<i4", "<i8", "u1", ">u8", "?"])
def test_numpy_types(imported, kind):
    array = ((MATRIX - 5 * (kind.strip("<>")[0] in "fi")) * 2.5).astype(kind, order="CF"[len(kind) % 2])
    check_array(imported, imported.write("a.npy", npy(array, version=(len(kind), 0))), array)


@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_longer_than_the_reader_holds(imported, order):
    array = np.arange(700 * 900, dtype="f4").reshape(700, 900).copy(order)
    text = HEADER + "".join(f"{i},{i * 7 % 700},{-i}\n" for i in range(700))
    path = imported.write("a.npy", npy(array))
    data = imported(text, "--edge-features", path, "--node-features", path)
    assert_array_equal(data["features"], array[::-1])
    assert_array_equal(data["node_features"], array[list(map(int, data["name"]))])


def rezipped(path):
    with zipfile.ZipFile(path) as archive:
        return zipped(*[(name, archive.read(name)) for name in archive.namelist()])


BAD_ARRAYS = [
    (path.read_bytes(), "just one dense tensor") for path in sorted(TENSORS.glob("bad_[dpst]*.pt"))
] + [
    ((TENSORS / "bad_cube.pt").read_bytes(), "has 3 dimensions"),
    ((TENSORS / "float32.pt").read_bytes()[:-30], "damaged or cut short"),
    ((TENSORS / "legacy.pt").read_bytes()[:-40], "cut short"),
    (rezipped(TENSORS / "float32.pt"), "zipped again"),
    (npy(MATRIX)[:-1], "cut short"),
    (npy(MATRIX.astype(object)), "its type is '|O'"),
    (npy(MATRIX[:3]), "line 5: this event's features would be row 3"),
    (npy(np.ones(5)), "has 5 rows, but"),
    (npy([0, 1, np.nan, 3]), "a.pt[2, 0] is NaN; --missing"),
    (npy([0, 1e300, 2, 3]), "a.pt[1, 0] is infinite"),
    (b"1,2,3\n", "neither numpy.save nor torch.save"),
]


@pytest.mark.parametrize(("contents", "cause"), BAD_ARRAYS, ids=[cause for _, cause in BAD_ARRAYS])
def test_bad_arrays(imported, contents, cause):
    assert cause in imported.refusal(
        EVENTS, "--edge-features", imported.write("a.pt", contents), cwd=imported.folder
    )


def test_an_array_keeps_in_step_with_skipped_rows_and_has_its_gaps_filled(imported):
    path = imported.write("a.npy", npy([1, 2, np.nan, 4]))
    flags = "--edge-features", path, "--skip-bad-rows", "--missing", "zero"
    data = imported("src,dst,time,w\na,b,1,5\na,b,x,6\na,b,3,7\na,b,4,8\n", *flags)
    assert data["features"].tolist() == [[5, 1], [7, 0], [8, 4]]


def test_a_tgl_folder(imported):
    rows = ",src,dst,time,int_roll,ext_roll\n0,3,1,1.0,0,0\n1,3,0,1.0,0,0\n2,0,2,3.5,3,1\n3,2,3,4.0,1,2\n"
    edges = imported.write("WIKI/edges.csv.gz", gzip.compress(rows.encode()))
    imported.write("WIKI/labels.csv", ",node,time,label,ext_roll\n0,3,1,7,0\n1,1,2,8,0\n2,0,3.5,9,1\n")
    imported.write("WIKI/edge_features.pt", (TENSORS / "float32.pt").read_bytes())
    imported.write("WIKI/node_features.npy", npy(-MATRIX))
    data = imported.files(edges.parent)
    assert (data["name"], data["splits"]) == (list("3102"), [2, 3])
    assert_array_equal(data["label"], [7, 7, 9, np.nan])
    assert_array_equal(data["features"], MATRIX)
    assert_array_equal(data["node_features"], -MATRIX[[3, 1, 0, 2]])
    assert "1 of the 3 labels" in data["notes"]
    assert not {"label", "features", "node_features"} & set(imported.files(edges.parent, "--no-siblings"))
    assert "edge_features.pt is not read; name the folder" in imported.files(edges)["notes"]


def test_dyglib_files(imported):
    text = ",u,i,ts,label,idx\n0,1,2,0.0,0,1\n2,2,3,5.0,1,3\n"
    assert "features" not in imported(text, name="ml_a.csv")
    imported.write("ml_a.npy", npy(MATRIX))
    imported.write("ml_a_node.npy", npy(np.zeros((4, 172))))
    data = imported(text, name="ml_a.csv")
    assert_array_equal(data["features"], MATRIX[[1, 3]])
    assert not {"node_features", "side"} & set(data)
    assert "ml_a_node.npy is left out, since it is all zeros" in data["notes"]
    imported.write("ml_b.csv", text)
    assert "both hold events" in imported.files_refusal(imported.folder)


@pytest.mark.parametrize(
    ("name", "text", "features"),
    [
        ("coin_edgelist_v2", "day,src,dst,weight\n9,0xa,0xb,2.5\n", [[2.5]]),
        ("review_edgelist_v2", "ts,source,target,weight\n9,0xa,0xb,5\n", [[5]]),
        ("comment_edgelist", "ts,src,dst,num_words,score\n9,0xa,0xb,30,-2\n", [[30, -2]]),
        ("comment_edgelist", "ts,src,dst,subreddit,num_words,score\n9,0xa,0xb,30,-2\n", [[30, -2]]),
        ("comment_edgelist", "ts,src,dst,subreddit,num_words,score\n9,0xa,0xb,7,30,-2\n", [[7, 30]]),
        ("uci_edgelist", "u,i,ts,label,idx\n0xa,0xb,9,0,1\n", [[1]]),
        (
            "wiki_edgelist_v2",
            "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n0xa,0xb,9,0,1,2\n",
            [[1, 2]],
        ),
        ("flight_edgelist_v2", "day,src,dst,callsign,typecode\n9,0xa,0xb,AB12,\n", None),
    ],
)
def test_tgb_edge_lists(imported, name, text, features):
    data = imported.files(imported.write(f"tgb/tgbl-{name}.csv", text).parent)
    assert (data["pairs"], data["time"].tolist()) == ([("0xa", "0xb")], [9])
    assert_array_equal(data.get("features"), features)


def test_the_arrays_of_a_public_set(imported):
    folder = shared("data/uslegis")
    data = imported.files(folder)
    assert_array_equal(data["features"], np.load(folder / "ml_USLegis.npy")[1:].astype("f4"))
    assert "node_features" not in data
