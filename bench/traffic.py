#!/usr/bin/env python3
"""What crosses the ranks: bytes and collectives by model, hit rates by cache, and cut, balance and bytes by
partitioner.

These are counts, so they don't depend on the machine. Neither do they depend on the model's width,
but for the bytes.
"""

import json
import re
import tempfile
from pathlib import Path

from cluster import bytes_an_event
from common import MEBIBYTE, PLAIN, Summary, built, last_pass, parser, print_table, tgpipe, train

NETWORKS = ("tgn", "jodie", "apan", "tgat", "dysat", "graphsage", "gat")
CHANNELS = {
    "sample",
    "order features",
    "fetch features",
    "fetch memory",
    "write memory",
    "votes",
    "copy rows",
}
POLICIES = ("fifo", "lru", "lfu", "static", "lookahead")
RATIOS = (0.01, 0.02, 0.05, 0.1, 0.2)
NO_TEST = ("--split", "0.7,1")


def counted_epoch(data: Path, ranks: int, *flags: object) -> tuple[Summary, float]:
    """A run of two epochs, and the collectives of a step in its second, besides the gradients' sum."""
    counts = []
    with tempfile.TemporaryDirectory() as folder:
        names = Path(folder) / "names"
        exports = {
            "LD_PRELOAD": str(built("tgpipe_delay", "tests/libtgpipe_delay.so")),
            "TGPIPE_COUNT": str(names),
        }
        for epochs in (1, 2):
            words = (
                "--split",
                "0.7,0.7",
                "--threads",
                1,
                "--epochs",
                epochs,
                "--batch-per-rank",
                600,
                *flags,
            )
            summary = train(data, *words, ranks=ranks, exports=exports)
            counts.append(sum(name in CHANNELS for name in names.read_text().splitlines()))
    return summary, (counts[1] - counts[0]) / last_pass(summary)["steps"]


def model_row(data: Path, model: str, ranks: int) -> list[str]:
    row = [model]
    for slices in (4 * ranks, 1):
        summary, collectives = counted_epoch(data, ranks, "--model", model, "--time-slices", slices)
        row += [f"{bytes_an_event(summary):,.0f}", f"{collectives:.2f}"]
    return row


def cache_rows(data: Path, policy: str, kinds: list[str], ranks: int) -> list[list[str]]:
    """From the second epoch, when a static cache has been filled."""
    flags = (*PLAIN, "--epochs", 2, "--dim", 2, *NO_TEST, "--cache", policy)
    passes = [
        last_pass(train(data, *flags, "--edge-cache-ratio", ratio, "--node-cache-ratio", ratio, ranks=ranks))
        for ratio in RATIOS
    ]
    return [[kind, policy, *(f"{100 * one[f'{kind}_hit_rate']:.1f}" for one in passes)] for kind in kinds]


def partition_methods() -> list[str]:
    choices: str = re.findall(r"^  --method (\S+)", tgpipe("partition", "--help"), re.MULTILINE)[0]
    return choices.split("|")


def partition_row(data: Path, method: str, ranks: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "parts.h5"
        facts = json.loads(
            tgpipe("partition", data, "--parts", ranks, "--method", method, "-o", table, "--json")
        )
        epoch = last_pass(
            train(data, *PLAIN, "--epochs", 1, *NO_TEST, "--cache", "none", "--partition", table, ranks=ranks)
        )
    rows = (epoch["bytes_exchanged"] - epoch["stage_bytes"]["train"]) / epoch["steps"] / MEBIBYTE
    shares = (facts["edge_cut"], facts["largest_edge_share"], facts["largest_node_share"])
    return [method, *(f"{100 * share:.1f}" for share in shares), f"{rows:.2f}"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("table", choices=["models", "caches", "partitions"])
    arguments.add_argument("data", type=Path)
    arguments.add_argument("--ranks", type=int, default=4)
    arguments.add_argument("--only", nargs="+", choices=NETWORKS, default=NETWORKS, help="models: which")
    options = arguments.parse_args()
    if options.table == "models":
        header = [
            "Model",
            "Bytes an event, sliced",
            "Collectives a step",
            "Bytes with one slice",
            "Collectives",
        ]
        print_table(header, (model_row(options.data, model, options.ranks) for model in options.only))
        return
    if options.table == "partitions":
        header = ["Method", "Edge cut, %", "Largest share of edges, %", "Of nodes, %", "MiB a step"]
        methods = partition_methods()
        print_table(header, (partition_row(options.data, method, options.ranks) for method in methods))
        return
    shape = json.loads(tgpipe("inspect", options.data, "--json"))
    kinds = [kind for kind in ("edge", "node") if shape[f"{kind}_dim"]]
    rows = [row for policy in POLICIES for row in cache_rows(options.data, policy, kinds, options.ranks)]
    rows.sort(key=lambda row: row[0])
    print_table(["Features", "Policy", *RATIOS], rows)


if __name__ == "__main__":
    main()
