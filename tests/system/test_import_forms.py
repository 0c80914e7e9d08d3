"""Forms in which logs and public data sets come, and the values in them."""

import gzip
import json

import h5py
import pytest
from numpy.testing import assert_array_equal

from harness import tgpipe
from importing import assert_same
from using import RUNNING, table, use

HEADER = "src,dst,time,weight\n"


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_json_lines_give_the_data_set_of_csv(imported):
    rows = [(f'a "{i % 7}", é', i % 5, 1_700_000_000_000_000_000 + i, i / 7) for i in range(90_000)]
    wanted = imported(HEADER + "".join('"{}",{},{},{}\n'.format(a.replace('"', '""'), *r) for a, *r in rows))
    records = [{"weight": w, "note": "x\ny" * 30, "src": a, "dst": b, "time": t} for a, b, t, w in rows]
    records[1] = dict(reversed(records[1].items())) | {"extra": [{}]}
    assert_same(imported(gzip.compress(json_lines(records).encode(), 1)), wanted)


def test_nested_keys_and_arrays(imported):
    records = [{"user": {"id": 1}, "item": 2, "ts": 3, "tags": ["x", "y"]}]
    records += [{"user": {"id": 2}, "item": 2, "ts": 4, "tags": [], "paid": True}]
    flags = "--columns", "src=user.id,dst=item,time=ts,tags=tags,label=paid"
    data = imported(json_lines(records).replace("\n", "\r\n"), *flags)
    assert (data["pairs"], data["features"].tolist()) == ([("1", "2"), ("2", "2")], [[1, 1], [0, 0]])
    assert_array_equal(data["label"], [float("nan"), 1])
    later = {"tags": ["y"], "ts": 5, "item": 9, "user": {"id": 1}}
    assert imported.append(json_lines([later]))["features"][-1].tolist() == [0, 1]


def test_a_zeek_log(imported):
    top = "#separator \\x09\n#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tduration\n"
    top += "#types\ttime\ta\tb\tc\td\te\n"
    text = (
        top + "1.5\tC1\t::1\t80\t10.0.0.2\t-\n2.5\tC2\t10.0.0.2\t81\t::1\t0.5\n#close\t2020-01-01-00-00-00\n"
    )
    assert imported(text)["pairs"] == [("::1", "10.0.0.2"), ("10.0.0.2", "::1")]
    data = imported(text, "--columns", "src=3,dst=id.resp_h,time=ts,feature=duration", "--missing", "zero")
    assert data["features"].tolist() == [[0], [0.5]]
    assert len(imported.append(top + "3\tC3\ta\t1\tb\t-\n")["pairs"]) == 3


def test_movielens_has_two_sides(imported):
    assert imported("1::1::5::978300760\n")["name"] == ["1", "1"]


@pytest.mark.parametrize(
    ("cells", "flags", "values"),
    [
        (["1,000.5", "-2,500"], [], [1000.5, -2500]),
        (["1,000", "0.5"], [], [1000, 0.5]),
        (["1.000,5", "2.500"], [], [1000.5, 2500]),
        (["1,234,567", "1,000"], [], [1234567, 1000]),
        (["1'000.5", "2 500"], [], [1000.5, 2500]),
        (["1\u00a0000,5", "2,5"], [], [1000.5, 2.5]),
        (["1,000", "2"], ["--decimal", "point"], [1000, 2]),
        (["1,000", "2"], ["--decimal", "comma"], [1, 2]),
        (["1.000", "2.500"], [], [1, 2.5]),
    ],
)
def test_thousands(imported, cells, flags, values):
    data = imported(HEADER + "".join(f'a,b,1,"{cell}"\n' for cell in cells), *flags)
    assert data["features"][:, 0].tolist() == values


