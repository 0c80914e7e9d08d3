"""Hosts on one machine: a test's own network namespaces, and templates edited as a user would."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

TEMPLATES = Path(__file__).resolve().parents[2] / "jobscripts"
INTERFACE = "link0"


def need(*programs):
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    missing = [name for name in programs if not shutil.which(name, path=path)]
    if missing:
        pytest.skip(f"needs {', '.join(missing)}")


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


@contextlib.contextmanager
def two_hosts():
    """Two namespaces with a link between them and no other, as {name: address}."""
    need("ip", "unshare")
    hosts = {f"tgpipe{os.getpid()}{letter}": f"10.0.0.{i}" for i, letter in enumerate("ab", 1)}
    first, second = hosts
    with contextlib.ExitStack() as made:
        try:
            for name in hosts:
                ip("netns", "add", name)
                made.callback(ip, "netns", "delete", name)
            ip("-n", first, "link", "add", INTERFACE, "type", "veth", "peer", INTERFACE, "netns", second)
        except subprocess.CalledProcessError as refusal:
            pytest.skip(f"cannot make network namespaces: {refusal.stderr.strip()}")
        for name, address in hosts.items():
            ip("-n", name, "address", "add", f"{address}/24", "dev", INTERFACE)
            ip("-n", name, "link", "set", INTERFACE, "up")
            ip("-n", name, "link", "set", "lo", "up")
        yield hosts


def edited(name, place, **lines):
    """A copy of a template in `place`, with new values for variables of its part to edit."""
    top, rest = (TEMPLATES / name).read_text().split("# ---- To here.")
    for variable, value in lines.items():
        top, count = re.subn(rf"^{variable}=.*", f"{variable}={value}", top, flags=re.MULTILINE)
        assert count == 1
    (place / name).write_text(top + rest)
    return place / name
