"""What every section of speed.py is given."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from common import PLAIN, Summary, fastest_epoch, train

CORES = len(os.sched_getaffinity(0))
EPOCHS = 2  # so that one has had a warm-up
BATCH, WIDTH, HEADS, FANOUT = 600, 100, 2, 10
TGN = (*PLAIN, "--model", "tgn", "--dim", WIDTH, "--heads", HEADS, "--fanout", FANOUT, "--batch-size", BATCH)

REFERENCE = Path(__file__).resolve().parents[1] / "tests" / "reference"
REFERENCE_PYTHON = os.environ.get("TGPIPE_REFERENCE_PYTHON", sys.executable)


def has_torch() -> bool:
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))"
    return subprocess.run([REFERENCE_PYTHON, "-c", probe], check=False).returncode == 0


@dataclass(frozen=True)
class Setting:
    data: Path
    short: Path  # for the models that sample two hops
    rounds: int
    threads: int
    device: str
    scale: float
    models: list[str]
    peers: list[str]
    environment: Path
    reference: Path | None

    @property
    def machine(self) -> tuple[object, ...]:
        """Flags that tgpipe, the peers and the reference all take."""
        return "--threads", self.threads, "--device", self.device

    def scaled(self, count: float, least: int = 1) -> int:
        return max(round(count * self.scale), least)

    def epoch(self, *flags: object, data: Path | None = None) -> Summary:
        """The fastest of one run. `flags` override the setting's."""
        return fastest_epoch(train(data or self.data, *PLAIN, "--epochs", EPOCHS, *self.machine, *flags))
