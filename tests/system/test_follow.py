"""`predict --follow` answers as `append` and `predict` do, and a classifier reads the features of pairs."""

import shutil
import signal
import subprocess

import h5py
import numpy as np
import pytest

from harness import TIMEOUT, refusal, started, tgpipe
from live import HEADER, event_rows, import_rows
from runs import ROUNDING
from using import RUNNING, lines, table, use

FIRST, END = 200, 245
ROWS = event_rows(FIRST, END, END, (15, 19))
NEW = lines(ROWS[FIRST:])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("follow")
    data = import_rows(folder / "data.h5", ROWS[:FIRST])
    for task in ("link", "event"):
        flags = ["--task", task, "--dim=8", "--fanout=3", "--epochs=2", "--lr=0.02", "--batch-size=20"]
        tgpipe("train", data, "-o", folder / task, *flags, *RUNNING)
    tgpipe("append", shutil.copy(data, folder / "longer.h5"), "-", input=HEADER + NEW)
    return folder


def numbers(text):
    return np.array(
        [[row[n] for n in row if n == "score" or n.startswith("p_")] for row in table(text)], float
    )


def assert_close(got, wanted):
    assert got.shape == wanted.shape and got.size
    np.testing.assert_allclose(got, wanted, rtol=0, atol=ROUNDING)


def appended(runs, task, *words, **options):
    return use("predict", runs / task, "--data", runs / "longer.h5", *words, **options).stdout


@pytest.mark.parametrize(("header", "ranks"), [(HEADER, None), ("", None), (HEADER, 2)])
def test_a_classifier_reads_the_features_of_pairs(runs, header, ranks):
    wanted = numbers(appended(runs, "event"))[FIRST:]
    assert_close(numbers(appended(runs, "event", "--pairs", "-", input=header + NEW, ranks=ranks)), wanted)


def test_pairs_without_features_need_a_flag(runs):
    bare = lines(row[:3] for row in ROWS[FIRST:])
    assert "lack the 1 feature that" in refusal("predict", runs / "event", "--pairs", "-", input=bare)
    typical = numbers(appended(runs, "event", "--pairs", "-", "--typical-features", input=bare))
    assert np.abs(typical - numbers(appended(runs, "event"))[FIRST:]).max() > 100 * ROUNDING


def test_features_that_cannot_be_placed_are_refused(runs):
    words = ["predict", runs / "event", "--pairs", "-"]
    assert "a header would name them" in refusal(*words, input=lines(row[:4] for row in ROWS[FIRST:]))
    assert "no column 'amount'" in refusal(*words, input="src,dst,weight\nn1,n2,3\n")
    assert "line 2: column 3: 'many' is not a number" in refusal(*words, input="src,dst,amount\nn1,n2,many\n")


@pytest.mark.parametrize(
    ("task", "header", "ranks"), [("link", HEADER, None), ("link", "", None), ("event", HEADER, 2)]
)
def test_each_event_gets_its_score(tmp_path, runs, task, header, ranks):
    saving = ["--save", tmp_path / "saved"]
    followed = use("predict", runs / task, "--follow", *saving, input=header + NEW, ranks=ranks)
    wanted = appended(runs, task, "--pairs", "-", input=HEADER + NEW)
    assert_close(numbers(followed.stdout), numbers(wanted))
    assert [row["source"] for row in table(followed.stdout)] == [row[0] for row in ROWS[FIRST:]]
    again = use("predict", tmp_path / "saved", "--pairs", "-", input=HEADER + NEW).stdout
    assert_close(numbers(again), numbers(wanted))


def test_top_follows_the_event(runs):
    followed = use(
        "predict", runs / "link", "--follow", "--top=3", "--exclude-seen", input=HEADER + NEW
    ).stdout
    wanted = appended(runs, "link", "--top=3", "--exclude-seen", "--sources", "-", input=f"{ROWS[-1][0]}\n")
    assert len(table(followed)) == 3 * (END - FIRST)
    assert_close(numbers(followed)[-3:], numbers(wanted))


def test_a_bad_line_is_left_out(runs):
    rows = NEW.splitlines(keepends=True)
    spoiled = [HEADER, *rows[:4], "\n", "n1,n2,0,5,0\n", f"n1,new,{END},many,0\n", *rows[4:]]
    done = tgpipe("predict", runs / "link", "--follow", *RUNNING, input="".join(spoiled), status=2)
    assert done.stdout == use("predict", runs / "link", "--follow", input=HEADER + NEW).stdout
    assert "line 7 is left out" in done.stderr and "2 of the lines were left out" in done.stderr
    assert len(done.stderr.splitlines()) == 3
    assert "line 8 is left out: column 4 (amount): 'many' is not a number" in done.stderr


