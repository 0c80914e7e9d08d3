"""`tgpipe partition`: each method against a plain version of its definition, the figures and refusals."""

import json
import math
import resource
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import FENNELS, LEAST_LOADED, PARTITIONERS

WINDOW = 1 << 21


@dataclass
class Stream:
    path: Path
    src: np.ndarray
    dst: np.ndarray
    time: np.ndarray
    nodes: int

    @property
    def degrees(self):
        return np.bincount(np.concatenate([self.src, self.dst[self.src != self.dst]]), minlength=self.nodes)


def write(path, src, dst, time, nodes):
    with h5py.File(path, "w") as file:
        file["events/src"], file["events/dst"], file["events/time"] = src, dst, time
        file.attrs["num_nodes"] = nodes
    return Stream(path, np.asarray(src), np.asarray(dst), np.asarray(time), nodes)


def words(stream, method, parts, output):
    return "partition", stream.path, "--parts", parts, "--method", method, "-o", output


def partition(stream, method, parts, **options):
    """The owners and the printed figures."""
    table = stream.path.with_suffix(".parts.h5")
    try:
        result = tgpipe(*words(stream, method, parts, table), "--json", "--force", **options)
    except AssertionError as failure:
        if method == "metis" and "built without METIS" in str(failure):
            pytest.skip("built without METIS")
        raise
    with h5py.File(table) as file:
        return file["owner"][:], json.loads(result.stdout)


@pytest.fixture(scope="module", params=["integer", "real"])
def stream(request, tmp_path_factory):
    """Hubs, repeats, self-loops, ties, a late start, and nodes without events."""
    random = np.random.default_rng(4)
    src, dst = random.permutation(330)[(300 * random.random((2, 3000)) ** 2).astype(int)]
    time = np.cumsum(random.integers(0, 3, len(src)))
    time = time + 2**60 if request.param == "integer" else time * 0.37 + 1e9
    return write(tmp_path_factory.mktemp("partition") / "data.h5", src, dst, time, 330)


def with_isolated(owners, parts):
    for node in np.flatnonzero(owners < 0):
        owners[node] = np.bincount(owners[owners >= 0], minlength=parts).argmin()
    return owners


def least_loaded(stream, method, parts):
    owners = np.full(stream.nodes, -1)
    sizes, events, times = np.zeros((3, parts))
    for src, dst, time in zip(stream.src, stream.dst, stream.time - stream.time[0], strict=True):
        for node in dict.fromkeys((src, dst)):
            if owners[node] < 0:
                load = {
                    "roundrobin": (np.arange(parts) - sizes.sum()) % parts,
                    "edgecount": events,
                    "timestampsum": times,
                    "timestampavg": times / np.maximum(events, 1),
                }[method]
                owners[node] = np.lexsort((sizes, load))[0]
                sizes[owners[node]] += 1
            events[owners[node]] += 1
            times[owners[node]] += time
    return with_isolated(owners, parts)


def fennel(stream, method, parts, window=WINDOW):
    weights, slack = (stream.degrees, 1.25) if method == "fennel-edge" else (np.sign(stream.degrees), 1.1)
    total, gamma = weights.sum(), 1.5
    alpha = math.sqrt(parts) * len(stream.src) / total**gamma
    cap = max(slack * total / parts, math.ceil(total / parts))
    owners, loads = np.full(stream.nodes, -1), np.zeros(parts)
    for first in range(0, len(stream.src), window):
        src, dst = stream.src[first : first + window], stream.dst[first : first + window]
        nodes, seen_at = np.unique(np.column_stack([src, dst]), return_index=True)
        for node in nodes[seen_at.argsort()]:
            if owners[node] >= 0:
                continue
            around = owners[np.concatenate([dst[src == node], src[dst == node]])]
            score = np.bincount(around[around >= 0], minlength=parts)
            score = score - weights[node] * alpha * gamma * loads ** (gamma - 1)
            score[loads + weights[node] > cap] = -np.inf
            owners[node] = np.lexsort((loads, -score))[0]
            loads[owners[node]] += weights[node]
    return with_isolated(owners, parts)


def mix(x):
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ x >> np.uint64(shift)) * np.uint64(factor)
    return x ^ x >> np.uint64(31)


def mix_pair(first, second):
    return mix(mix(first.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)) ^ second.astype(np.uint64))


