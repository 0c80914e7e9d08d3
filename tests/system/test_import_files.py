"""`tgpipe import`: many files, splits, and one data set from every layout and way of arriving."""

import numpy as np
import pytest

from forms import HEADER, NAMES, draw_events, render
from importing import assert_same


@pytest.mark.parametrize("seed", range(12))
def test_pieces_in_any_forms_give_the_same_data_set(imported, seed):
    rng = np.random.default_rng(seed)
    events = sorted(draw_events(rng, 45), key=lambda event: event[2])
    names, chunks = NAMES[seed % 3], {"TGPIPE_CHUNK_BYTES": str(rng.choice([1, 300, 10**6]))}
    whole = imported(render(events, rng))
    a, b, c = (
        imported.write(str(i), render(events[i : i + 15], rng, names, dates=seed % 2)) for i in (0, 15, 30)
    )
    assert_same(imported.files(a, b, c, env=chunks), whole)
    split = imported.files(a, "--val", b, "--test", c)
    assert_same(split, whole)
    assert split["splits"] == [15, 30]
    imported.files(a)
    assert_same(imported.run("append", imported.output, b, c, env=chunks), whole)


@pytest.mark.parametrize("seed", range(4))
def test_every_layout_gives_the_same_data_set(imported, seed):
    rng = np.random.default_rng(seed)
    rows = np.c_[rng.integers(1, 9, (40, 2)), rng.integers(12, size=40), rng.integers(2, size=40)].tolist()
    edges, nodes = rng.normal(size=(40, 3)).astype("f4"), rng.normal(size=(9, 2)).astype("f4")

    def table(header, rows):
        return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)

    keyed = imported.write("nodes.csv", table("id,x,y", [[i, *nodes[i]] for i in rng.permutation(9)]))
    full = [[*row, *features] for row, features in zip(rows, edges, strict=True)]
    expected = imported(table("src,dst,time,label,f0,f1,f2", full), "--node-features", keyed)
    assert expected["node_features"].tolist() == nodes[list(map(int, expected["name"]))].tolist()

    jodie = table("user_id,item_id,timestamp,state_label,comma_separated_list_of_features", full)
    assert_same(imported(jodie, "--no-bipartite", "--node-features", keyed), expected)

    tgl = imported.write(
        "tgl/edges.csv", table(",src,dst,time", [[i, *row[:3]] for i, row in enumerate(rows)])
    )
    imported.write(
        "tgl/labels.csv", table(",node,time,label", [[i, a, t, y] for i, (a, _, t, y) in enumerate(rows)])
    )
    np.save(tgl.with_name("edge_features.npy"), np.asfortranarray(edges))
    np.save(tgl.with_name("node_features.npy"), nodes)
    assert_same(imported.files(tgl.parent), expected)

    dyglib = imported.write(
        "dyglib/ml_x.csv", table(",u,i,ts,label,idx", [[i, *row, i + 1] for i, row in enumerate(rows)])
    )
    np.save(dyglib.with_name("ml_x.npy"), np.r_[np.zeros((1, 3)), edges])
    np.save(dyglib.with_name("ml_x_node.npy"), nodes)
    assert_same(imported.files(dyglib.parent), expected)


def test_later_files_follow_the_first(imported):
    files = [
        "buyer,item,when,qty,price\na,p,13/01/1970,1,2\n",
        "PRICE;note;when;item;qty;buyer\n4,5;x;02/01/1970;q;3;b\n",
        "c,r,1970-01-03,5,6\n",
        "buyer,item,when,qty,price\n",
        "",
    ]
    paths = [imported.write(f"{i}.csv", text) for i, text in enumerate(files)]
    data = imported.files(*paths, "--columns", "src=buyer,dst=item,time=when,feature=qty+price")
    assert data["pairs"] == [("b", "q"), ("c", "r"), ("a", "p")]
    assert (data["time"] // 86400).tolist() == [1, 2, 12]
    assert data["features"].tolist() == [[3, 4.5], [5, 6], [1, 2]]
    assert data["notes"].count("has no events") == 2


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("src,dst,time,rating\nb,c,2,1\n", "none is 'w' (feature), as "),
        ("b,c,2024-01-01,1\n", "'2024-01-01' is not a number; if the times are dates"),
        ("b,c,2\n", "it has 3 columns, but "),
        ("time;w;dst;src\n1;5;b;a\n", "second.csv was already added"),
        ("src,dst,time,w\nb,c,2,x\n", "second.csv, line 2, column 4 (w)"),
    ],
)
def test_a_later_file_that_does_not_fit(imported, second, cause):
    assert cause in imported.refusal("src,dst,time,w\na,b,1,5\n", imported.write("second.csv", second))


def test_only_empty_files(imported):
    assert "none of the inputs" in imported.files_refusal(
        imported.write("a", HEADER), imported.write("b", "")
    )


def test_splits_by_files(imported):
    later = imported.write("later.csv", HEADER + "c,d,7\nb,c,5\n")
    assert imported(HEADER + "a,b,5\n", "--test", later)["splits"] == [1, 1]
    assert imported(HEADER + "a,b,5\n", "--val", later)["splits"] == [1, 3]
    message = imported.refusal(HEADER + "a,b,6\n", "--val", later)
    assert "later.csv, line 3: this validation event is earlier than a training event" in message


def test_splits_by_a_column(imported):
    flags = "--columns", "src,dst,time,split"
    data = imported("c,x,5,test\nb,x,5,Valid\na,x,5,0\nd,x,9,2\n", *flags)
    assert (data["name"], data["splits"]) == (list("axbcd"), [1, 2])
    assert "line 2: this training event is later" in imported.refusal("a,b,1,1\na,b,2,0\n", *flags)
    assert "line 1, column 4 (split): '3' is not a split" in imported.refusal("a,b,1,3\n", *flags)
