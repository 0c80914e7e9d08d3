"""`tgpipe import`: every form of the same events gives one data set."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from forms import HEADER, draw_events, render
from harness import shared, tgpipe
from importing import load


@pytest.mark.parametrize("seed", range(60))
def test_every_form_gives_the_same_data_set(imported, seed):
    rng = np.random.default_rng(seed)
    events = draw_events(rng, 60)
    data = imported(render(events, rng), env={"TGPIPE_CHUNK_BYTES": str(rng.choice([1, 300, 10**6]))})
    events.sort(key=lambda event: event[2])
    assert data["pairs"] == [event[:2] for event in events]
    assert data["name"] == list(dict.fromkeys(end for event in events for end in event[:2]))
    assert data["time"].dtype == np.int64
    assert_array_equal(data["time"], [event[2] for event in events])
    assert_array_equal(data["label"], [event[3] for event in events])
    assert_array_equal(data["features"], np.float32([event[4] for event in events]))


@pytest.mark.parametrize("kind", [np.int64, np.float64])
def test_times_of_any_size_are_sorted_stably(imported, kind):
    rng = np.random.default_rng(2)
    times = rng.choice(
        rng.normal(size=500) * 10.0 ** rng.integers(-3, 19 if kind is np.int64 else 15, 500), 3000
    )
    times = times.astype(kind).tolist()
    data = imported("src,dst,time,weight\n" + "".join(f"a,b,{time},{i}\n" for i, time in enumerate(times)))
    assert data["time"].tolist() == sorted(times)
    assert_array_equal(data["features"][:, 0], np.argsort(times, kind="stable"))


def test_a_file_longer_than_the_reader_holds(imported):
    padding = "é" * 300
    rows = [f'{i % 97},"{padding}\r\n{padding}",n{i % 89},{-i},{i}\r\n' for i in range(25000)]
    text = "src,remark,dst,time,weight\r\n" + "".join(rows)
    data = imported(text)
    assert_array_equal(data["features"][:, 0], np.arange(25000)[::-1])
    assert data["pairs"] == [(str(i % 97), f"n{i % 89}") for i in reversed(range(25000))]
    assert "line 50002, column 4" in imported.refusal(text + "1,,2,never,3")


def test_standard_input_and_mpirun(imported):
    result = tgpipe("import", "-", "-o", imported.output, input="5 6 1700000000\n")
    assert result.stdout == f"{imported.output}: 1 events, 2 nodes, 0 edge features\n"
    assert load(imported.output)["pairs"] == [("5", "6")]
    assert imported(HEADER + "a,b,1\n", ranks=2)["notes"].count("column 1 (src): src") == 1


def test_later_events_change_no_number(imported):
    early = "c,d,2\na,b,1\n"
    assert imported(HEADER + early)["name"] == list("abcd")
    assert imported(HEADER + "e,d,3\n" + early)["name"] == list("abcde")


def test_what_might_surprise_is_noted(imported):
    notes = imported(HEADER + "5,5.0,1\n# tag,5,2\nNaN,5,3\n")["notes"]
    assert "'NaN' is a node like any other" in notes
    assert "comment lines skipped: 1, the last on line 3" in notes
    assert imported(HEADER + "#tag,5,2\n", "--no-comments")["pairs"] == [("#tag", "5")]


@pytest.mark.parametrize(
    ("cells", "flags", "times"),
    [
        (
            ["1700000000000000002", "1700000000000000001", "-5"],
            [],
            [-5, 1700000000000000001, 1700000000000000002],
        ),
        (["2.0", "1.7e9", "+1"], [], [1, 2, 1700000000]),
        (["3", "1700000000.000001", "-0.5", "2"], [], [-0.5, 2.0, 3.0, 1700000000.000001]),
        (["1,234"], ["--decimal", "comma"], [1.234]),
        (["1970-01-02", "1970-01-02T00:01Z", "1970-01-02 01:00:01 +0030"], [], [86400, 86460, 88201]),
        (["1969-12-31 23:59:59.25", "1970-01-01 00:00:01 UTC"], [], [-0.75, 1.0]),
        (["02/01/1970", "13/01/1970"], [], [86400, 12 * 86400]),
        (["1/2/1970 12:00 AM", "1/13/1970 1:00:05 PM"], [], [86400, 12 * 86400 + 13 * 3600 + 5]),
        (["02.01.1970 00:01"], [], [86460]),
        (["Jan 2, 1970"], [], [86400]),
        (["02/01/1970 00:01"], ["--time-format", "%d/%m/%Y"], [86460]),
        (["19700102"], ["--time-format", "%Y%m%d"], [86400]),
        (["70-01-01 01h00m02.5+01:00"], ["--time-format", "%y-%m-%d %Hh%Mm%S.%f%z"], [2.5]),
    ],
)
def test_times(imported, cells, flags, times):
    text = "src;dst;time\n" + "".join(f"a;b;{cell}\n" for cell in cells)
    found = imported(text, *flags, env={"TZ": "JST-9"})["time"]
    assert (found.tolist(), found.dtype) == (times, np.array(times).dtype)


def test_postgresql(imported):
    data = imported("src\tdst\ttime\tlabel\tw\na\t\\N\t1\t\\N\tt\na\tb\t2\tt\tf\n")
    assert_array_equal(data["label"], [np.nan, 1])
    assert data["features"].tolist() == [[1], [0]]
    assert "'\\N' is a node like any other" in data["notes"]


@pytest.mark.parametrize(
    ("row", "note"),
    [
        ("a,b,20231231", "add --time-format %Y%m%d\n"),
        ("a,b,20231231235959", "add --time-format %Y%m%d%H%M%S\n"),
    ],
)
def test_doubtful_values_are_noted(imported, row, note):
    assert note in imported(HEADER + row)["notes"]


def test_plain_values_are_not_noted(imported):
    assert "note:" not in imported(HEADER + "12e45,+4912,20231231\na,b,20231232\n")["notes"]


def test_zones_by_name(imported):
    flags = "--time-format", "%d %H:%M %Z %Y"
    text = HEADER + "".join(f"a,b,02 00:01 {zone} 1970\n" for zone in ("UTC", "GMT", "Z"))
    assert imported(text, *flags)["time"].tolist() == [86460] * 3
    message = imported.refusal(text + "a,b,02 00:01 EST 1970\n", *flags)
    assert "line 5, column 3" in message
    assert "%Z reads only UTC" in message


def test_cells_that_span_lines(imported):
    data = imported('x,src,dst,time,y\n"one\ntwo",a,b,1,c\nc,a,b,2,"one\ntwo, three"\n')
    assert data["time"].tolist() == [1, 2]
    assert "spans lines: 2, the last from line 4" in data["notes"]


def test_comments_that_are_no_rows(imported):
    assert imported(HEADER + "a,b,1\n#todo\n## a,b,2\n#src,dst,time\n")["time"].tolist() == [1]


@pytest.mark.parametrize(
    ("name", "columns", "events", "nodes"),
    [
        ("wikipedia/wikipedia.csv", None, 157474, 9227),
        ("uci/ml_uci.csv", None, 59835, 1899),
        ("enron/ml_enron.csv", None, 125235, 184),
        ("uslegis/ml_USLegis.csv", None, 60396, 225),
        ("bitcoin-labelled/ml_bitcoinotc.csv", None, 35592, 5881),
        ("snap/CollegeMsg.txt.gz", None, 59835, 1899),
        ("snap/soc-sign-bitcoinotc.csv.gz", None, 35592, 5881),
        ("snap/sx-mathoverflow.txt.gz", None, 506550, 24818),
        ("konect/out.munmun_digg_reply", None, 87627, 30398),
        ("sociopatterns/Contacts_Hospital.csv", "time,src,dst,category,category", 32424, 75),
        ("canparl/canVote_edgelist.txt", "time,src,dst,feature", 74478, 734),
        ("movielens/ratings.csv", None, 100004, 671 + 9066),
    ],
)
def test_public_data(tmp_path, name, columns, events, nodes):
    flags = ["--columns", columns] if columns else []
    tgpipe("import", shared("data") / name, "-o", tmp_path / "a.h5", *flags)
    found = json.loads(tgpipe("inspect", tmp_path / "a.h5", "--json").stdout)
    assert (found["events"], found["nodes"]) == (events, nodes)


def test_the_quotes_of_spark(imported):
    text = 'src,dst,time,text\n"The \\"Rock\\" J",b,1,"he said \\"hi\\", then left"\n'
    assert imported(text)["pairs"] == [('The "Rock" J', "b")]
    plain = 'src,dst,time\n"C:\\","a\\""b",1\n'
    assert imported(plain)["pairs"] == [("C:\\", 'a\\"b')]
    doubtful = 'src,dst,time\n"5\\", long","C:\\\\",1\n'
    assert imported(doubtful, "--quotes", "backslash")["pairs"] == [('5", long', "C:\\")]
