"""The `tgpipe` command."""

import os
import signal
import sys

from ._library import NATIVE


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which the program would inherit
    os.execv(NATIVE / "tgpipe", ["tgpipe", *sys.argv[1:]])


if __name__ == "__main__":
    main()
