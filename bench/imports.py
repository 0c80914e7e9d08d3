#!/usr/bin/env python3
"""The speed and the peak memory of `import` and `append`, from start to exit, on files in the page cache."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from common import BUILD, MEBIBYTE, parser, print_table

FIRST_TIME = 1_700_000_000


def write_events(path: Path, rows: int, features: int, shuffled: bool = False, start: int = 0) -> Path:
    """A node for every ten rows, each as likely as any other, which is the worst case for the caches."""
    draw = random.Random(0)
    tails = ["".join(f",{draw.gauss(0, 1):.6f}" for _ in range(features)) for _ in range(1000)]
    nodes = max(rows // 10, 1)
    with path.open("w") as file:
        file.write("src,dst,time" + "".join(f",f{i}" for i in range(features)) + "\n")
        for row in range(rows):
            when = FIRST_TIME + start + (int(rows * draw.random()) if shuffled else row)
            file.write(
                f"{int(nodes * draw.random())},{int(nodes * draw.random())},{when}{tails[row % 1000]}\n"
            )
    return path


def measure(*words: object) -> tuple[float, float, float]:
    """Seconds on the clock and on the CPU, and the peak of resident memory in MiB."""
    began = time.perf_counter()
    command = [str(BUILD / "tgpipe"), *map(str, words)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / MEBIBYTE


def table_row(what: str, rows: int, text: Path, seconds: float, cpu: float, memory: float) -> list[str]:
    size = text.stat().st_size / 1e6
    rates = [f"{rows / seconds / 1e6:.2f}", f"{size / seconds:.0f}"]
    return [what, f"{rows:,}", f"{size:,.0f}", f"{seconds:.2f}", f"{cpu:.2f}", *rates, f"{memory:.0f}"]


def imports(
    folder: Path, sizes: list[int], features: int, shuffled: bool, repeats: int
) -> Iterator[list[str]]:
    data = folder / "data.h5"
    what = f"{features} features" if features else "three columns"
    for rows in sizes:
        text = write_events(folder / "events.csv", rows, features, shuffled)
        best = min(measure("import", text, "-o", data, "--force") for _ in range(repeats))
        yield table_row(what + ", shuffled" * shuffled, rows, text, *best)
    if not shuffled:
        rows = sizes[-1] // 100
        text = write_events(folder / "events.csv", rows, features, start=sizes[-1])
        yield table_row("`append` to that", rows, text, *measure("append", data, text))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 3_000_000, 10_000_000])
    options.add_argument("--features", type=int, default=0, help="columns beside the three")
    options.add_argument("--shuffled", action="store_true", help="times in no order")
    options.add_argument("--repeats", type=int, default=3, help="of which the fastest counts")
    given = options.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Input", "Rows", "MB", "Seconds", "CPU seconds", "Million rows/s", "MB/s", "Peak MiB"],
            imports(Path(folder), given.rows, given.features, given.shuffled, given.repeats),
        )


if __name__ == "__main__":
    main()
