"""`tgpipe import`: a date and its time of day in cells of their own."""

import pytest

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


def test_the_suggestion_has_the_clock(imported):
    text = "2020-01-01 10:30:00 a b\n2020-01-02 22:30:05 b c\n"
    assert "--columns time,clock,src,dst" in imported.refusal(text)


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
