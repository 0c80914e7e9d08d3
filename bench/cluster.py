#!/usr/bin/env python3
"""How training scales on your cluster. Run it inside an allocation, from a folder that all nodes see:

    bench/cluster.py DATA.h5 --ranks 1,2,4,8 --launcher 'srun --mpi=pmix -n {ranks}' -- --device cuda

Flags after -- go to `tgpipe train`. Each rank gets 600 events a step, unless they have --batch-size. The jobs
take turns, and the fastest epoch after the first counts. Efficiency is relative to the first number of ranks.
TGPIPE_BUILD names the folder of the program, if it isn't build/.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from common import PERMISSIONS, PROGRAM, Summary, parser, print_table, take_turns

LAUNCHER = "mpirun --bind-to none -n {ranks}"


class Job(NamedTuple):
    summary: Summary
    training: float  # seconds of an epoch
    whole: float  # with its checkpoint and its validation


def run(
    data: Path, ranks: int, launcher: str, flags: Sequence[object], exports: Mapping[str, str] | None = None
) -> Job:
    """An epoch ends when its line is printed."""
    variables = [f"{name}={value}" for name, value in (exports or {}).items()]
    with tempfile.TemporaryDirectory(dir=".") as folder, tempfile.TemporaryFile("w+") as errors:
        words = [*shlex.split(launcher.format(ranks=ranks)), "env", *variables, PROGRAM, "train", data]
        command = list(map(str, [*words, "-o", folder, "--patience", 0, *flags]))
        with subprocess.Popen(
            command,
            env=PERMISSIONS | os.environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process:
            ends = [time.perf_counter() for line in process.stdout or [] if line.startswith(b"epoch")]
        errors.seek(0)
        if process.returncode or len(ends) < 2:
            sys.exit(f"{shlex.join(command)}\nfailed, or trained fewer than two epochs\n{errors.read()}")
        summary = json.loads((Path(folder) / "summary.json").read_text())
    training = min(epoch["train_seconds"] for epoch in summary["epochs"][1:])
    return Job(summary, training, min(later - earlier for earlier, later in pairwise(ends)))


def bytes_an_event(summary: Summary) -> float:
    """Besides the gradients."""
    epoch = summary["epochs"][-1]
    return float((epoch["bytes_exchanged"] - epoch["stage_bytes"]["train"]) / summary["data"]["train_end"])


def report(jobs: Mapping[str, Sequence[Job]]) -> None:
    rows = []
    first: tuple[float, float] | None = None
    for name, rounds in jobs.items():
        summary = rounds[0].summary
        training, whole = min(job.training for job in rounds), min(job.whole for job in rounds)
        costs = (training * summary["ranks"], whole * summary["ranks"])
        first = first or costs
        settings = summary["settings"]
        sizes = [name, f"{settings['batch_size']:,}", settings["time_slices"]]
        alone = [f"{summary['data']['train_end'] / training:,.0f}", f"{100 * first[0] / costs[0]:.0f}"]
        rows.append(
            [
                *sizes,
                *alone,
                f"{whole:.3f}",
                f"{100 * first[1] / costs[1]:.0f}",
                f"{bytes_an_event(summary):,.0f}",
            ]
        )
    header = ["Ranks", "Batch", "Slices", "Events a second", "Training's efficiency, %"]
    print_table([*header, "Seconds an epoch, validated", "Its efficiency, %", "Bytes an event"], rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("data", type=Path)
    arguments.add_argument("--ranks", default="1,2", help="default: 1,2")
    arguments.add_argument("--launcher", default=LAUNCHER, help=f"default: {LAUNCHER}")
    arguments.add_argument("--epochs", type=int, default=3, help="default: 3")
    arguments.add_argument("--rounds", type=int, default=2, help="default: 2")
    own = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, flags = arguments.parse_args(sys.argv[1:own]), sys.argv[own + 1 :]
    if not any(flag.startswith("--batch-") for flag in flags):
        flags += ["--batch-per-rank", "600"]
    flags += ["--epochs", str(options.epochs)]
    cases = {n: partial(run, options.data, int(n), options.launcher, flags) for n in options.ranks.split(",")}
    report(take_turns(options.rounds, cases))


if __name__ == "__main__":
    main()
