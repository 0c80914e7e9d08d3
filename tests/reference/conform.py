#!/usr/bin/env python3
"""Holds a trainer to the reference: same start, a short training, then every weight and test score compared.

    conform.py --run 'mpirun -n 3 build/tgpipe train' --only tgn -- --device cpu --cache lru

Flags after `--` go to the trainer alone; none of them may change the result.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import torch
import train

COMMON = "--dim 20 --dropout 0 --sampling recent --negatives stored --save-scores"
SGD = "--optimizer sgd --lr 0.05"
SLICES = "--time-slices 4 --batch-size 100 --epochs 3"
# name: (edge feature width, node feature width, flags)
CASES = {
    "tgn": (5, 7, f"--model tgn {SGD} --staleness 0"),
    "tgn-bare": (0, 0, f"--model tgn {SGD} --staleness 0"),
    "tgn-adam": (5, 20, "--model tgn --optimizer adam --lr 0.001 --staleness 0"),
    "tgn-learned-time": (
        5,
        0,
        "--model tgn --optimizer sgd --lr 0.001 --staleness 0 --time-encoding learned",
    ),
    "stale-1": (5, 7, f"--model tgn {SGD} --staleness 1"),
    "stale-3": (5, 7, f"--model tgn {SGD} --staleness 3"),
    "deep-tgn": (5, 7, f"--model tgn {SGD} --staleness 0 --fanout 4,3"),
    "jodie": (5, 7, f"--model jodie {SGD} --staleness 0"),
    "apan": (5, 0, f"--model apan {SGD} --staleness 0"),
    "apan-stale": (5, 0, f"--model apan {SGD} --staleness 2"),
    "tgat": (5, 7, f"--model tgat {SGD} --fanout 4,3"),
    "tgat-window": (5, 7, f"--model tgat {SGD} --fanout 4,3 --window 25"),
    "tgat-bare": (0, 0, f"--model tgat {SGD} --fanout 4,3"),
    "dysat": (5, 7, f"--model dysat {SGD} --fanout 4,3 --window 40"),
    "graphsage": (0, 7, f"--model graphsage {SGD} --fanout 4,3"),
    "gat": (0, 7, f"--model gat {SGD} --fanout 4,3"),
    # Slices of 125 or 126 events in runs of 25, so that only the last has a sixth step.
    # Three epochs hand memory on twice.
    "slices-tgn": (5, 7, f"--model tgn {SGD} {SLICES}"),
    "slices-stale": (5, 7, f"--model tgn {SGD} {SLICES} --staleness 2"),
    "slices-apan": (5, 0, f"--model apan {SGD} {SLICES}"),
    "slices-tgat": (5, 7, f"--model tgat {SGD} {SLICES} --fanout 4,3"),
}
# A case says nothing where rounding decides the sign of a ReLU's input. From seed 1, one of slices-tgat's is
# 6e-8, and the reference itself moves by 0.33 if that has the other sign.
SEEDS = {"slices-tgat": 2}


def write_data(path: Path, edge_width: int, node_width: int, seed: int) -> None:
    """Hubs, ties, self-loops, late nodes, Unix times, and a last training batch of one event."""
    random, count, nodes = np.random.default_rng(seed), 701, 90
    known = np.linspace(30, nodes, count)
    with h5py.File(path, "w") as file:
        file.attrs.update(num_nodes=nodes, train_end=501, val_end=603)
        for name in ("src", "dst", "negative"):
            file[f"events/{name}"] = (random.random(count) ** 2 * known).astype(np.int64)
        file["events/time"] = 1.7e9 + np.sort(random.integers(0, 300, count))
        if edge_width:
            file["events/features"] = random.standard_normal((count, edge_width), np.float32)
        if node_width:
            file["nodes/features"] = random.standard_normal((nodes, node_width), np.float32)


def read_scores(folder: Path) -> np.ndarray:
    with h5py.File(folder / "scores.h5") as file:
        return np.concatenate([file["test/positive"][:], file["test/negative"][:].ravel()])


def differences(start: Path, wanted: Path, got: Path) -> dict[str, float]:
    """Each weight's error relative to how far training moved it, and the scores' relative error."""
    before, after = train.read_weights(start), train.read_weights(wanted / "last.h5")
    theirs = train.read_weights(got / "last.h5")
    errors = {}
    for name, values in after.items():
        rounding = 1e-4 * float(values.norm()) + 1e-4
        fits = name in theirs and theirs[name].shape == values.shape
        moved = float((values - before[name]).norm())
        errors[name] = float((theirs[name] - values).norm()) / (moved + rounding) if fits else np.inf
    scores = read_scores(wanted)
    errors["test scores"] = float(np.linalg.norm(read_scores(got) - scores) / np.linalg.norm(scores))
    return {name: np.inf if np.isnan(error) else error for name, error in errors.items()}


def check(case: str, folder: Path, options: argparse.Namespace) -> tuple[str, float]:
    edge_width, node_width, flags = CASES[case]
    data, start = folder / "data.h5", folder / "start.h5"
    seed = SEEDS.get(case, 1) if options.seed is None else options.seed
    write_data(data, edge_width, node_width, seed)
    common = COMMON if SLICES in flags else f"{COMMON} --epochs 1 --batch-size 50"
    arguments = [str(data), *shlex.split(f"{common} {flags}")]
    settings = train.parse([*arguments, "-o", str(folder / "wanted"), "--seed", str(seed)])
    model = train.build(settings)
    with torch.no_grad():  # no weight stays at a 0 or 1 that would hide a mistake
        for name, values in model.named_parameters():
            if not name.endswith("time.weight"):
                values += 0.05 * torch.randn_like(values)
    train.write_weights(start, model)
    with contextlib.redirect_stdout(io.StringIO()):
        train.train(model, settings)
    command = [
        *shlex.split(options.run),
        *arguments,
        "--init",
        str(start),
        "-o",
        str(folder / "got"),
        *options.extra,
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    if result.returncode:
        return f"exit {result.returncode}: {result.stderr.strip()[-300:]}", np.inf
    return max(differences(start, folder / "wanted", folder / "got").items(), key=lambda item: item[1])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--run", required=True, help="the command up to its data argument")
    parser.add_argument("--only", default="", help="comma-separated prefixes of: " + ", ".join(CASES))
    parser.add_argument("--seed", type=int, help="default: each case's own")
    parser.add_argument("--tolerance", type=float, default=0.01)
    parser.add_argument("extra", nargs="*")
    options = parser.parse_args()
    options.extra += train.plain_flags(shlex.split(options.run))
    cases, failed = [case for case in CASES if case.startswith(tuple(options.only.split(",")))], 0
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            where, error = check(case, Path(folder), options)
        failed += error > options.tolerance
        print(
            f"{'FAIL' if error > options.tolerance else 'ok  '} {case:18} {error:8.1e}  {where}", flush=True
        )
    print(f"{len(cases) - failed} passed, {failed} failed")
    sys.exit(1 if failed or not cases else 0)


if __name__ == "__main__":
    main()
