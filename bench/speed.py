#!/usr/bin/env python3
"""Every speed figure of the docs, as Markdown.

Whatever is compared takes turns on the same data and settings. A run trains two epochs, and the fastest of
all rounds counts. TGPIPE_BUILD names the build, if it isn't build/. If TGPIPE_SHARED names a folder with
reference/race.py, that implementation takes part, under the Python that TGPIPE_REFERENCE_PYTHON names.
"""

import argparse
import inspect
import json
import math
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path

import alone
import environment
import latency
import scaling
import versus
from common import parser, tgpipe
from setting import CORES, REFERENCE, Setting, has_torch

# Wikipedia's shape, and the events for the models with two hops.
EVENTS, NODES, EDGE_FEATURES, SHORT_EVENTS = 157_474, 9_227, 172, 20_000


def ranks(setting: Setting) -> None:
    """TGN on the CPU at a batch of 4,800, with one thread for each rank."""
    scaling.by_ranks(setting.data, setting.rounds)


def network(setting: Setting) -> None:
    """Two ranks on the CPU, with fetches and writes of memory delayed by a share of the training stage."""
    latency.report(setting.data, setting.rounds)


SECTIONS: dict[str, Callable[[Setting], None]] = {
    "peers": versus.peers,
    "floor": alone.floor,
    "threads": alone.threads,
    "contention": alone.contention,
    "start": versus.start,
    "models": versus.models,
    "ranking": alone.ranking,
    "ranks": ranks,
    "latency": network,
    "events": alone.events,
    "imports": alone.importing,
    "growth": alone.growth,
}


def list_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [] if text == "none" else list(dict.fromkeys(text.split(",")))
        for name in names:
            if name not in choices:
                raise argparse.ArgumentTypeError(f"there is no '{name}'; choose among {', '.join(choices)}")
        return names

    return parse


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return kind(text)

    return number


def parse_options() -> argparse.Namespace:
    summaries = (f"  {name:9}{str(run.__doc__).splitlines()[0]}" for name, run in SECTIONS.items())
    arguments = parser("\n".join([f"{__doc__}\nsections:", *summaries]))
    add = arguments.add_argument
    add("data", type=Path, nargs="?", metavar="DATA.h5", help="default: a stream of Wikipedia's shape")
    add("--only", type=list_of(SECTIONS), default=list(SECTIONS), metavar="SECTION,...", help="default: all")
    add("--rounds", type=positive(int), default=2, help="default: 2")
    add("--threads", type=positive(int), default=CORES, help="default: the cores")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="in peers, start, models and ranking")
    add("--short", type=Path, metavar="DATA.h5", help=f"a shorter set for {', '.join(versus.ON_SHORT_DATA)}")
    for flag, names in (("--models", versus.MODELS), ("--peers", versus.PEERS)):
        add(flag, type=list_of(names), default=list(names), help=f"default: {','.join(names)}; or none")
    where = f"where the peers are installed (default: {environment.DEFAULT})".replace("%", "%%")
    add("--environment", type=Path, default=environment.DEFAULT, metavar="FOLDER", help=where)
    add("--no-reference", action="store_true", help="leave the PyTorch reference out")
    add("--scale", type=positive(float), default=1.0, help="of all that is generated; 0.01 is a quick trial")
    return arguments.parse_args()


def generate(path: Path, scale: float) -> Path:
    sizes = ("--events", max(round(EVENTS * scale), 100), "--nodes", max(round(NODES * scale), 10))
    tgpipe("generate", "-o", path, *sizes, "--edge-dim", EDGE_FEATURES)
    return path


def setting_of(given: argparse.Namespace, folder: Path) -> Setting:
    data = given.data or generate(folder / "generated.h5", given.scale)
    short = (
        given.short
        or given.data
        or generate(folder / "generated-short.h5", given.scale * SHORT_EVENTS / EVENTS)
    )
    has_reference = not given.no_reference and has_torch()
    return Setting(
        data=data,
        short=short,
        rounds=given.rounds,
        threads=given.threads,
        device=given.device,
        scale=given.scale,
        models=given.models,
        peers=given.peers,
        environment=given.environment.absolute(),
        reference=REFERENCE if has_reference else None,
    )


def processor() -> str:
    named = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return named[1] if named else platform.machine()


def print_heading(setting: Setting) -> None:
    """Also refuses a bad data set before anything is timed."""
    shapes = {data: json.loads(tgpipe("inspect", data, "--json")) for data in (setting.data, setting.short)}
    print(f"# Speed\n\n- {tgpipe('--version').splitlines()[0]}, on {processor()}")
    print(f"- Cores: {CORES}; threads: {setting.threads}; device: {setting.device}; rounds: {setting.rounds}")
    for data, shape in shapes.items():
        sizes = f"{shape['events']:,} events, {shape['nodes']:,} nodes"
        print(f"- `{data.name}`: {sizes}, {shape['edge_dim']} edge and {shape['node_dim']} node features")
    print()


def main() -> None:
    given = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        setting = setting_of(given, Path(folder))
        print_heading(setting)
        for name in given.only:
            began = time.perf_counter()
            print(f"## {name.capitalize()}\n\n{inspect.getdoc(SECTIONS[name])}\n", flush=True)
            SECTIONS[name](setting)
            sys.stdout.flush()
            print(f"{name} took {time.perf_counter() - began:.1f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
