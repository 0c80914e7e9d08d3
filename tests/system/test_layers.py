"""Includes point down the table of folders in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = re.findall(
    r"^\| `((?:src/|io/)\w+|cuda|partition)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)
SOURCES = [
    path.relative_to(ROOT)
    for folder in ["src", "io", "cuda", "partition"]
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".c", ".h", ".cu", ".cuh")
]


def includes(source):
    for name in re.findall(r'^#include "(.*)"', (ROOT / source).read_text(), re.MULTILINE):
        places = [Path(folder) / name for folder in ["src", ".", "include", source.parent]]
        yield next(place for place in places if (ROOT / place).exists())


def depth(path):
    """A file in a folder that the table lacks has none."""
    return [*LAYERS, "include"].index("/".join(path.parts[: 2 if path.parts[0] in ("src", "io") else 1]))


def test_no_include_points_up():
    assert len(SOURCES) > 100
    assert not [(a, b) for a in SOURCES for b in includes(a) if depth(b) < depth(a)]


def test_five_commands_see_the_library_through_its_header_alone():
    seen, left = (
        set(),
        [Path(f"src/cli/{name}.c") for name in ["train", "stream", "eval", "predict", "embed", "query"]],
    )
    while left:
        seen.add(source := left.pop())
        left += set(includes(source)) - seen
    assert {path for path in seen if path.parent != Path("src/cli")} == {Path("include/tgpipe.h")}
