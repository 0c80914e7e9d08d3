"""What the peers share: their flags, the events, and the timed loop. Prints one JSON object."""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Any, NamedTuple

import h5py
import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

DROPOUT, LEARNING_RATE = 0.1, 1e-4
LONGEST_SPAN = 2**31 - 2  # tgm-lib's times are 32-bit integers


class Events(NamedTuple):
    """Those of the training split, on the host."""

    source: Any
    destination: Any
    time: Any
    features: Any
    nodes: int


class Trainer(NamedTuple):
    """`steps` starts an epoch from an empty memory, and yields each step's positive and negative logits.

    It is resumed once the optimizer has taken that step.
    """

    layers: Any
    steps: Callable[[], Iterator[tuple[Any, Any]]]


def whole_times(times: Any) -> Any:
    """From 0, in the data's unit if that is whole and fits."""
    since = times - times[0]
    if since[-1] > LONGEST_SPAN or np.any(since % 1):
        since = since * (LONGEST_SPAN / float(since[-1]))
    return since.astype(np.int64)


def read_events(path: str, count: int) -> Events:
    with h5py.File(path) as file:
        events = file["events"]
        source, destination = (events[name][:].astype(np.int64) for name in ("src", "dst"))
        nodes = int(max(source.max(), destination.max())) + 1
        has_features = "features" in events and events["features"].shape[1] > 0
        features = events["features"][:count] if has_features else np.zeros((count, 1))
        times = whole_times(events["time"][:count])
    arrays = source[:count], destination[:count], times, features.astype(np.float32, copy=False)
    source, destination, times, features = map(torch.from_numpy, arrays)
    return Events(source, destination, times, features, nodes)


def train_epoch(trainer: Trainer, optimizer: Any, events: int) -> dict[str, float]:
    began = time.perf_counter()
    losses: list[Any] = []
    for positive, negative in trainer.steps():
        loss: Any = binary_cross_entropy_with_logits(positive, torch.ones_like(positive))
        loss = loss + binary_cross_entropy_with_logits(negative, torch.zeros_like(negative))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach() * len(positive))
    mean = float(torch.stack(losses).sum()) / events  # waits for a GPU
    return {"train_seconds": time.perf_counter() - began, "steps": len(losses), "loss": mean}


def run(package: str, build: Callable[[Events, argparse.Namespace], Trainer]) -> None:
    arguments = argparse.ArgumentParser(description="Trains a peer's TGN for bench/speed.py.")
    arguments.add_argument("data")
    arguments.add_argument("--device", required=True)
    for name in ("train-end", "batch-size", "dim", "heads", "fanout", "threads", "epochs"):
        arguments.add_argument(f"--{name}", type=int, required=True)
    options = arguments.parse_args()

    torch.set_flush_denormal(True)  # as tgpipe does; before the threads start, which inherit it
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    trainer = build(read_events(options.data, options.train_end), options)
    trainer.layers.train()
    optimizer = torch.optim.Adam(trainer.layers.parameters(), lr=LEARNING_RATE, fused=True)
    ready = time.time()
    epochs = [train_epoch(trainer, optimizer, options.train_end) for _ in range(options.epochs)]
    versions = f"{version(package)}, on torch {torch.__version__}"
    print(json.dumps({"ready": ready, "epochs": epochs, "versions": versions}))
