"""`tgpipe import`: gaps, scaling, and the features of nodes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from forms import HEADER

EVENTS = HEADER + "a,b,1\nb,c,2\na,c,3\nc,d,4\n"


@pytest.mark.parametrize("missing", ["zero", "mean"])
@pytest.mark.parametrize(
    ("flags", "share"), [([], 0), (["--normalize"], 0.7), (["--normalize", "--fit-share", 0.4], 0.4)]
)
def test_gaps_and_scales_come_from_training_rows(imported, missing, flags, share):
    rng = np.random.default_rng(0)
    times = rng.integers(40, size=200)
    values = np.c_[rng.normal(size=200) + times, rng.normal(1e6, 3, 200), np.full(200, 7)].astype("f4")
    values[:, :2][rng.random((200, 2)) < 0.2] = np.nan
    rows = [
        f"a,b,{t}," + ",".join(map(repr, row)) + "\n" for t, row in zip(times, values.tolist(), strict=True)
    ]
    text = "src,dst,time,f0,f1,f2\n" + "".join(rows).replace("nan", "")
    data = imported(text, "--missing", missing, *flags, env={"TGPIPE_CHUNK_BYTES": "100"})
    assert f": {np.isnan(values).sum()}\n" in data["notes"]

    values = values[np.argsort(times, kind="stable")].astype(float)
    training = np.sort(times) <= np.quantile(times, share or 0.7)
    values = np.where(np.isnan(values), np.nanmean(values[training], 0) * (missing == "mean"), values)
    if flags:
        spread = values[training].std(0)
        values = (values - values[training].mean(0)) / np.where(spread, spread, 1)
    assert_allclose(data["features"], values, rtol=1e-6, atol=1e-6)


def test_stored_splits_say_what_is_fitted(imported):
    text = "src,dst,time,w,kind,ext_roll\na,b,1,1,x,0\na,b,2,5,y,0\na,b,3,9,y,1\na,b,4,11,z,1\n"
    data = imported(text, "--normalize", "--columns", "src,dst,time,feature,category,split")
    assert data["features"].tolist() == [[-1, 1, 0, 0], [1, 0, 1, 0], [3, 0, 1, 0], [4, 0, 0, 1]]


@pytest.mark.parametrize(
    "table",
    [
        "id,x,y\nd,7,8\nzed,0,0\na,1,2\nb,3,4\nc,5,6\n",
        "a 1 2\nb 3 4\nc 5 6\nd 7 8\n",
        "Our people\n\naccount;town;x;y\na;Rome;1,0;2\nb;Oslo;3;4\nc;;5;6\nd;Bern;7;8\n",
        ",x,node_id,label,y\n0,1,a,1,2\n1,3,b,0,4\n2,5,c,1,6\n3,7,d,0,8\n",
        "Who,Values,Values\nid,x,y\na,1,2\nb,3,4\nc,5,6\nd,7,8\n",
        ",0,1\na,1,2\nb,3,4\nc,5,6\nd,7,8\n",
        '"x" "y"\n"a" 1 2\n"b" 3 4\n"c" 5 6\n"d" 7 8\n',
        "# id\tx\ty\na\t1\t2\nb\t3\t4\nc\t5\t6\nd\t7\t8\n",
    ],
)
def test_node_tables(imported, table):
    data = imported(EVENTS, "--node-features", imported.write("nodes.csv", table))
    assert data["node_features"].tolist() == [[1, 2], [3, 4], [5, 6], [7, 8]]


@pytest.mark.parametrize("columns", ["category,id,feature", "id=who,category=town,feature=age"])
def test_node_categories_gaps_and_scales(imported, columns):
    table = imported.write("nodes.csv", "town,who,age\nParis,zed,99\nOslo,b,30\nRome,a,10\nBern,d,50\n")
    flags = "--node-features", table, "--node-columns", columns
    data = imported(EVENTS, *flags, "--missing", "mean")
    assert data["node_features"].tolist() == [[1, 0, 0, 10], [0, 1, 0, 30], [0, 0, 0, 20], [0, 0, 1, 50]]
    assert "no row for 1 nodes, such as 'c'" in data["notes"]
    assert "their ids have no events: 1 of 4" in data["notes"]
    ages = imported(EVENTS, *flags, "--missing", "mean", "--normalize")["node_features"][:, 3]
    assert_allclose(ages, np.array([-10, 10, 0, 30]) / np.std([10, 30, 20]), rtol=1e-6)


def test_the_two_sides_have_features_of_their_own(imported):
    text = "user,item,time\n1,1,1\n2,1,2\n"
    users, items = imported.write("users", "1,10\n2,20\n"), imported.write("items", "item,x,y\n1,3,4\n")
    data = imported(text, "--src-features", users, "--dst-features", items)
    assert data["node_features"].tolist() == [[10, 0, 0], [0, 3, 4], [20, 0, 0]]
    assert "line 1: '1' is both a source and a destination" in imported.refusal(
        text, "--node-features", users
    )
    assert "needs --bipartite" in imported.files_refusal(
        imported.write("in.csv", EVENTS), "--src-features", users
    )


@pytest.mark.parametrize(
    ("table", "flags", "cause"),
    [
        ("a,1\nb,2\nd,4\n", [], "no row for 1 nodes, such as 'c'; --missing zero"),
        ("a,1\nb,2\na,3\n", [], "line 3: the id 'a' has had a row already"),
        ("a,1\nb,x\nc,3\n", [], "line 2, column 2 (feature): 'x' is not a number"),
        ("a,1\nb,\nc,3\n", [], "line 2, column 2 (feature): the value is missing"),
        ("a,x\nb,y\n", [], "no column of numbers; --node-columns id,category"),
        ("a\nb\n", [], "no rows of an id and its values"),
        ("a,1\n", ["--node-columns", "skip,feature"], "--node-columns doesn't say which column is id"),
        ("a,1\n", ["--node-columns", "id,feature:2"], "--node-columns lists 3 columns, but there are 2"),
    ],
)
def test_bad_node_tables(imported, table, flags, cause):
    assert cause in imported.refusal(EVENTS, "--node-features", imported.write("nodes.csv", table), *flags)


NUMBERED = HEADER + "1,2,10\n2,3,20\n"


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ('"id" "age"\n"1" 3 33\n"2" 1 11\n"3" 2 22\n', []),
        ('"id" "age"\n"1" 3 33\n"2" 1 11\n"3" 2 22\n', ["--node-columns", "id=id,feature=age"]),
        ('"id" "age"\n"1" 3 33\n"2" 1 11\n"3" 2 22\n', ["--node-columns", "skip,id,feature"]),
        ('"age"\n"3" 33\n"1" 11\n"2" 22\n', []),
        ('"People"\n"id","age"\n"3",33\n"1",11\n"2",22\n', []),
        ("id\tage\n2\t3\t33\n3\t1\t11\n1\t2\t22\n", []),
        ("id,age\n1,11,\n2,22,\n3,33,\n", []),
        (",age\n1,11\n2,22\n3,33\n", []),
        (",Unnamed: 0,id,age\n0,0,3,33\n1,1,1,11\n2,2,2,22\n", []),
        ("id,sex,age,land\n1,F,11,NO\n2,M,22,NO\n3,F,33,SE\n", []),
    ],
)
def test_tables_of_nodes_as_r_and_pandas_write_them(imported, text, flags):
    data = imported(NUMBERED, "--node-features", imported.write("nodes.txt", text), *flags)
    assert data["node_features"].tolist() == [[11], [22], [33]]


def test_row_names_beside_ids_that_are_words(imported):
    nodes = imported.write("nodes.txt", '"user" "age"\n"5" "b" 22\n"2" "a" 11\n')
    assert imported(HEADER + "a,b,1\n", "--node-features", nodes)["node_features"].tolist() == [[11], [22]]


@pytest.mark.parametrize("top", ["id,features", "node table", "node features"])
def test_short_lines_above_nodes_that_are_no_header_of_r(imported, top):
    rows = "1,2,10\n2,3,20\n3,1,30\n" if "," in top else "1 0.5 10\n2 1.5 20\n3 2.5 30\n"
    data = imported(NUMBERED, "--node-features", imported.write("nodes.txt", f"{top}\n{rows}"))
    assert data["node_features"][:, 1].tolist() == [10, 20, 30]


def test_one_word_among_truths_is_a_fault(imported):
    nodes = imported.write("nodes.csv", "id,age,member\n1,11,true\n2,22,?\n3,33,false\n")
    assert "line 3, column 3" in imported.refusal(NUMBERED, "--node-features", nodes)


@pytest.mark.parametrize(
    "header", ['"","customer","age"', "index,customer,age", "customer,age", ",Unnamed: 0,age"]
)
def test_an_index_is_not_taken_for_ids_that_another_column_has(imported, header):
    nodes = imported.write("nodes.csv", f'{header}\n"1",3,33\n"2",1,11\n"3",2,22\n')
    message = imported.refusal(NUMBERED, "--node-features", nodes)
    assert "or in column 2 (" in message and "--node-columns" in message


def test_advice_on_a_word_suits_its_column(imported):
    nodes = imported.write("nodes.csv", "id,age\n1,11\n2,old\n3,33\n")
    assert "--node-columns can make" in imported.refusal(NUMBERED, "--node-features", nodes)
    assert "the other labels are" in imported.refusal("src,dst,time,label\na,b,1,0\na,b,2,1\na,b,3,fraud\n")
