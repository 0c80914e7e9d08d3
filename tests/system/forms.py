"""The forms that a file of events may take, good and bad."""

import bz2
import csv
import gzip
import io
import lzma
import tarfile
import zipfile
from datetime import datetime, timedelta, timezone

import numpy as np

HEADER = "src,dst,time\n"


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


def render(events, rng, names=None, dates=None):
    """The events as a file, in a form that `rng` draws."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    delimiter, line_end = pick(*",;\t| "), pick("\n", "\r\n", "\r")
    dates = pick(False, True) if dates is None else dates
    mark, ending = pick(".", ","), pick([], [""])
    ends = [0, 1, 2, 3]
    rng.shuffle(ends)
    text = io.StringIO()
    table = csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=pick(0, csv.QUOTE_ALL))
    text.write(pick("", f"Export of our events{line_end * 2}", f'# a "comment{line_end}% another{line_end}'))
    rows = [names or pick(*NAMES)]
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


def draw_events(rng, count):
    """Unsorted, with ties: (source, destination, time, label, features)."""
    return [
        (
            *rng.choice(IDS, 2),
            1700000000 + int(rng.integers(25)),
            rng.choice([0, 1, np.nan]),
            rng.normal(size=2).tolist(),
        )
        for _ in range(count)
    ]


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
    "it is Parquet, which can come through a pipe": b"PAR1\x15\x04\x15\0",
    "it is a spreadsheet": zipped(("[Content_Types].xml", "<Types/>")),
    "it is an HDF5 file": b"\x89HDF\r\n\x1a\n\0\0\0\0",
    "it is a NumPy array": b"\x93NUMPY\x01\0",
    "it is one JSON array": '[{"src":1,"dst":2,"time":3}]\n',
    "line 2: it is not one JSON object": '{"src":1,"dst":2,"time":3}\n{"src":1,"dst":\n',
    "line 3, column 3 (time): the value is missing": '{"src":1,"dst":2,"time":3}\n\n{"src":1,"dst":2}\n',
    "it is XML": '<?xml version="1.0"?>\n<graphml/>\n',
    "it is an SQLite database": b"SQLite format 3\0",
    "a NetworkX edge list": "a b {'weight': 1, 'time': 5}\nb c {'weight': 2, 'time': 6}\n",
    "it is packed twice": gzip.compress(gzip.compress(GOOD)),
    "is packed twice": zipped(("a.csv.gz", gzip.compress(GOOD))),
    "packed twice": gzip.compress(zipped(("a.csv", GOOD))),
    "line 4, column 2 (dst): the id '1.23457E+11' is a number that": GOOD + b"a,1.23457E+11,3,4",
    "line 3: 1700000001000 looks like a Unix time in milliseconds": HEADER
    + "a,b,1700000000\na,b,1700000001000\n",
    "it is not delimited text": b"\x7fELF\x02\x01\x01\0",
}
