"""`tgpipe import`: every form of the same events gives one data set, and bad input is named by its place."""

import bz2
import csv
import gzip
import io
import json
import lzma
import resource
import signal
import tarfile
import zipfile
from datetime import datetime, timedelta, timezone

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from harness import refusal, shared, started, tgpipe, wait_until

HEADER = "src,dst,time\n"


def load(path):
    """Every array by its last name, the attributes of /import, and the events' ends as the user's ids."""
    with h5py.File(path) as file:
        data = {name: array[:] for group in ("events", "nodes") for name, array in file[group].items()}
        data["name"] = file["nodes/name"].asstr()[:].tolist()
        assert file.attrs["num_nodes"] == len(data["name"])
        data["import"] = {name: array.asstr()[:].tolist() for name, array in file["import"].items()}
        data["settings"] = dict(file["import"].attrs)
    data["pairs"] = [
        (data["name"][a], data["name"][b]) for a, b in zip(data["src"], data["dst"], strict=True)
    ]
    return data


class Importer:
    def __init__(self, folder):
        self.folder, self.output = folder, folder / "out.h5"

    def words(self, contents, flags, name="in.csv"):
        (self.folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return "import", self.folder / name, "-o", self.output, "--force", *flags

    def __call__(self, contents, *flags, name="in.csv", **options):
        notes = tgpipe(*self.words(contents, flags, name), **options).stderr
        return load(self.output) | {"notes": notes}

    def refusal(self, contents, *flags, **options):
        """Also checks that the message names the file, and that the folder is left as it was."""
        self.output.write_text("precious")
        message = refusal(*self.words(contents, flags), **options)
        assert sorted(path.name for path in self.folder.iterdir()) == ["in.csv", "out.h5"]
        assert self.output.read_text() == "precious"
        assert str(self.folder) in message
        return message


@pytest.fixture
def imported(tmp_path):
    return Importer(tmp_path)


def zipped(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members:
            archive.writestr(name, contents)
    return buffer.getvalue()


def tarred(contents):
    buffer, member = io.BytesIO(), tarfile.TarInfo("events.csv")
    member.size = len(contents)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(contents))
    return buffer.getvalue()


def zstd_frame(contents):
    """One raw block in a frame of RFC 8878, since Python has no zstd."""
    size = len(contents)
    return (
        b"\x28\xb5\x2f\xfd\xa0"
        + size.to_bytes(4, "little")
        + (size << 3 | 1).to_bytes(3, "little")
        + contents
    )


PACKERS = [
    bytes,
    gzip.compress,
    bz2.compress,
    lzma.compress,
    zstd_frame,
    tarred,
    lambda contents: zipped(
        ("data/", ""), ("data/events.csv", contents), ("__MACOSX/data/._events.csv", "x")
    ),
]
IDS = ["7", "007", "18446744073709551617", "18446744073709551618", "Zoë", "a b", 'say "hi"', "x,y;z|", "é"]
NAMES = [
    ("src", "dst", "time", "label", "f0", "f1"),
    ("Source", "TARGET", "Time Stamp", "Label", "weight", "Feature 2"),
    ("FromNodeId", "ToNodeId", "ts", "state_label", "feat_1", "feat_2"),
]


def render(events, rng):
    """The events as a file, in a form that `rng` draws."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    delimiter, line_end, dates = pick(*",;\t| "), pick("\n", "\r\n", "\r"), pick(False, True)
    mark, ending = pick(".", ","), pick([], [""])
    ends = [0, 1, 2, 3]
    rng.shuffle(ends)
    text = io.StringIO()
    table = csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=pick(0, csv.QUOTE_ALL))
    text.write(pick("", f"Export of our events{line_end * 2}", f'# a "comment{line_end}% another{line_end}'))
    rows = [pick(*NAMES)]
    for source, destination, time, label, features in events:
        zone = timezone(timedelta(minutes=pick(0, 330, -480)))
        when = datetime.fromtimestamp(time, zone).isoformat(pick("T", " ")) if dates else time
        numbers = [repr(value).replace(".", mark) for value in features]
        rows.append([source, destination, when, "NA" if np.isnan(label) else int(label), *numbers])
    for row in rows:
        table.writerow([row[i] for i in [*ends, 4, 5]] + (ending if delimiter != " " else []))
        text.write(pick(*[""] * 20, line_end, "# note" + line_end, delimiter * 5 + line_end))
    contents = text.getvalue().removesuffix(pick("", line_end))
    encoding = pick("utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-be")
    return pick(*PACKERS)(("\ufeff" * (encoding == "utf-16-be") + contents).encode(encoding))


@pytest.mark.parametrize("seed", range(60))
def test_every_form_gives_the_same_data_set(imported, seed):
    rng = np.random.default_rng(seed)
    events = [
        (
            *rng.choice(IDS, 2),
            1700000000 + int(rng.integers(25)),
            rng.choice([0, 1, np.nan]),
            rng.normal(size=2).tolist(),
        )
        for _ in range(60)
    ]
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


@pytest.mark.parametrize(
    ("text", "offer"),
    [
        ("1700000000 5 3\n1700000020 4 2\n", "time,src,dst"),
        ("1 2 3\n2 3 4\n", "src,dst,time"),
        ("3 2 9\n2 3 4\n5 1 7\n", "src,dst,time"),
        ("a,b,x,1700000000\n", "src,dst,skip,time"),
        ("1,2,1700000000,0.5,0.1\n", "src,dst,time,feature:2"),
        ("buyer,seller,when\na,b,2020-01-01\n", "src,dst,time"),
        ("src,dst,date,time\na,b,2020-01-01,10:00\n", "src,dst,time,skip"),
    ],
)
def test_columns_that_cannot_be_told(imported, text, offer):
    message = imported.refusal(text)
    assert f"1 | {text.splitlines()[0]}\n" in message
    assert message.endswith(f"--columns {offer}\n")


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


def test_what_might_surprise_is_noted(imported):
    (imported.folder / "ml_a.npy").touch()
    notes = imported(HEADER + "5,5.0,1\n# tag,5,2\nNaN,5,3\n", name="ml_a.csv")["notes"]
    assert "ml_a.npy was not read" in notes
    assert "ml_a_node.npy" not in notes
    assert "'5' and '5.0' are two nodes" in notes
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


GOOD = b"src,dst,time,weight\n\n1,2,3,4.5\n"
BAD_INPUTS = {
    "in.csv is empty": b"",
    "there are no events": HEADER,
    "line 4, column 3 (time): 'soon' is not a number": GOOD + b"1,2,soon,4",
    "line 4, column 3 (time): the value is missing ('NaN')": GOOD + b"1,2,NaN,4",
    "line 4, column 3 (time): '9223372036854775808' is too large": GOOD + b"1,2,9223372036854775808,4",
    "line 5: some times have fractions": GOOD + b"1,2,9007199254740993,4\n1,2,0.5,4",
    "line 4, column 2 (dst): the id is missing": GOOD + b"1,,3,4",
    "line 4, column 4 (weight): the value is missing": GOOD + b"1,2,3,",
    "line 4, column 4 (weight): 'inf' is not a number": GOOD + b"1,2,3,inf",
    "line 4, column 4 (weight): '1e39' is too large for float32": GOOD + b"1,2,3,1e39",
    "line 4, column 4 (weight): '4,5' has a comma": GOOD + b'1,2,3,"4,5"',
    "line 4, column 3 (time): the table has 4 columns, but this row has 2": GOOD + b"1,2",
    "line 4, column 5: the table has 4 columns, but this row has 5": GOOD + b"1,2,3,4,5",
    "line 1, column 3 (time): the table has 3 columns": "1,2\n3,4,1700000000\n3,4,1700000000\n",
    "line 1, column 1 (src): the id is missing": ",2,1700000000\n3,4,1700000000\n",
    "line 4: the quote that opens column 2 is never closed": GOOD + b'1,"2,3,4\n1,"2",3,4\n',
    "line 2: the quote that opens column 1 is never closed": HEADER + '"1,2,3\n',
    "line 4: column 2 holds a NUL byte": GOOD + b"1,2\0,3,4",
    "line 5: byte 0xe9 is not UTF-8": GOOD + b"\xc3\xa9,2,3,4\n\xe9,2,3,4\n",
    "is longer than 1,024 bytes": GOOD + b"x" * 1025 + b",2,3,4",
    "line 4: the row is longer than 4.0 MiB": GOOD + b"x" * (13 << 20),
    "line 4: there are more than 65,536 columns": GOOD + b"1," * 65536,
    "line 2, column 3: '01/02/2024' may have the day or the month first": HEADER + "a,b,01/02/2024\n",
    "line 3, column 3 (time): '2023-02-29' is not a date": HEADER + "a,b,2023-02-28\na,b,2023-02-29\n",
    "line 2, column 3: '1,234' may have a decimal comma or a thousands": "src;dst;time\na;b;1,234\n",
    "damaged or cut short": gzip.compress(GOOD + b"".join(b"1,2,%d,4\n" % i for i in range(20000)))[:-100],
    "the archive also holds b.csv": zipped(("a.csv", GOOD), ("b.csv", GOOD)),
    "it is a spreadsheet": zipped(("[Content_Types].xml", "<Types/>")),
    "it is not delimited text": b"\x89HDF\r\n\x1a\n\0\0\0\0",
}


@pytest.mark.parametrize("cause", BAD_INPUTS)
def test_bad_input(imported, cause):
    assert cause in imported.refusal(BAD_INPUTS[cause])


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


def test_a_signal_leaves_nothing(imported):
    text = "src,dst,time,weight\n" + "a,b,1,2\n" * 200000
    with started(*imported.words(text, []), env={"TGPIPE_CHUNK_BYTES": "1"}) as process:
        draft = imported.folder / f"out.h5.partial-{process.pid}"
        wait_until(draft.exists, process)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert [path.name for path in imported.folder.iterdir()] == ["in.csv"]


def test_only_the_ends_lose_their_endings(imported):
    data = imported("FID,tid,uid,ItemId,time\n0,9,a,b,1\n")
    assert data["settings"]["columns"] == b"skip:2,src,dst,time"


def test_postgresql(imported):
    data = imported("src\tdst\ttime\tlabel\tw\na\t\\N\t1\t\\N\tt\na\tb\t2\tt\tf\n")
    assert_array_equal(data["label"], [np.nan, 1])
    assert data["features"].tolist() == [[1], [0]]
    assert "'\\N' is a node like any other" in data["notes"]


@pytest.mark.parametrize(
    ("row", "note"),
    [
        ("1e+05,b,1", "'1e+05' looks like a number"),
        ("a,1.23457E+11,1", "'1.23457E+11' looks like a number"),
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
    assert imported.refusal(text).endswith("--columns skip,src,dst,time\n")
    assert imported(text, "--columns", "skip,src,dst,time")["pairs"] == [("10", "20")] * 25


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_stray_quote(imported, end):
    rows = ["src\tdst\ttime\ttitle", 'a\tb\t1\t"Hello', "b\tc\t2\tfoo", 'c\td\t3\t12"', "d\te\t4\tx"]
    text = end.join(rows)
    assert "line 2: a quote takes line 3" in imported.refusal(text)
    assert imported(text, "--quotes", "none")["time"].tolist() == [1, 2, 3, 4]
    assert imported(text, "--quotes", "csv")["time"].tolist() == [1, 4]
    assert "add --quotes none" in imported.refusal(end.join(rows[:3]))


def test_cells_that_span_lines(imported):
    data = imported('x,src,dst,time,y\n"one\ntwo",a,b,1,c\nc,a,b,2,"one\ntwo, three"\n')
    assert data["time"].tolist() == [1, 2]
    assert "spans lines: 2, the last from line 4" in data["notes"]


@pytest.mark.parametrize("row", ["#N/A,a,b,2", "#general,a,b,2", '%x,"a,c",b,"2"'])
def test_rows_that_begin_like_comments(imported, row):
    text = f"channel,src,dst,time\ndm,a,b,1\n{row}\n"
    message = imported.refusal(text)
    assert "line 3: it begins with" in message
    assert "add --no-comments" in message
    assert imported(text, "--no-comments")["time"].tolist() == [1, 2]


def test_comments_that_are_no_rows(imported):
    assert imported(HEADER + "a,b,1\n#todo\n## a,b,2\n#src,dst,time\n")["time"].tolist() == [1]


def test_too_many_categories(imported):
    text = "".join(f"a,b,1,c{i}\n" for i in range(4097))
    assert "line 4097, column 4 (category)" in imported.refusal(text, "--columns", "src,dst,time,category")


def test_paths(tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.h5"
    assert "No such file" in refusal("import", source, "-o", output)
    assert "it is a folder" in refusal("import", tmp_path, "-o", output)
    source.write_bytes(GOOD)
    assert "add --force" in refusal("import", source, "-o", source)
    assert "is the input" in refusal("import", source, "-o", source, "--force")
    assert (list(tmp_path.iterdir()), source.read_bytes()) == ([source], GOOD)


@pytest.mark.parametrize("columns", ["src,dst,time,skip", "src,dst,time,feature"])
def test_a_failed_write_leaves_nothing(imported, columns):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    message = imported.refusal("1,2,3,4\n" * 10000, "--columns", columns, status=1, preexec_fn=limit)
    assert "File too large" in message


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
