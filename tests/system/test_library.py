"""A predictor that takes new events, and is asked between them, answers as `append` and `predict` do."""

import itertools
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import MPIEXEC, PROGRAM, TIMEOUT, environment, tgpipe
from runs import DEVICE, ROUNDING, train
from streams import noise
from using import RUNNING, lines, table, use

SESSION = Path(PROGRAM).parent / "tests/library/predictor_session"
HEADER = "src,dst,time,amount,label\n"
FIRST = 300 if DEVICE == "cpu" else 100
ENDS = [FIRST + end for end in (0, 1, 8, 50, 51, 130)]

RUNS = {
    "tgn": "train --dim 8 --fanout 3",
    "apan": "train --model apan --dim 8 --mailbox 2 --keep-ties",
    "jodie": "train --model jodie --dim 8 --protocol plain --mitigate 0.5",
    "tgat": "train --model tgat --dim 8 --fanout 2,2 --pair-history",
    "graphsage": "train --model graphsage --dim 8 --fanout 2,2 --holdout-nodes 0.1",
    "pair": "train --model pair --dim 8",
    "classifier": "train --dim 8 --fanout 3 --task event",
    "stream": "stream --dim 8 --fanout 3 --increment 30 --retain 25",
}
CASES = [*((name, None, []) for name in RUNS), ("tgn", 3, []), ("stream", 2, []), ("pair", 2, [])]
CASES += [("tgn", 2, ["partition=fennel", "features-on-disk", "cache=static"])]


def event_rows():
    """Ties span the pieces, and the later pieces bring new nodes."""
    rng = np.random.default_rng(3)
    for i, time in enumerate(np.sort(rng.integers(0, ENDS[-1] // 3, ENDS[-1]))):
        source, destination = rng.integers(0, 20 if i < FIRST else 32, 2)
        yield f"n{source}", f"n{destination}", time, rng.integers(1, 30), rng.integers(0, 2)


def session(run, options, calls, ranks):
    words = [run, f"device={DEVICE}", "threads=1", *options]
    words += [word for call in calls for word in ("--", *call)]
    command = [*([MPIEXEC, "-n", str(ranks)] if ranks else []), SESSION, *words]
    done = subprocess.run(command, env=environment(ranks), capture_output=True, text=True, timeout=TIMEOUT)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def questions(name, pairs):
    """Each as a call, and as a command."""
    yield ["score", pairs], ["predict", "--pairs", pairs]
    if name == "classifier":
        yield ["classify", "all"], ["predict"]
    else:
        yield ["top", "all", "exclude-seen"], ["predict", "--top", 5, "--exclude-seen"]
    if name != "pair":
        yield ["embed", "all"], ["embed", "-o", "-"]


def assert_same_answers(got, wanted):
    assert len(got) == len(wanted) > 0
    for name in wanted[0]:
        columns = [[row[name] for row in rows] for rows in (got, wanted)]
        if name == "score" or name.startswith(("p_", "z")):
            np.testing.assert_allclose(*np.array(columns, float), rtol=0, atol=ROUNDING, err_msg=name)
        elif name != "destination" or "rank" not in wanted[0]:  # rounding orders equal scores
            assert columns[0] == columns[1]


@pytest.mark.parametrize(("name", "ranks", "options"), CASES if DEVICE == "cpu" else [CASES[0], CASES[-3]])
def test_adding_events_equals_appending_them(tmp_path, name, ranks, options):
    rows, data, longer = list(event_rows()), tmp_path / "data.h5", tmp_path / "longer.h5"
    tgpipe(
        "import",
        "-",
        "-o",
        data,
        "--columns",
        "src,dst,time,feature,label",
        input=HEADER + lines(rows[:FIRST]),
    )
    verb, *flags = RUNS[name].split()
    tgpipe(verb, data, "-o", tmp_path / "run", *flags, "--epochs", 1, "--batch-size", 20, *RUNNING)
    stored = shutil.copy(data, longer).read_bytes()

    calls, wanted = [], {}
    for first, end in itertools.pairwise(ENDS):
        piece, pairs = tmp_path / f"piece{end}.csv", tmp_path / f"pairs{end}.csv"
        piece.write_text(HEADER + lines(rows[first:end]))
        asked = [row[:3] for row in rows[end - 1 : 0 : -17]] + [("n25", "n1", rows[end - 1][2] + 1)]
        pairs.write_text("source,destination,time\n" + lines(asked))
        tgpipe("append", longer, piece)
        calls.append(["add", piece])
        for call, (command, *words) in questions(name, pairs):
            path = tmp_path / f"{call[0]}{end}.csv"
            calls.append([*call, f"output={path}"])
            wanted[path] = table(use(command, tmp_path / "run", "--data", longer, *words).stdout)
    session(tmp_path / "run", options, calls, ranks)
    for path, answers in wanted.items():
        assert_same_answers(table(path.read_text()), answers)
    assert data.read_bytes() == stored


@pytest.mark.skipif(DEVICE != "cpu", reason="the emulator needs a longer timeout")
def test_time_between_calls_is_no_timeout(tmp_path):
    run = train(tmp_path, noise(), epochs=1)
    session(run.folder, ["timeout=1"], [["idle", "5"], ["top", "all", f"output={tmp_path}/top.csv"]], 2)
    assert table((tmp_path / "top.csv").read_text())
