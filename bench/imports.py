#!/usr/bin/env python3
"""The speed and the peak memory of `import` and `append`, from start to exit, on files in the page cache."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import PROGRAM, Outcome, execute, parser, print_table

FIRST_TIME = 1_700_000_000
HEADER = ["Input", "Rows", "MB", "Seconds", "CPU seconds", "Million rows/s", "MB/s", "Peak MiB"]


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


def fastest(repeats: int, *words: object) -> Outcome:
    return min((execute(PROGRAM, *words) for _ in range(repeats)), key=lambda outcome: outcome.seconds)


def table_row(what: str, rows: int, file: Path, outcome: Outcome) -> list[str]:
    size, seconds = file.stat().st_size / 1e6, outcome.seconds
    times = [f"{seconds:.2f}", f"{outcome.cpu_seconds:.2f}"]
    rates = [f"{rows / seconds / 1e6:.2f}", f"{size / seconds:.0f}"]
    return [what, f"{rows:,}", f"{size:,.0f}", *times, *rates, f"{outcome.peak_mebibytes:.0f}"]


def imports(
    folder: Path, sizes: list[int], features: int, shuffled: bool, repeats: int
) -> Iterator[list[str]]:
    data = folder / "data.h5"
    what = f"{features} features" if features else "three columns"
    for rows in sizes:
        text = write_events(folder / "events.csv", rows, features, shuffled)
        best = fastest(repeats, "import", text, "-o", data, "--force")
        yield table_row(what + ", shuffled" * shuffled, rows, text, best)
    if not shuffled:
        rows = max(sizes[-1] // 100, 1)
        text = write_events(folder / "events.csv", rows, features, start=sizes[-1])
        yield table_row("`append` to that", rows, text, fastest(1, "append", data, text))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 3_000_000, 10_000_000])
    options.add_argument("--features", type=int, default=0, help="columns beside the three")
    options.add_argument("--shuffled", action="store_true", help="times in no order")
    options.add_argument("--repeats", type=int, default=3, help="of which the fastest counts")
    given = options.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print_table(HEADER, imports(Path(folder), given.rows, given.features, given.shuffled, given.repeats))


if __name__ == "__main__":
    main()
