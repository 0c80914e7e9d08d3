"""`tgpipe import`: bad input is named by its place, and leaves nothing."""

import bz2
import gzip
import resource
import signal
import subprocess

import pytest

from forms import BAD_INPUTS, GOOD, HEADER, tarred
from harness import refusal, started, wait_until


@pytest.mark.parametrize("cause", BAD_INPUTS)
def test_bad_input(imported, cause):
    assert cause in imported.refusal(BAD_INPUTS[cause])


STORED = gzip.compress(b"src,dst,time\na,b,17\n", compresslevel=0)
MORE = gzip.compress(b"b,c,18\n", compresslevel=0)


def flipped(packed, place):
    changed = bytearray(packed)
    changed[place] ^= 1
    return bytes(changed)


@pytest.mark.parametrize(
    "packed",
    [
        STORED.replace(b"17", b"71"),
        STORED + MORE.replace(b"18", b"81"),
        STORED + flipped(MORE, 0),
        flipped(STORED, -1),
        STORED[:-8],
        flipped(tarred(GOOD + b"\n" * 200000), -6),
    ],
    ids=["a digit", "a later member", "its signature", "the length", "no trailer", "after a tar"],
)
def test_damaged_gzip(imported, packed):
    assert "damaged or cut short" in imported.refusal(packed, "--skip-bad-rows")
    piped = {"input": packed.decode("latin-1"), "encoding": "latin-1"}
    assert "damaged or cut short" in imported.refuse("import", "-", "-o", imported.output, "--force", **piped)


def test_gzip_of_several_members_with_padding(imported):
    packed = STORED + gzip.compress(b"") + MORE + bytes(70000)
    assert imported(packed)["time"].tolist() == [17, 18]
    assert imported.files("-", input=packed.decode("latin-1"), encoding="latin-1")["time"].tolist() == [
        17,
        18,
    ]


def test_a_signal_leaves_nothing(imported):
    text = "src,dst,time,weight\n" + "a,b,1,2\n" * 200000
    with started(*imported.words(text, []), env={"TGPIPE_CHUNK_BYTES": "1"}) as process:
        wait_until(lambda: list(imported.folder.glob("out.h5.partial-*")), process)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert [path.name for path in imported.folder.iterdir()] == ["in.csv"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_stray_quote(imported, end):
    rows = ["src\tdst\ttime\ttitle", 'a\tb\t1\t"Hello', "b\tc\t2\tfoo", 'c\td\t3\t12"', "d\te\t4\tx"]
    text = end.join(rows)
    assert "line 2: a quote takes line 3" in imported.refusal(text)
    assert imported(text, "--quotes", "none")["time"].tolist() == [1, 2, 3, 4]
    assert imported(text, "--quotes", "csv")["time"].tolist() == [1, 4]
    assert "add --quotes none" in imported.refusal(end.join(rows[:3]))


@pytest.mark.parametrize("row", ["#N/A,a,b,2", "#general,a,b,2", '%x,"a,c",b,"2"'])
def test_rows_that_begin_like_comments(imported, row):
    text = f"channel,src,dst,time\ndm,a,b,1\n{row}\n"
    message = imported.refusal(text)
    assert "line 3: it begins with" in message
    assert "add --no-comments" in message
    assert imported(text, "--no-comments")["time"].tolist() == [1, 2]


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


def test_bad_rows_are_skipped_and_counted(imported):
    rows = ["a,b,1,red,5", "x,y,2,blue,oops", "x,y", ",y,3,red,1", "x,y,soon,red,1", "b,c,4,green,6"] + [
        "x,y,5,red,"
    ] * 3
    flags = "--columns", "src,dst,time,category,feature", "--skip-bad-rows"
    data = imported("\n".join(rows), *flags)
    assert (data["name"], data["features"].tolist()) == (list("abc"), [[1, 0, 5], [0, 1, 6]])
    assert "bad rows skipped: 7 of 9" in data["notes"]
    assert "line 2, column 5 (feature): 'oops'" in data["notes"]
    assert "every row is bad" in imported.refusal("\n".join(rows[-3:]), *flags)


def test_a_file_that_unpacks_without_end(imported):
    bomb = gzip.compress(HEADER.encode() + b"a,b,1\n") + gzip.compress(b" " * (1 << 20) + b"\n") * 20000
    assert "unpacks to more than 500 times its size" in imported.refusal(bomb)


@pytest.mark.parametrize("piped", [False, True])
def test_bzip2_is_read_to_its_end(imported, piped):
    first, second = bz2.compress(b"src,dst,time\na,b,17\n"), bz2.compress(b"b,c,18\n")

    def attempt(how, contents):
        path = imported.write("in.bz2", contents)
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
            return how("import", "-" if piped else path, "-o", imported.output, "--force", stdin=cat.stdout)

    assert attempt(imported.run, first + second)["time"].tolist() == [17, 18]
    for rest in (second[:2], b"b,c,18\n"):
        assert "something follows its last whole stream" in attempt(refusal, first + rest)
