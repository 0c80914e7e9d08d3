#!/usr/bin/env python3
"""How a job grows.

ranks DATA   events a second on one rank and on two, of one thread and 600 events each
events       set-up, step and memory on generated streams of 10 and 100 million events;
             takes 16 GiB of memory, and as much of TMPDIR
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import MEBIBYTE, last_pass, parser, print_table, step_seconds, tgpipe, train

EVENTS_PER_NODE = 20
SIZES = ((10**7, 4), (10**8, 4), (10**8, 1))


def rate(data: Path, ranks: int) -> float:
    summary = train(
        data, "--epochs", 1, "--split", "0.7,1", "--threads", 1, "--batch-per-rank", 600, ranks=ranks
    )
    return float(summary["data"]["train_end"] / last_pass(summary)["train_seconds"])


def by_ranks(data: Path, rounds: int) -> None:
    one, two = map(max, zip(*[(rate(data, 1), rate(data, 2)) for _ in range(rounds)], strict=True))
    print_table(
        ["Ranks", "Events a second", "Over one rank"],
        [[1, f"{one:,.0f}", "1.00"], [2, f"{two:,.0f}", f"{two / one:.2f}"]],
    )


def by_events(folder: Path) -> Iterator[list[str]]:
    for events, ranks in SIZES:
        data = folder / f"{events}.h5"
        if not data.exists():
            tgpipe("generate", "-o", data, "--events", events, "--nodes", events // EVENTS_PER_NODE)
        summary = train(data, "--max-steps", 200, "--threads", 1, ranks=ranks)
        yield [
            f"{events:,}",
            str(ranks),
            f"{summary['setup_seconds']:.1f}",
            f"{1e3 * step_seconds(summary):.1f}",
            f"{max(summary['peak_rss_bytes']) / MEBIBYTE:,.0f}",
            f"{last_pass(summary)['bytes_exchanged'] / 200 / MEBIBYTE:.2f}",
        ]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("over", choices=["ranks", "events"])
    arguments.add_argument("data", type=Path, nargs="?")
    arguments.add_argument("--rounds", type=int, default=2)
    options = arguments.parse_args()
    if options.over == "ranks":
        by_ranks(options.data or arguments.error("ranks needs DATA"), options.rounds)
        return
    with tempfile.TemporaryDirectory() as folder:
        header = [
            "Events",
            "Ranks",
            "Set-up, s",
            "ms a step",
            "Peak MiB, largest rank",
            "MiB exchanged a step",
        ]
        print_table(header, by_events(Path(folder)))


if __name__ == "__main__":
    main()