def test_a_line_is_scored_as_it_is_added(runs):
    """Each way of writing the line is one that `append` takes."""
    words, line = ["predict", runs / "event", "--follow"], f"n1,n2,{END},3.5,0\n"
    wanted = use(*words, input=HEADER + line).stdout
    for text in (line.replace("3.5", '"3,5"'), line.replace(",", ";").replace(".", ",")):
        assert use(*words, input=text).stdout == wanted
    assert use(*words, input=",,,,\n" + HEADER + line).stdout == wanted
    thousands = HEADER + line.replace("3.5", '"3,500"')
    assert use(*words, "--decimal=comma", input=thousands).stdout == wanted
    assert (
        use("predict", runs / "event", "--pairs=-", "--decimal=comma", input=thousands).stdout.count("\n")
        == 2
    )
    assert "iconv" in refusal(*words, input="\0".join(HEADER + line))


def test_a_date_means_the_same_to_adding_and_scoring(tmp_path):
    """Stored as the 5th of April and scored on the 4th of May, an event would see its own label."""
    rows = [[*row[:2], f"01/{13 + i // 20}/2024", *row[3:]] for i, row in enumerate(ROWS[:FIRST])]
    data = import_rows(tmp_path / "data.h5", rows)
    tgpipe("train", data, "-o", tmp_path / "run", "--task=event", "--outcome-delay=0", "--epochs=1", *RUNNING)
    fine, fraud = (
        use(
            "predict",
            tmp_path / "run",
            "--follow",
            "--time-format=%d/%m/%Y",
            input=f"n1,n2,04/05/2024,3,{y}\n",
        )
        for y in (0, 1)
    )
    assert fine.stdout == fraud.stdout and "2024-05-04" in fine.stdout


def test_an_error_loses_no_event(tmp_path, runs):
    words = ["predict", runs / "link", "--follow", "--top=1", "--save", tmp_path / "saved", *RUNNING]
    assert "absent.csv" in refusal(*words, "--candidates", tmp_path / "absent.csv", input=NEW)
    with h5py.File(tmp_path / "saved/data.h5") as file:
        assert len(file["events/src"]) == FIRST + 1


def test_an_answer_comes_before_the_next_line(runs):
    with started("predict", runs / "link", "--follow", *RUNNING, stdin=subprocess.PIPE) as process:
        for i, row in enumerate(ROWS[FIRST : FIRST + 3]):
            process.stdin.write(lines([row]))
            process.stdin.flush()
            assert i or process.stdout.readline() == "source,destination,time,score\n"
            assert process.stdout.readline().startswith(lines([row[:3]]).strip())


def test_a_comment_is_no_header(runs):
    swapped = "# export\ndst,src,time,amount\n" + lines((d, s, t, a) for s, d, t, a, _ in ROWS[FIRST:])
    words = ["predict", runs / "link", "--follow"]
    assert use(*words, input=swapped).stdout == use(*words, input=HEADER + NEW).stdout
    tagged = tgpipe(*words, input=f"{HEADER}#tag,n1,{END},3,0\n", status=2)
    assert "line 2 is left out" in tagged.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves(tmp_path, runs, number):
    words = ["predict", runs / "link", "--follow", "--save", tmp_path / "saved", *RUNNING]
    with started(*words, stdin=subprocess.PIPE) as process:
        process.stdin.write(lines(ROWS[FIRST : FIRST + 2]) + "n1,n2,99")
        process.stdin.flush()
        assert all(process.stdout.readline() for _ in range(3))
        process.send_signal(number)
        assert process.wait(TIMEOUT) == 0
    with h5py.File(tmp_path / "saved/data.h5") as file:
        assert len(file["events/src"]) == FIRST + 2


def test_what_does_not_go_with_it(runs):
    assert "need --follow" in refusal("predict", runs / "link", "--top=1", "--save=x")
    assert "takes no other events" in refusal("predict", runs / "link", "--follow", "--pairs=x")
    assert "holds no saved predictor" in refusal(
        "predict", runs / "link", "--follow", "--save", runs / "link"
    )
