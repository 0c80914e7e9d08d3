"""The Python environment of the peers, which lives outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).resolve().with_name("peers")
REQUIREMENTS = PEERS / "requirements.txt"
DEFAULT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tgpipe" / "peers"


def python_of(folder: Path) -> Path:
    """Makes the environment, or brings it up to the requirements, unless that has been done."""
    python, installed = folder / "bin" / "python", folder / "tgpipe-requirements.txt"
    wanted = REQUIREMENTS.read_text()
    if python.exists() and installed.exists() and installed.read_text() == wanted:
        return python
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not installed.exists()):
        sys.exit(f"{folder} holds something else; give --environment a new or empty folder")
    print(f"Installing the peers into {folder}; this takes minutes and up to 6 GB.", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    installed.write_text("")
    for command in (
        [sys.executable, "-m", "venv", str(folder)],
        [str(python), "-m", "pip", "install", "--quiet", "--requirement", str(REQUIREMENTS)],
    ):
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
            sys.exit(f"{' '.join(command)} failed; --peers none does without them")
    installed.write_text(wanted)
    return python
