"""Small runs of `tgpipe stream`, and what they leave behind."""

import tempfile
from pathlib import Path

import h5py
import numpy as np

from harness import tgpipe
from runs import LAUNCH, SGD, arrays, summary_of, train_words
from streams import noise, write

# The first share is 140 events, of which 40 validate. An increment is two steps and a half.
STREAM = noise(340, 30) | {"events/time": np.arange(340) * 3, "train_end": 100, "val_end": 140}
USUAL = {"batch_size": 20, "increment": 50, "epochs": 1, "save_scores": True}
# Attention's models blow rounding up over a stream's many steps at the usual rate.
GENTLE = SGD | {"lr": 0.002}
UNTIMED = {"add_seconds", "score_seconds", "tune_seconds", "held_bytes"}


def stream_words(data, folder, **flags):
    return ["stream", *train_words(data, folder, **USUAL | flags)[1:]]


def stream(place, data, folder=None, status=0, **flags):
    """As `train` of runs.py."""
    scratch = Path(tempfile.mkdtemp(dir=place))
    folder = folder or scratch / "run"
    if isinstance(data, dict):
        data = write(scratch / "data.h5", data)
    launch = {name: flags.pop(name) for name in LAUNCH if name in flags}
    return Streamed(folder, tgpipe(*stream_words(data, folder, **flags), status=status, **launch))


class Streamed:
    def __init__(self, folder, process):
        self.folder, self.stdout, self.stderr = folder, process.stdout, process.stderr
        self.summary = summary_of(folder)
        self.increments = self.summary["increments"]
        with h5py.File(folder / "last.h5") as file:
            self.weights, self.memory = (
                arrays(folder / "last.h5", group) if group in file else {} for group in ("model", "memory")
            )
        self.scores = [arrays(path, "test") for path in sorted(folder.glob("scores/*.h5"))]

    def outcome(self):
        scores = {f"{i}/{name}": a for i, each in enumerate(self.scores) for name, a in each.items()}
        return self.weights | self.memory | {name: np.nan_to_num(a, nan=99) for name, a in scores.items()}

    def figures(self):
        """All of the increments' that doesn't depend on timing."""
        return [{key: item[key] for key in item.keys() - UNTIMED} for item in self.increments]

    def ranges(self):
        return [(item["first_event"], item["first_event"] + item["events"]) for item in self.increments]


def beginning(data, events):
    """The data set as it was when it had that many events, without the nodes that came later."""
    cut = {name: a[:events] for name, a in data.items() if name.startswith("events/") and a is not None}
    nodes = 1 + max(a.max() for name, a in cut.items() if name[7:] in ("src", "dst", "negative"))
    return data | cut | {"num_nodes": nodes, "nodes/features": data["nodes/features"][:nodes]}