def hashed(stream, _method, parts):
    nodes = np.arange(stream.nodes, dtype=np.uint64)
    return (nodes + (mix(nodes // np.uint64(parts)) >> np.uint64(32))) % np.uint64(parts)


DEFINITIONS = {"hash": hashed} | dict.fromkeys(LEAST_LOADED, least_loaded) | dict.fromkeys(FENNELS, fennel)


@pytest.mark.parametrize("parts", [2, 7])
@pytest.mark.parametrize("method", DEFINITIONS)
def test_a_method_follows_its_definition(stream, method, parts):
    owners, _ = partition(stream, method, parts)
    np.testing.assert_array_equal(owners, DEFINITIONS[method](stream, method, parts))


def test_fennel_sees_one_window_at_a_time(tmp_path):
    random = np.random.default_rng(5)
    early, late = random.integers(0, 8, (2, WINDOW - 100)), random.integers(8, 60, (2, 600))
    src, dst = np.hstack([early, late]).astype(np.int8)
    stream = write(tmp_path / "long.h5", src, dst, np.zeros(len(src), np.int8), 60)
    owners, _ = partition(stream, "fennel", 3)
    np.testing.assert_array_equal(owners, fennel(stream, "fennel", 3))
    assert (owners != fennel(stream, "fennel", 3, window=2 * WINDOW)).any()


@pytest.mark.parametrize(("method", "share", "cap"), [("fennel", "node", 1.1), ("fennel-edge", "edge", 1.25)])
def test_the_cap_stops_a_part_that_draws_every_node(tmp_path, method, share, cap):
    dst = np.repeat(np.arange(1, 400), 3)
    chain = write(tmp_path / "chain.h5", dst - 1, dst, np.arange(len(dst)), 400)
    _, figures = partition(chain, method, 4)
    assert cap - 0.02 < 4 * figures[f"largest_{share}_share"] <= cap


@pytest.mark.parametrize("method", PARTITIONERS)
def test_the_figures_describe_the_table(stream, method):
    owners, figures = partition(stream, method, 3)
    cut = (owners[stream.src] != owners[stream.dst]).sum()
    assert figures == {
        "method": method,
        "parts": 3,
        "events": len(stream.src),
        "nodes": stream.nodes,
        "cut_events": cut,
        "edge_cut": cut / len(stream.src),
        "largest_edge_share": np.bincount(owners, stream.degrees).max() / stream.degrees.sum(),
        "largest_node_share": np.bincount(owners).max() / stream.nodes,
    }
    in_small_chunks, _ = partition(stream, method, 3, env={"TGPIPE_CHUNK_BYTES": "100"})
    np.testing.assert_array_equal(in_small_chunks, owners)


def test_the_text_gives_the_same_figures(stream, tmp_path):
    _, figures = partition(stream, "fennel", 3)
    text = tgpipe(*words(stream, "fennel", 3, tmp_path / "parts.h5")).stdout
    assert f"{figures['edge_cut']:.1%} ({figures['cut_events']:,} of 3,000 events)" in text
    assert (
        f"{figures['largest_edge_share']:.1%} of edges, {figures['largest_node_share']:.1%} of nodes" in text
    )


def test_the_table_records_what_it_is_for(stream, tmp_path):
    tgpipe(*words(stream, "Fennel_Edge", 3, tmp_path / "parts.h5"))
    ordinals = stream.time.view(np.uint64) ^ np.uint64(1 << 63)
    terms = mix_pair(mix_pair(np.arange(len(ordinals)), ordinals), mix_pair(stream.src, stream.dst))
    with h5py.File(tmp_path / "parts.h5") as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == (b"tgpipe partition table", 1)
        assert (file.attrs["method"], file.attrs["parts"]) == (b"fennel-edge", 3)
        assert dict(file["data"].attrs) == {
            "events": 3000,
            "nodes": 330,
            "fingerprint": b"%016x" % terms.sum(),
        }


@pytest.mark.parametrize("method", [*FENNELS, "metis"])
def test_a_method_that_reads_edges_cuts_fewer_than_hash(tmp_path, method):
    tgpipe("generate", "-o", tmp_path / "data.h5", "--events", 20000, "--edge-dim", 0)
    generated = Stream(tmp_path / "data.h5", None, None, None, 1000)
    _, figures = partition(generated, method, 4)
    assert figures["edge_cut"] < 0.9 * partition(generated, "hash", 4)[1]["edge_cut"]
    if method == "metis":
        assert max(figures["largest_edge_share"], figures["largest_node_share"]) < 1.15 / 4


@pytest.mark.parametrize("method", PARTITIONERS)
def test_every_node_has_an_owner_in_odd_cases(tmp_path, method):
    leaves = np.arange(1, 40)
    for src, dst, nodes in (([0], [0], 1), (leaves, leaves, 50), (0 * leaves, leaves, 40)):
        odd = write(tmp_path / "odd.h5", src, dst, np.zeros(len(src)), nodes)
        for parts in (1, 2, 32, 64):
            owners, _ = partition(odd, method, parts)
            assert len(owners) == nodes
            assert set(owners) <= set(range(parts))


def test_bad_requests_are_refused(stream, tmp_path):
    table = tmp_path / "parts.h5"
    assert "did you mean fennel?" in refusal(*words(stream, "fenel", 2, table))
    assert "--parts" in refusal(*words(stream, "hash", 0, table))
    assert "--method" in refusal("partition", stream.path, "--parts", 2, "-o", table)
    assert "the data set itself" in refusal(*words(stream, "hash", 2, stream.path), "--force")
    assert not table.exists()
    table.write_text("mine")
    assert "--force" in refusal(*words(stream, "hash", 2, table))
    assert table.read_text() == "mine"


@pytest.mark.parametrize("method", ["hash", "edgecount", "fennel"])
def test_a_bad_event_is_refused(tmp_path, method):
    bad = write(tmp_path / "bad.h5", [0, 1], [1, 9], [0, 1], 3)
    assert "/events/dst[1] is 9" in refusal(*words(bad, method, 2, tmp_path / "parts.h5"))
    assert list(tmp_path.iterdir()) == [bad.path]


def test_a_failed_write_leaves_the_old_table(stream, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    table = tmp_path / "parts.h5"
    table.write_text("old")
    message = refusal(*words(stream, "hash", 2, table), "--force", status=1, preexec_fn=limit_file_size)
    assert "cannot write" in message
    assert list(tmp_path.iterdir()) == [table]
    assert table.read_text() == "old"


def test_no_method_goes_untested():
    assert f"--method {'|'.join(PARTITIONERS)}\n" in tgpipe("partition", "--help").stdout
