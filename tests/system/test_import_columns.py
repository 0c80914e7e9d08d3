"""`tgpipe import`: what a table's columns are taken for, and where its rows begin."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from forms import GOOD, HEADER


def test_it_says_and_records_what_it_did(imported):
    data = imported(
        "Report\nid;when;from;to;kind;price\n1;5;a;b;x;0,5\n",
        "--columns",
        "skip,time,src,dst,category,feature",
    )
    assert data["notes"].splitlines()[:8] == [
        f"{imported.folder}/in.csv: delimiter semicolon, header on line 2, decimal commas",
        "  line 1 is skipped as a title: Report",
        "  column 1 (id): skipped",
        "  column 2 (when): time",
        "  column 3 (from): src",
        "  column 4 (to): dst",
        "  column 5 (kind): category",
        "  column 6 (price): feature",
    ]
    assert data["import"] == {
        "header": ["id", "when", "from", "to", "kind", "price"],
        "features": ["kind=x", "price"],
    }
    recorded = [data["settings"][key] for key in ("columns", "delimiter", "decimal", "bipartite")]
    assert recorded == [b"skip,time,src,dst,category,feature", b"semicolon", b"comma", 0]


def test_columns_by_name_with_categories(imported):
    text = "qty,when,note,colour,item,buyer,unit price\n"
    text += "2,9,,red,p,a,1.5\ntrue,8,x,blue,q,b,2.5\n4,10,,red,p,b,3.5\n"
    data = imported(text, "--columns", "src=Buyer,dst=item,time=when,feature=unit price+qty,category=colour")
    assert data["pairs"] == [("b", "q"), ("a", "p"), ("b", "p")]
    assert data["import"]["features"] == ["qty", "colour=blue", "colour=red", "unit price"]
    assert data["features"].tolist() == [[1, 1, 0, 2.5], [2, 0, 1, 1.5], [4, 0, 1, 3.5]]


@pytest.mark.parametrize(
    ("text", "flags", "columns"),
    [
        ("2 1 10\n1 1 20\n", [], "src,dst,time"),
        ("1 3 1700000009\n2 4 1700000000\n", [], "src,dst,time"),
        ("  a \t b   1   2020-01-02\n", [], "src,dst,feature,time"),
        ("t,i,j\n1,2,3\n", [], "time,src,dst"),
        (",u,i,ts,label,idx\n0,1,2,3,0,1\n", [], "skip,src,dst,time,label,skip"),
        ("# dst src time\n1 2 3\n", [], "dst,src,time"),
        ("src,dst,time,genres\n1,2,3,a|b|c\n", [], "src,dst,time,skip"),
        ("1,2,3,4,5,6\n", ["--columns", "time, src, dst, feature:3"], "time,src,dst,feature:3"),
        ("1,2,3,\n", ["--columns", "time,src,dst,label"], "time,src,dst,label"),
        ("src dst time w\n1 2 3,5 4,5\n", [], "src,dst,time,feature"),
        ("1 2 3,5 1700000000,5\n", ["--delimiter", "blanks"], "src,dst,feature,time"),
    ],
)
def test_columns_that_can_be_told(imported, text, flags, columns):
    assert imported(text, *flags)["settings"]["columns"] == columns.encode()


QUADRUPLES = "".join(f"{i % 9} {i % 2} {(i + 4) % 9} {1000 + i}\n" for i in range(3, 30))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1700000000 5 3\n1700000020 4 2\n", "the last column is not the one"),
        ("1 2 3\n2 3 4\n", "the last column is not the one"),
        ("3 2 9\n2 3 4\n5 1 7\n", "the last column is not the one"),
        ("a,b,x,1700000000\n", "column 3 is not a weight"),
        (QUADRUPLES, "the destinations of the relations"),
        ("1,2,1700000000,0.5,0.1\n", "no header to say what its 5 columns are"),
        ("buyer,seller,when\na,b,2020-01-01\n", "doesn't say which column is src"),
        ("From Bank,Account,To Bank,Account,time\n1,a,2,b,5\n", "doesn't say which column is src"),
        ("src,dst,date,time\na,b,2020-01-01,1577836800\n", "'time' is not the date's time of day"),
        ("user,item,from,to,time\na,b,c,d,1\n", "both column 1 and column 3 src"),
        ("user_id,src_ip,dst_ip,time\na,b,c,1\n", "both column 1 and column 2 src"),
        ("user_id,song_id,artist_id,ts\na,b,c,1\n", "both column 2 and column 3 dst"),
        ("user_id,song_id,ts,target\na,b,1,0\n", "either 'target' or 'song_id'"),
        ("user,thing,ts,target\n" + "a,b,1,0\na,c,2,1\n" * 5, "only two values"),
        ("from,to,created_at\n2020-01-01,2020-01-05,7\n", "'from' is named like src, but holds dates"),
        ("t,u,v\n" + "1,0.25,1.5\n" * 9, "holds fractions"),
        ("start,end,time\n1,2,3\n", "doesn't say which column is src"),
    ],
)
def test_columns_that_cannot_be_told_are_listed(imported, text, cause):
    message = imported.refusal(text)
    assert cause in message
    assert re.findall(r"^ +(\d+)  ", message, re.MULTILINE)[:3] == ["1", "2", "3"]
    assert "perhaps" not in message


@pytest.mark.parametrize(
    ("header", "columns", "bipartite"),
    [
        ("hash,from_address,to_address,block_timestamp", "skip,src,dst,time", False),
        ("Sport,SrcAddr,DstAddr,StartTime", "skip,src,dst,time", False),
        ("uid,id.orig_h,id.resp_h,ts", "skip,src,dst,time", False),
        ("oldbalanceDest,nameOrig,nameDest,date", "skip,src,dst,time", False),
        ("start station name,start station id,end station id,started_at", "skip,src,dst,time", False),
        ("src_name,src,dst,time", "skip,src,dst,time", False),
        ("event,visitorid,itemid,timestamp", "skip,src,dst,time", True),
        ("review_id,user_id,business_id,date", "skip,src,dst,time", True),
        ("user_name,user_id,parent_asin,unixReviewTime", "skip,src,dst,time", True),
    ],
)
def test_names_by_their_parts(imported, header, columns, bipartite):
    data = imported(f"{header}\nx,a,b,1700000000\n")
    assert (data["settings"]["columns"].decode(), "side" in data) == (columns, bipartite)


@pytest.mark.parametrize("top", ["", "a,b,c,d,e,f\n", "A title\nwhat,who,x,y,whom,when\n"])
def test_columns_by_number(imported, top):
    data = imported(top + "1,2,3,4,5,6\nx,7,8,9,5,10\n", "--columns", "src=2,dst=5,time=6,feature=3-4")
    assert (data["pairs"], data["features"].tolist()) == ([("2", "5"), ("7", "5")], [[3, 4], [8, 9]])


def test_names_and_numbers_together(imported):
    data = imported("Account,Account,when:float,3\na,b,1,7\n", "--columns", "src=1,dst=2,time=when,feature=3")
    assert (data["pairs"], data["features"].tolist()) == ([("a", "b")], [[7]])
    assert "there is no column 5" in imported.refusal("a,b,1\n", "--columns", "src=1,dst=2,time=5")


def test_a_list_may_end_with_all_the_rest(imported):
    assert imported("1,a,b,2,3,4\n", "--columns", "time,src,dst,feature:*")["features"].shape == (1, 3)
    assert "features" not in imported("1,a,b\n", "--columns", "time,src,dst,feature:*")


def test_jodie(imported):
    text = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
    data = imported(text + "0,0,0.0,0,1,2,3,4,5,6\n1,0,36.0,1,7,8,9,10,11,12\n")
    assert (data["src"].tolist(), data["dst"].tolist()) == ([0, 2], [1, 1])
    assert (data["name"], data["side"].tolist()) == (["0", "0", "1"], [0, 1, 0])
    assert (data["time"].tolist(), data["label"].tolist()) == ([0, 36], [0, 1])
    assert_array_equal(data["features"], np.arange(1, 13).reshape(2, 6))
    assert "columns 5 to 10: feature" in data["notes"]


@pytest.mark.parametrize(
    ("top", "flags", "nodes"),
    [
        ("u,i,ts", [], 1),
        ("u,i,ts", ["--bipartite"], 2),
        ("userId,movieId,ts", [], 2),
        ("User,Product,ts", ["--no-bipartite"], 1),
        ("% bip unweighted", [], 2),
    ],
)
def test_bipartite(imported, top, flags, nodes):
    assert imported(f"{top}\n5,5,1700000000\n", *flags)["name"] == ["5"] * nodes


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("src,dst,time", "--columns lists 3 columns, but there are 4"),
        ("src,dst,time,feture", "did you mean feature?"),
        ("src,dst,time,feature:0", "'0' is not a count"),
        ("src,dst,feature:2", "doesn't say which column is time"),
        ("src,dst,time,src", "both column 1 and column 4 src"),
        ("src=src,dst=dst,time=when", "no column named 'when'"),
        ("src=src,dst=src,time=time", "'src' is picked twice"),
        ("src=src,dst,time", "write dst=NAME"),
    ],
)
def test_bad_columns(imported, columns, cause):
    assert cause in imported.refusal(GOOD, "--columns", columns)


def test_only_the_ends_lose_their_endings(imported):
    data = imported("FID,tid,uid,ItemId,time\n0,9,a,b,1\n")
    assert data["settings"]["columns"] == b"skip:2,src,dst,time"


@pytest.mark.parametrize("flags", [[], ["--columns", "src,dst,time"]])
def test_a_time_format_tells_events_from_titles(imported, flags):
    text = "alice,bob,1/2/70\nbob,carl,1/3/70\n7,carl,1/4/70\n"
    assert imported(text, "--time-format", "%m/%d/%y", *flags)["time"].tolist() == [86400, 172800, 259200]


@pytest.mark.parametrize("title", ["", "Sales\n"])
@pytest.mark.parametrize("columns", ["src=buyer,dst=seller,time=when", "src,dst,time,skip"])
def test_a_header_decides_the_delimiter(imported, title, columns):
    text = title + "buyer,seller,when,tags\n" + "".join(f"u{i},p{i},{i},a;b;{i + 7}\n" for i in range(30))
    assert imported(text, "--columns", columns)["pairs"] == [(f"u{i}", f"p{i}") for i in range(30)]
    assert "the header doesn't say which column is src" in imported.refusal(text)


@pytest.mark.parametrize("flags", [[], ["--columns", "src,dst,time"]])
@pytest.mark.parametrize("top", ["alice,bob,NA", "alice,bob,", "x,y,nan\n" * 4, "bob,dan,soon"])
def test_a_bad_first_row_is_no_header(imported, top, flags):
    text = f"{top}\nbob,carl,1700000000\ncarl,dan,1700000001\ndan,eve,1700000002\n"
    assert "line 1, column 3 (time)" in imported.refusal(text, *flags)


def test_a_padded_title_is_no_event(imported):
    data = imported("Made by,Alice,\nbuyer,seller,when\na,b,1\n", "--columns", "src,dst,time")
    assert data["pairs"] == [("a", "b")]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ('"src" "dst" "time" "w"\n"9" 10 20 100 0.5\n"4" 11 21 101 1.5\n', []),
        ("src\tdst\ttime\tfeatures\n1\t10\t20\t100\t0.5\n2\t11\t21\t101\t1.5\n", []),
        ('"src","dst","time","features"\n"1",10,20,100,0.5\n"2",11,21,101,1.5\n', []),
        ("a b c d\n1 10 20 100 0.5\n2 11 21 101 1.5\n", ["--columns", "src=a,dst=b,time=c,feature=d"]),
        ("src dst time w\nx 10 20 100 0.5\ny 11 21 101 1.5\n", ["--columns", "skip,src,dst,time,feature"]),
    ],
)
def test_row_names(imported, text, flags):
    data = imported(text, *flags)
    assert data["pairs"] == [("10", "20"), ("11", "21")]
    assert (data["time"].tolist(), data["features"].tolist()) == ([100, 101], [[0.5], [1.5]])
    assert "column 1 is taken for row names" in data["notes"]


def test_short_headers_without_row_names(imported):
    rows = "1,20,100,5,6\n2,21,101,7,8\n"
    assert imported("src,dst,time,comma_separated_list_of_features\n" + rows)["features"].shape == (2, 2)
    assert imported("src,dst,time,features\n" + rows * 2)["features"].shape == (4, 2)
    assert imported(HEADER + "1,5,3,\n2,6,4,\n")["pairs"] == [("1", "5"), ("2", "6")]
    message = imported.refusal(HEADER + "a,b,1,5\nc,d,2,6\n")
    assert "--columns skip,src,dst,time\n" in message
    assert "--columns src,dst,time,skip\n" in message


def test_columns_that_pandas_numbered(imported):
    text = "0,1,2\n10,20,1700000000\n11,21,1700000001\n"
    message = imported.refusal(text)
    assert "line 1 may be an event" in message
    assert "--columns src=0,dst=1,time=2\n" in message
    assert imported(text, "--columns", "src=0,dst=1,time=2")["pairs"] == [("10", "20"), ("11", "21")]
    data = imported(text, "--columns", "src,dst,time")
    assert data["pairs"] == [("0", "1"), ("10", "20"), ("11", "21")]
    assert "line 1 is read as an event" in data["notes"]


@pytest.mark.parametrize(("top", "step"), [("", 1), ("", 3), (",0,1,2\n", 1)])
def test_rows_that_pandas_numbered(imported, top, step):
    text = top + "".join(f"{i * step},10,20,{1700000000 + i}\n" for i in range(25))
    assert "     4  " in imported.refusal(text)
    assert imported(text, "--columns", "skip,src,dst,time")["pairs"] == [("10", "20")] * 25


@pytest.mark.parametrize(
    "text",
    [
        "a:1::b::5::978300760\nc::d::3::978300761\n",
        "user_id:token\titem_id:token\trating:float\ttimestamp:float\na:1\tb\t5\t978300760\nc\td\t3\t978300761\n",
        "%%MatrixMarket matrix coordinate integer general\n%\n9 9 2\na:1 b 978300760\nc d 978300761\n",
        'from,to,date\na:1,b,"Sun, 31 Dec 2000 14:12:40 -0800"\nc,d,"Sun, 31 Dec 2000 22:12:41 GMT"\n',
    ],
    ids=["MovieLens", "RecBole", "Matrix Market", "mail"],
)
def test_other_tools_tables(imported, text):
    data = imported(text)
    assert (data["pairs"], data["time"].tolist()) == ([("a:1", "b"), ("c", "d")], [978300760, 978300761])


def test_double_colons_in_ids_are_no_delimiter(imported):
    assert imported("fe80::1,fe80::2,1700000000\n")["pairs"] == [("fe80::1", "fe80::2")]


def test_a_row_between_colons_is_not_lost_as_a_comment(imported):
    assert "looks like a row" in imported.refusal("a::b::1700000000\n#c::d::1700000001\n")


def test_a_fit_share_without_anything_to_fit(imported):
    assert "--fit-share does not apply" in imported(GOOD, "--fit-share", 0.5)["notes"]
    assert "does not apply" not in imported(GOOD, "--fit-share", 0.5, "--normalize")["notes"]
