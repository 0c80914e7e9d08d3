#!/usr/bin/env python3
"""The figures of docs/models.md and docs/pair-history.md, for one data set.

bench/accuracy.py models uci.h5          every model's test AP and seconds an epoch
bench/accuracy.py clock uci.h5           JODIE and APAN, as the events came and a minute apart; needs h5py
bench/accuracy.py classes wikipedia.h5   node classification, beside degree alone; needs h5py and NumPy
bench/accuracy.py pair uci.h5 [--rank]   --model pair over three seeds, under each kind of negatives
"""

import json
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import common

MODELS = ["tgn", "jodie", "apan", "tgat", "dysat", "graphsage", "gat"]
SETTINGS: list[list[object]] = [["--epochs", 20], ["--epochs", 5, "--batch-size", 200, "--lr", 0.001]]
CLASSIFYING = ["--epochs", 5, "--lr", 0.001]
SEEDS = 3
ONE_THREAD = ["--device", "cpu", "--threads", 1]
TWO_THREADS = ["--device", "cpu", "--threads", 2]


def model_rows(data: Path) -> Iterator[Sequence[object]]:
    for model in MODELS:
        runs = [common.train(data, "--model", model, *flags, *TWO_THREADS) for flags in SETTINGS]
        seconds = min(epoch["train_seconds"] for epoch in runs[0]["epochs"])
        yield [model, f"{seconds:.1f}", *(f"{run['test']['ap_per_200']:.3f}" for run in runs)]


def clock_rows(data: Path, folder: Path) -> Iterator[Sequence[object]]:
    import h5py

    with h5py.File(data) as file:
        ends = zip(file["events/src"][:], file["events/dst"][:], strict=True)
    rows = (f"{source},{destination},{60 * number}\n" for number, (source, destination) in enumerate(ends))
    (folder / "even.csv").write_text("src,dst,time\n" + "".join(rows))
    common.tgpipe("import", folder / "even.csv", "-o", folder / "even.h5")
    for model in ("jodie", "apan"):
        flags = ["--model", model, *SETTINGS[0], *TWO_THREADS]
        runs = [common.train(stream, *flags) for stream in (data, folder / "even.h5")]
        yield [model, *(f"{run['test']['ap_per_200']:.3f}" for run in runs)]


def degree_auc(data: Path, train_end: int, val_end: int) -> float:
    """Scores a label by the count of its source's earlier events, whichever way round fits training."""
    import h5py
    import numpy as np

    with h5py.File(data) as file:
        source, destination, time, label = (
            file["events"][name][:] for name in ("src", "dst", "time", "label")
        )
    events = len(time)
    order = np.arange(events)
    listed = np.sort(
        np.concatenate([source * events + order, (destination * events + order)[source != destination]])
    )
    first = source * events
    degree = np.searchsorted(listed, first + np.searchsorted(time, time)) - np.searchsorted(listed, first)

    def auc(part: slice) -> float:
        positive, negative = degree[part][label[part] == 1], np.sort(degree[part][label[part] == 0])
        below = np.searchsorted(negative, positive, "left") + np.searchsorted(negative, positive, "right")
        return float(below.mean() / 2 / len(negative))

    tested = auc(slice(val_end, None))
    return tested if auc(slice(train_end)) > 0.5 else 1 - tested


def class_rows(data: Path, folder: Path) -> Iterator[Sequence[object]]:
    common.tgpipe("train", data, "-o", folder, *CLASSIFYING, *ONE_THREAD)
    frozen = common.train(data, "--task", "node", "--init", folder / "best.h5", *CLASSIFYING, *ONE_THREAD)
    yield ["frozen TGN", f"{frozen['test']['auc']:.3f}"]
    for model in ("tgn", "pair"):
        run = common.train(data, "--task", "node", "--model", model, *CLASSIFYING, *ONE_THREAD)
        yield [f"{model} from scratch", f"{run['test']['auc']:.3f}"]
    yield ["degree alone", f"{degree_auc(data, frozen['data']['train_end'], frozen['data']['val_end']):.3f}"]


def pair_rows(data: Path, folder: Path, modes: Sequence[str]) -> Iterator[Sequence[object]]:
    runs = [folder / str(seed) for seed in range(SEEDS)]
    for seed, run in enumerate(runs):
        flags = ["--model", "pair", "--holdout-nodes", 0.1, "--epochs", 8, "--seed", seed]
        common.tgpipe("train", data, "-o", run, *flags, *ONE_THREAD)
    for mode in modes:
        name = "mrr" if mode == "all" else "ap_per_200"
        figures = [
            json.loads(common.tgpipe("eval", run, "--negatives", mode, "--json"))["test"][name]
            for run in runs
        ]
        yield [mode, name, f"{statistics.mean(figures):.4f} ± {statistics.stdev(figures):.4f}"]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("study", choices=["models", "clock", "classes", "pair"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--rank", action="store_true", help="pair: against every destination too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.study == "models":
            header = ["model", "s an epoch", *(" ".join(map(str, flags)) for flags in SETTINGS)]
            common.print_table(header, model_rows(options.data))
        elif options.study == "clock":
            common.print_table(
                ["model", "as they came", "a minute apart"], clock_rows(options.data, Path(folder))
            )
        elif options.study == "classes":
            common.print_table(["scorer", "test AUC"], class_rows(options.data, Path(folder)))
        else:
            modes = ["random", "historical", "inductive", *["all"] * options.rank]
            common.print_table(["negatives", "figure", "test"], pair_rows(options.data, Path(folder), modes))


if __name__ == "__main__":
    main()