@pytest.mark.parametrize(
    "cells", [["1,000", "2"], ["1.000", "2,500"], ["0.5", "1,00,000"], ["0.5", "12,34.5"]]
)
def test_doubtful_thousands_are_refused(imported, cells):
    assert "column 4" in imported.refusal(HEADER + "".join(f'a,b,1,"{cell}"\n' for cell in cells))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("genres", ["b|a", "", "c|b|b"]),
        ("genres", ["b, a", "NA", "c; b"]),
        ("genres", ["['b', 'a']", "[]", "['c', 'b']"]),
        ("genres:token_seq", ["b a", "", "c b"]),
    ],
)
def test_tags(imported, name, cells):
    text = f"src,dst,time,{name}\n" + "".join(f'a,b,{i},"{cell}"\n' for i, cell in enumerate(cells))
    data = imported(text, "--columns", "src=src,dst=dst,time=time,tags=genres")
    assert data["import"]["features"] == [f"{name}={tag}" for tag in "bac"]
    assert data["features"].tolist() == [[1, 1, 0], [0, 0, 0], [1, 0, 1]]
    assert imported.append(f'a,b,9,"{cells[2].replace("b", "new")}"\n')["features"][-1].tolist() == [0, 0, 1]


def test_tags_of_nodes(imported):
    nodes = imported.write("movies.dat", "1::Toy Story (1995)::Animation|Comedy\n2::Heat (1995)::Action\n")
    data = imported(
        "1::2::5::978300760\n1::1::5::978300761\n", "--dst-features", nodes, "--dst-columns", "id,skip,tags"
    )
    assert data["node_features"].tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 1]]


def test_a_column_named_split(imported):
    rows = "src,dst,time,split\na,b,1,{}\na,b,2,{}\na,b,3,{}\n"
    assert imported(rows.format("train", "valid", "test"))["splits"] == [1, 2]
    assert imported(rows.format("2:1", "3:1", "4:1"))["splits"] == [None, None]


def test_a_whole_label_keeps_its_digits(imported):
    assert imported("src,dst,time,label\na,b,1,3\n")["label"].dtype == "float32"
    assert imported.append("a,b,2,20240001\n")["label"].tolist() == [3, 20240001]
    assert imported.append("a,b,3,4\n")["label"].tolist() == [3, 20240001, 4]


def test_labels_that_are_words(imported, tmp_path):
    words = ["=fraud" if i % 5 == 0 else "" if i == 1 else "no" for i in range(60)]
    data = imported(
        "src,dst,time,label\n" + "".join(f"{i % 7},{i % 4},{i},{w}\n" for i, w in enumerate(words))
    )
    assert_array_equal(data["label"][:3], [1, float("nan"), 0])
    tgpipe(
        "train",
        imported.output,
        "-o",
        tmp_path / "run",
        "--task",
        "event",
        "--dim",
        4,
        "--epochs",
        1,
        *RUNNING,
    )
    assert imported.append("1,2,60,review\n1,2,61,NO\n")["label"][-2:].tolist() == [2, 0]
    with h5py.File(imported.output) as file:
        assert file["import/classes"].asstr()[:].tolist() == ["no", "=fraud", "review"]
    rows = table(use("predict", tmp_path / "run").stdout)
    assert list(rows[0])[-2:] == ["p_no", "p_=fraud"]
    assert {row["class"] for row in rows} <= {"no", "'=fraud"}


def test_words_in_a_file_of_labels(imported):
    labels = imported.write("labels.csv", "node,time,label\na,1,bot\nb,2,human\nb,3,human\n")
    assert imported("a,b,1\nb,c,2\nb,a,3\n", "--columns", "src,dst,time", "--labels", labels)[
        "label"
    ].tolist() == [1, 0, 0]


def test_an_encoding_by_its_name(imported):
    text = (HEADER + "東京,大阪,1,2\n").encode("shift-jis")
    assert imported(text, "--encoding", "SHIFT-JIS")["pairs"] == [("東京", "大阪")]
    assert "can't read klingon" in imported.refusal(text, "--encoding", "klingon")


def test_a_counter_may_pass_through_the_units_of_unix_time(imported):
    assert len(imported("src,dst,time\na,b,1700000000\na,b,1700000000000\na,b,5000\n")["pairs"]) == 3
