"""`tgpipe import`: a date and its time of day in cells of their own."""

import pytest

from harness import tgpipe
from runs import train
from using import column, table, use

DAY = 1577836800  # 2020-01-01
TIMES = [DAY + 37800, DAY + 86400 + 81005]
BLANKS = "a b 2020-01-01 10:30:00\nb c 2020-01-02 22:30:05\n"


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (BLANKS, []),
        (BLANKS, ["--columns", "src,dst,time,skip"]),
        (BLANKS, ["--time-format", "%Y-%m-%d %H:%M:%S"]),
        (BLANKS.replace(" ", ","), []),
        ("src dst time\n" + BLANKS, []),
        ("src dst date clock\n" + BLANKS, []),
        ("time src dst weight\n2020-01-01 10:30 a b 1\n2020-01-02 22:30:05 b c 2\n", []),
        ("a b 2020-01-01 11:30:00 AM +0100\nb c 2020-01-02 10:30:05 PM +0000\n", []),
        ("a b 1 Jan 2020 10:30\nb c 2 Jan 2020 22:30:05\n", ["--columns", "src,dst,time,clock:3"]),
        (
            "at,u,v,on\n10:30,a,b,2020-01-01\n22:30:05,b,c,2020-01-02\n",
            ["--columns", "src=u,dst=v,time=on,clock=at"],
        ),
    ],
)
def test_the_cells_are_joined_and_append_follows(imported, text, flags):
    data = imported(text, *flags)
    assert (data["time"].tolist(), data["pairs"]) == (TIMES, [("a", "b"), ("b", "c")])
    assert "clock, joined to the date" in data["notes"]
    later = imported.append(text.replace("2020", "2021"))
    assert later["time"].tolist() == TIMES + [time + 366 * 86400 for time in TIMES]


@pytest.mark.parametrize("header", ["src,dst,Date,Time", "src,dst,order_date,order_time"])
def test_a_date_and_a_time_by_their_names(imported, header):
    assert imported(f"{header}\n" + BLANKS.replace(" ", ","))["time"].tolist() == TIMES


def test_what_may_be_a_duration_is_only_pointed_out(imported):
    data = imported("src,dst,date,length\n" + BLANKS.replace(" ", ","))
    assert data["time"].tolist() == [DAY, DAY + 86400]
    assert "column 4 is skipped, but looks like the dates' time of day" in data["notes"]


def test_a_weight_is_no_zone(imported):
    data = imported(BLANKS.replace("\n", " +10\n"), "--columns", "src,dst,time,skip,skip")
    assert data["time"].tolist() == TIMES


def test_a_bad_clock_is_refused(imported):
    assert "'2020-01-03 25:00:00' is not a date" in imported.refusal(BLANKS + "c d 2020-01-03 25:00:00\n")


def test_predict_reads_such_times(imported, tmp_path):
    rows = [f"{i % 3},{i % 5},2020-01-01,10:{i:02}" for i in range(60)]
    imported("\n".join(rows))
    run = train(tmp_path, imported.output, model="pair", epochs=1)
    apart, whole = (
        column(table(use("predict", run, "--pairs", "-", input=f"0,0,{time}\n").stdout), "score")
        for time in ("2020-01-01,10:40", DAY + 38400)
    )
    assert apart == whole


@pytest.mark.parametrize(
    ("time", "form", "seconds"),
    [
        ("01/01/2020 01:30:00 PM", "%m/%d/%Y %H:%M:%S %p", 48600),
        ("01/01/2020 13:30:00 PM", "%m/%d/%Y %H:%M:%S %p", 48600),
        ("01/01/2020 12:30 AM", "%m/%d/%Y %R %p", 1800),
        ("01/01/2020 12:30:00.5 PM", "%m/%d/%Y %I:%M:%S.%f %p", 45000.5),
        ("20200101103000250", "%Y%m%d%H%M%S%f", 37800.25),
        ("10:30:00.25 01/01/2020", "%H:%M:%S.%f %d/%m/%Y", 37800.25),
        ("10:30:00 01/01/2020", "%H:%M:%S.%f %d/%m/%Y", 37800),
        ("2020-01-01 10:30:00.25+01:00", "%Y-%m-%d %H:%M:%S.%f%z", 34200.25),
        ("2020-01-01T10:30:00.25+00:00", "%Y-%m-%dT%H:%M:%S.%fZ", 37800.25),
        ("2020-01 Mon", "%Y-%W %a", 5 * 86400),
    ],
)
def test_every_field_of_a_format_counts(imported, time, form, seconds):
    assert imported(f"src,dst,time\na,b,{time}\n", "--time-format", form)["time"].tolist() == [DAY + seconds]


@pytest.mark.parametrize(
    ("time", "form", "cause"),
    [
        ("2024-W10-1", "%G-W%V-%u", "ISO weeks"),
        ("2024-10", "%Y-%W", "only with a weekday"),
        ("10:30:00.25", "%H:%M:%S.%f %d/%m/%Y", "is not a date"),
    ],
)
def test_a_format_that_would_lose_a_field(imported, time, form, cause):
    assert cause in imported.files_refusal(
        imported.write("in.csv", f"src,dst,time\na,b,{time}\n"), "--time-format", form
    )


@pytest.mark.parametrize("last", ["2020-01-02 22:30:05", "2020-01-02 22:30:05.123", "1969-12-31 23:59:59.75"])
def test_dates_come_back_as_dates(imported, tmp_path, last):
    dates = [f"1969-01-01 10:{minute:02}:00" for minute in range(39)] + [last]
    imported("src,dst,time,label\n" + "".join(f"{i % 5},{i % 7},{t},{i % 2}\n" for i, t in enumerate(dates)))
    assert f"{dates[0]} to {last} (UTC)" in tgpipe("inspect", imported.output).stdout
    run = train(tmp_path, imported.output, task="node", epochs=1)
    assert [row["time"] for row in table(use("predict", run).stdout)] == dates


def test_answers_with_dates_can_be_asked_again(imported, tmp_path):
    form = "--time-format", "%d/%m/%Y %H:%M"
    imported("src,dst,time\n" + "".join(f"{i % 5},{i % 7},01/03/2024 10:{i:02}\n" for i in range(40)), *form)
    run = train(tmp_path, imported.output, epochs=1)
    written = use("predict", run, "--pairs", "-", input="1,2,01/03/2024 10:35\n1,3,\n").stdout
    assert [row["time"] for row in table(written)] == ["01/03/2024 10:35", "2024-03-01 10:40:00"]
    for flags in ((), form):
        assert use("predict", run, "--pairs", "-", *flags, input=written).stdout == written
