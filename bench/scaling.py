#!/usr/bin/env python3
"""How a job grows.

ranks DATA   events a second on one rank and on two, of one thread and 600 events each
events       set-up, step and memory on generated streams of 10 and 100 million events;
             takes 16 GiB of memory, and as much of TMPDIR
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from common import (
    MEBIBYTE,
    PLAIN,
    PROGRAM,
    Outcome,
    execute,
    last_pass,
    parser,
    print_table,
    step_seconds,
    train,
)

EVENTS_PER_NODE = 20
SIZES = ((10**7, 4), (10**8, 4), (10**8, 1))


def rate(data: Path, ranks: int) -> float:
    summary = train(
        data, *PLAIN, "--epochs", 1, "--split", "0.7,1", "--threads", 1, "--batch-per-rank", 600, ranks=ranks
    )
    return float(summary["data"]["train_end"] / last_pass(summary)["train_seconds"])


def by_ranks(data: Path, rounds: int) -> None:
    one, two = map(max, zip(*[(rate(data, 1), rate(data, 2)) for _ in range(rounds)], strict=True))
    print_table(
        ["Ranks", "Events a second", "Over one rank"],
        [[1, f"{one:,.0f}", "1.00"], [2, f"{two:,.0f}", f"{two / one:.2f}"]],
    )


def generate(folder: Path, events: int) -> Outcome:
    nodes = max(events // EVENTS_PER_NODE, 2)
    return execute(PROGRAM, "generate", "-o", folder / f"{events}.h5", "--events", events, "--nodes", nodes)


def events_row(folder: Path, events: int, ranks: int) -> list[str]:
    summary = train(
        folder / f"{events}.h5", *PLAIN, "--max-steps", 200, "--epochs", 1, "--threads", 1, ranks=ranks
    )
    latest = last_pass(summary)
    return [
        f"{events:,}",
        str(ranks),
        f"{summary['setup_seconds']:.1f}",
        f"{1e3 * step_seconds(summary):.1f}",
        f"{max(summary['peak_rss_bytes']) / MEBIBYTE:,.0f}",
        f"{latest['bytes_exchanged'] / latest['steps'] / MEBIBYTE:.2f}",
    ]


def by_events(sizes: Sequence[tuple[int, int]]) -> None:
    """`sizes` holds events and ranks."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        made = {events: generate(folder, events) for events in dict(sizes)}
        print_table(
            ["Events", "Ranks", "Set-up, s", "ms a step", "Peak MiB, largest rank", "MiB exchanged a step"],
            (events_row(folder, *size) for size in sizes),
        )
    print_table(
        ["Events", "Seconds to `generate` them", "Peak MiB"],
        ([f"{events:,}", f"{one.seconds:.1f}", f"{one.peak_mebibytes:.0f}"] for events, one in made.items()),
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("over", choices=["ranks", "events"])
    arguments.add_argument("data", type=Path, nargs="?")
    arguments.add_argument("--rounds", type=int, default=2)
    options = arguments.parse_args()
    if options.over == "ranks":
        by_ranks(options.data or arguments.error("ranks needs DATA"), options.rounds)
    else:
        by_events(SIZES)


if __name__ == "__main__":
    main()
