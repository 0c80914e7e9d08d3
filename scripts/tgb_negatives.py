#!/usr/bin/env python3
"""Adds TGB's negatives and splits to the data set that was imported from its folder. Needs h5py.

    tgpipe import FOLDER -o DATA.h5
    scripts/tgb_negatives.py FOLDER DATA.h5

The pickles may hold only NumPy's arrays and numbers, so they can run no code.
"""

import argparse
import csv
import os
import pickle
import shutil
import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np

Lists = dict[tuple[int, int, int], Any]  # (source, destination, time): negatives, all by TGB's numbers


class ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        builders = {
            "ndarray": np.ndarray,
            "dtype": np.dtype,
            "_reconstruct": np.empty(1).__reduce__()[0],
            "_frombuffer": np.empty(1).__reduce_ex__(5)[0],
            "scalar": np.int64(0).__reduce__()[0],
        }
        if module.split(".")[0] != "numpy" or name not in builders:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is no part of an array")
        return builders[name]


def find(folder: Path, pattern: str) -> Path:
    found = sorted(folder.glob(pattern))
    if len(found) != 1:
        sys.exit(f"{folder} must hold one {pattern}, and has {len(found)}")
    return found[0]


def load(path: Path) -> Lists:
    try:
        with path.open("rb") as file:
            return dict(ArrayUnpickler(file).load())
    except (pickle.UnpicklingError, EOFError, TypeError, ValueError) as error:
        sys.exit(f"cannot read {path}: {error}")


def tgb_numbers(data: h5py.File, folder: Path) -> list[int]:
    """By node. TGB puts items after users, and numbers other ids as they come in the edge list."""
    names = data["nodes/name"].asstr()[:]
    if "nodes/side" in data:
        sides = data["nodes/side"][:].tolist()
        users = 1 + max(int(name) for name, side in zip(names, sides, strict=True) if not side)
        return [int(name) + side * users for name, side in zip(names, sides, strict=True)]
    numbers: dict[str, int] = {}
    with find(folder, "*_edgelist*.csv").open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for row in rows:
            for name in row[1:3]:
                numbers.setdefault(name.strip(), len(numbers))
    return [numbers[name] for name in names]


def add_items(data: h5py.File, numbers: list[int], strangers: list[int]) -> None:
    """TGB draws from a range of items, of which some may have no events. They become nodes."""
    if "nodes/side" not in data or "nodes/features" in data:
        sys.exit(f"the negative {strangers[0]} is no node of the data set")
    sides = data["nodes/side"][:]
    users = 1 + max(number for number, side in zip(numbers, sides, strict=True) if not side)
    names = np.array([*data["nodes/name"][:], *(str(number - users).encode() for number in strangers)])
    del data["nodes/name"], data["nodes/side"]
    data["nodes/name"] = names.astype(h5py.string_dtype(length=names.itemsize))
    data["nodes/side"] = np.concatenate([sides, np.ones(len(strangers), sides.dtype)])
    data.attrs["num_nodes"] = len(names)
    numbers += strangers


def convert(data: h5py.File, folder: Path) -> int:
    """Returns how many events have negatives."""
    numbers = tgb_numbers(data, folder)
    sources, destinations, times = (data["events"][name][:] for name in ("src", "dst", "time"))
    times = times.astype(np.int64)  # TGB drops fractions before it splits, and in its keys
    ends = [*np.searchsorted(times, np.quantile(times, [0.7, 0.85]), side="right"), len(times)]
    lists = []
    for split, begin, end in zip(("val", "test"), ends, ends[1:], strict=False):
        path = find(folder, f"*_{split}_ns*.pkl")
        negatives = load(path)
        for event in range(begin, end):
            key = numbers[sources[event]], numbers[destinations[event]], times[event].item()
            if key not in negatives:
                sys.exit(
                    f"{path} has no negatives for event {event}, {key}; is the data set from this folder?"
                )
            lists.append(np.asarray(negatives[key], np.int64))
    flat = np.concatenate(lists)
    if strangers := np.setdiff1d(flat, numbers).tolist():
        add_items(data, numbers, strangers)
    order = np.argsort(numbers).astype(np.int32)
    data.pop("events/candidates", None)
    data["events/candidates/node"] = order[np.searchsorted(numbers, flat, sorter=order)]
    data["events/candidates/offset"] = np.cumsum(
        [0] * (ends[0] + 1) + [len(one) for one in lists], dtype=np.int64
    )
    data.attrs["train_end"], data.attrs["val_end"] = ends[:2]
    return len(lists)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("data", type=Path, metavar="DATA.h5")
    arguments = parser.parse_args()
    path = arguments.data.resolve()
    draft = Path(f"{path}.partial-{os.getpid()}")
    try:
        shutil.copy(path, draft)
        with h5py.File(draft, "r+") as data:
            count = convert(data, arguments.folder)
        draft.replace(path)
    except OSError as error:
        sys.exit(f"cannot convert {arguments.data}: {error}")
    except (KeyError, ValueError) as error:
        sys.exit(f"{arguments.data} was not imported from {arguments.folder}: {error}")
    finally:
        draft.unlink(missing_ok=True)
    print(f"{arguments.data}: negatives for {count:,} events")


if __name__ == "__main__":
    main()
