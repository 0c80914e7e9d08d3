#!/usr/bin/env python3
"""Whether the pipeline hides a slow network: two ranks, with fetches and writes of memory delayed.

Needs the tests' delay layer. The cases take turns, and each one's fastest round counts.
"""

from pathlib import Path

from common import PLAIN, Summary, built, last_pass, parser, print_table, step_seconds, train


def figures(run: Summary, undelayed: Summary) -> list[str]:
    waited = last_pass(run)["stage_seconds"]["wait_memory"] / last_pass(run)["steps"]
    step, ratio = step_seconds(run), step_seconds(run) / step_seconds(undelayed)
    return [
        run["staleness"],
        f"{1e3 * step:.1f}",
        f"{ratio:.2f}",
        f"{1e3 * waited:.1f}",
    ]


def report(data: Path, rounds: int) -> None:
    layer = built("tgpipe_delay", "tests/libtgpipe_delay.so")

    def run(delay: float, staleness: object) -> Summary:
        exports = {
            "LD_PRELOAD": str(layer),
            "TGPIPE_DELAY": f"fetch memory={delay},write memory={delay}",
        }
        flags = (*PLAIN, "--epochs", 1, "--split", "0.7,1", "--threads", 1, "--staleness", staleness)
        return train(data, *flags, ranks=2, exports=exports)

    plain = run(0, 0)
    stage = last_pass(plain)["stage_seconds"]["train"] / last_pass(plain)["steps"]
    automatic = run(0.75 * stage, "auto")
    cases = [(0.0, 0), (0.75, "auto"), (0.75, max(0, automatic["staleness"] - 1)), (0.2, 0)]
    runs = {cases[0]: [plain], cases[1]: [automatic], cases[2]: [], cases[3]: []}
    for done in range(rounds):
        for (share, staleness), results in runs.items():
            if len(results) == done:
                results.append(run(share * stage, staleness))

    best = {case: min(results, key=step_seconds) for case, results in runs.items()}
    print(f"The training stage takes {1e3 * stage:.1f} ms.\n")
    print_table(
        ["Each delay, over that", "--staleness", "k", "ms a step", "Over undelayed", "ms waiting for memory"],
        ([*case, *figures(one, best[cases[0]])] for case, one in best.items()),
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("data", type=Path)
    arguments.add_argument("--rounds", type=int, default=3)
    options = arguments.parse_args()
    report(options.data, options.rounds)


if __name__ == "__main__":
    main()
