"""What the benchmarks share: running tgpipe, and printing Markdown tables."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("TGPIPE_BUILD", Path(__file__).resolve().parents[1] / "build"))
MEBIBYTE = 1 << 20
# Lets Open MPI run as root, and start more ranks than there are cores.
PERMISSIONS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}

Summary = dict[str, Any]


def parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)


def tgpipe(*words: object, ranks: int = 1, exports: Mapping[str, str] | None = None) -> str:
    """Returns the standard output. `exports` reach the ranks, and not the launcher."""
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    variables = [f"{name}={value}" for name, value in (exports or {}).items()]
    command = [*launcher, "env", *variables, str(BUILD / "tgpipe"), *map(str, words)]
    result = subprocess.run(
        command, env=PERMISSIONS | os.environ, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(f"{' '.join(command)}\n{result.stderr}")
    return result.stdout


def train(data: Path, *flags: object, ranks: int = 1, exports: Mapping[str, str] | None = None) -> Summary:
    with tempfile.TemporaryDirectory() as folder:
        tgpipe("train", data, "-o", folder, "--device", "cpu", *flags, ranks=ranks, exports=exports)
        summary: Summary = json.loads((Path(folder) / "summary.json").read_text())
    return summary


def last_pass(summary: Summary) -> Summary:
    """The latest pass of training, whether or not --max-steps cut it short."""
    result: Summary = summary.get("unfinished_epoch") or summary["epochs"][-1]
    return result


def step_seconds(summary: Summary) -> float:
    latest = last_pass(summary)
    return float(latest["train_seconds"] / latest["steps"])


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Prints each row as it comes."""
    print("|", " | ".join(map(str, header)), "|")
    print("|---" * len(header) + "|", flush=True)
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
