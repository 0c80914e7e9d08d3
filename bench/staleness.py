#!/usr/bin/env python3
"""Test AP by staleness, with and without mitigation: the mean and the standard deviation over seeds."""

import statistics
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from common import PLAIN, Summary, parser, print_table, train

STALENESSES = (0, 1, 2, 4)
MITIGATIONS = {"none": (), "0.95": ("--mitigate", 0.95)}


def cell(runs: list[Future[Summary]]) -> str:
    values = [run.result()["test"]["ap"] for run in runs]
    return f"{statistics.mean(values):.4f} ± {statistics.stdev(values):.4f}"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("data", type=Path, nargs="+")
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--epochs", type=int, default=10)
    arguments.add_argument("--jobs", type=int, default=2, help="runs at once, of one thread each")
    options = arguments.parse_args()

    with ThreadPoolExecutor(options.jobs) as pool:

        def start(data: Path, *flags: object) -> list[Future[Summary]]:
            common = (*PLAIN, "--epochs", options.epochs, "--threads", 1, *flags)
            return [pool.submit(train, data, *common, "--seed", seed) for seed in range(options.seeds)]

        lines = {
            (data, name): [start(data, "--staleness", k, *flags) for k in STALENESSES]
            for data in options.data
            for name, flags in MITIGATIONS.items()
        }
        print_table(
            ["Data", "k_max", "Mitigation", *(f"k = {k}" for k in STALENESSES)],
            (
                [data.stem, line[0][0].result()["pipeline"]["k_max"], name, *map(cell, line)]
                for (data, name), line in lines.items()
            ),
        )


if __name__ == "__main__":
    main()
