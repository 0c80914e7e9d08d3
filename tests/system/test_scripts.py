"""The scripts that fetch public sets, from a server of the test's own, and that convert TGB's negatives."""

import http.server
import json
import os
import pickle
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import h5py
import numpy as np
import pytest

from forms import zipped
from harness import TIMEOUT, tgpipe
from importing import load

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def script(name, *words, status=0):
    command = [sys.executable, "-B", SCRIPTS / name, *words]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT, env=os.environ | {"no_proxy": "*"}
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


class Mirror(http.server.BaseHTTPRequestHandler):
    """Serves `server.files`, of which it holds back the last `server.withheld` bytes."""

    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.requests.append((self.path, start))
        if self.path not in self.server.files:
            return self.send_error(404)
        body = self.server.files[self.path][start:]
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) - self.server.withheld])

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.requests, server.withheld = {}, [], 0
        flags = "-o", tmp_path / "data", "--mirror", f"http://127.0.0.1:{server.server_port}"
        server.fetch = lambda *names, **options: script("fetch.py", *names, *flags, **options)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_fetched_sets_import(mirror, tmp_path):
    events = "u,i,ts\n1,2,3\n"
    mirror.files = {
        "/dyglib-uci/uci.zip": zipped(("uci/", ""), ("uci/ml_uci.csv", events), ("../../stray", "")),
        "/tgl-mooc/edges.csv": events.encode(),
        "/jodie-lastfm/lastfm.csv": events.encode(),
    }
    names = "dyglib-uci", "TGL-MOOC", "jodie-lastfm"
    commands = mirror.fetch(*names).stdout
    assert list(tmp_path.rglob("stray")) == [tmp_path / "data/dyglib-uci/stray"]
    for command in commands.splitlines():
        assert ": 1 events" in tgpipe(*shlex.split(command)[1:]).stdout
    assert (mirror.fetch(*names).stdout, len(mirror.requests)) == (commands, 3)


def test_a_broken_download_goes_on(mirror, tmp_path):
    mirror.files, mirror.withheld = {"/tgl-mooc/edges.csv": bytes(range(100))}, 30
    assert "cut short" in mirror.fetch("tgl-mooc", status=1).stderr
    assert not (tmp_path / "data/tgl-mooc").exists()
    mirror.withheld = 0
    mirror.fetch("tgl-mooc")
    assert (tmp_path / "data/tgl-mooc/edges.csv").read_bytes() == bytes(range(100))
    assert mirror.requests[-1] == ("/tgl-mooc/edges.csv", 69)


def test_what_cannot_be_fetched(mirror):
    mirror.files = {"/dyglib-uci/uci.zip": b"<html>"}
    assert "tgbl-wiki" in mirror.fetch().stdout.split()
    assert "404" in mirror.fetch("tgbl-wiki", status=1).stderr
    assert "the archive is damaged" in mirror.fetch("dyglib-uci", status=1).stderr
    assert "choose among tgl-wiki" in mirror.fetch("tgl-wik", status=2).stderr


def make_tgb(imported, name, text, val, test):
    folder = imported.write(f"tgb/tgbl-{name}_edgelist_v2.csv", text).parent
    for split, lists, protocol in ("val", val, 4), ("test", test, 5):
        lists = {tuple(map(np.int64, key)): np.array(nodes) for key, nodes in lists.items()}
        imported.write(f"tgb/tgbl-{name}_{split}_ns_v2.pkl", pickle.dumps(lists, protocol))
    imported.files(folder)
    return folder


def candidates(path):
    """Each event's, as (id, side)."""
    data = load(path)
    with h5py.File(path) as file:
        lists = np.split(file["events/candidates/node"][:], file["events/candidates/offset"][1:-1])
    return [
        [(data["name"][node], data["side"][node] if "side" in data else 0) for node in one] for one in lists
    ]


def test_tgb_negatives_of_users_and_items(imported):
    text = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
    text += "".join(f"{i % 2},{3 - i % 2 * 3},{i}.0,0,1,2\n" for i in range(7))
    folder = make_tgb(imported, "wiki", text, {(1, 2, 5): [5, 3]}, {(0, 5, 6): [2]})
    script("tgb_negatives.py", folder, imported.output)
    assert candidates(imported.output) == [[]] * 5 + [[("3", 1), ("1", 1)], [("0", 1)]]
    found = json.loads(tgpipe("inspect", imported.output, "--json").stdout)
    assert (found["candidates"], found["train_end"], found["val_end"]) == (
        {"events": 2, "min": 1, "max": 2},
        5,
        6,
    )
    assert imported.append("0,1,9,0,1,2\n")["dst"][-1] == 4


def test_tgb_drops_the_fractions_of_times(imported):
    """As in tgbl-subreddit. With the fractions, validation would begin an event earlier."""
    text = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
    times = [0, 1, 2, 3, 4, 5, 6, 7.25, 7.75, 9.5, 10.5, 11.5]
    text += "".join(f"0,{i % 2},{time},0,1,2\n" for i, time in enumerate(times))
    folder = make_tgb(imported, "subreddit", text, {(0, 2, 9): [1]}, {(0, 1, 10): [2], (0, 2, 11): [1]})
    script("tgb_negatives.py", folder, imported.output)
    assert candidates(imported.output) == [[]] * 9 + [[("0", 1)], [("1", 1)], [("0", 1)]]


def test_tgb_negatives_of_named_nodes(imported):
    text = "day,src,dst,weight\n6,c,d,1\n" + "".join(f"{i},a,b,1\n" for i in range(6))
    folder = make_tgb(imported, "coin", text, {(2, 3, 5): [0, 1]}, {(0, 1, 6): [3]})
    script("tgb_negatives.py", folder, imported.output)
    assert candidates(imported.output)[5:] == [[("c", 0), ("d", 0)], [("b", 0)]]

    before, trap = imported.output.read_bytes(), imported.folder / "sprung"
    for contents, cause in (
        (pickle.dumps({}), "no negatives for event 5"),
        (f"cos\nmkdir\n(V{trap}\ntR.", "os.mkdir"),
    ):
        imported.write("tgb/tgbl-coin_val_ns_v2.pkl", contents)
        assert cause in script("tgb_negatives.py", folder, imported.output, status=1).stderr
    assert sorted(path.name for path in imported.folder.iterdir()) == ["out.h5", "tgb"]
    assert imported.output.read_bytes() == before
