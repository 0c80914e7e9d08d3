"""`tgpipe generate`: the stream's form, its determinism, and that there is something in it to learn."""

import resource
import signal

import h5py
import numpy as np
import pytest

from harness import refusal, started, tgpipe, wait_until

ARRAYS = ("events/src", "events/dst", "events/time", "events/features", "nodes/features")


def generate(path, *flags, **options):
    tgpipe("generate", "-o", path, *flags, **options)
    with h5py.File(path) as file:
        return {name: file[name][:] for name in ARRAYS if name in file} | dict(file.attrs)


def auc(positive, negative):
    negative = np.sort(negative)
    below = np.searchsorted(negative, positive, "left") + np.searchsorted(negative, positive, "right")
    return below.mean() / 2 / len(negative)


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("generate") / "stream.h5", "--node-dim", 16)


def test_defaults(stream):
    assert stream["num_nodes"] == 1000
    assert stream["format"] == b"tgpipe data set"
    assert stream["events/features"].shape == (50000, 8)
    assert stream["nodes/features"].shape == (1000, 16)
    assert np.all(np.diff(stream["events/time"]) >= 0)
    assert np.all(stream["events/src"] != stream["events/dst"])


@pytest.mark.parametrize(("events", "nodes"), [(1, 1), (1, 2), (300, 1), (300, 2), (900, 11), (5, 10**10)])
def test_extreme_sizes(tmp_path, events, nodes):
    data = generate(tmp_path / "a.h5", "--events", events, "--nodes", nodes, "--edge-dim", 0)
    ends = np.stack([data["events/src"], data["events/dst"]])
    assert ends.shape == (2, events)
    assert 0 <= ends.min() <= ends.max() < nodes == data["num_nodes"]
    assert "events/features" not in data


def test_the_seed_alone_decides(tmp_path):
    flags = ("--events", 700, "--nodes", 50, "--edge-dim", 11, "--node-dim", 3)
    first = generate(tmp_path / "a.h5", *flags)
    generate(tmp_path / "b.h5", *flags, env={"TGPIPE_CHUNK_BYTES": "200"})
    generate(tmp_path / "c.h5", *flags, ranks=2)
    assert len({(tmp_path / f"{name}.h5").read_bytes() for name in "abc"}) == 1
    other = generate(tmp_path / "d.h5", *flags, "--seed", 1)
    assert not any(np.array_equal(first[name], other[name]) for name in ARRAYS)


def test_a_longer_stream_begins_with_the_shorter(tmp_path, stream):
    short = generate(tmp_path / "a.h5", "--events", 3000)
    for name in ARRAYS[:4]:
        np.testing.assert_array_equal(short[name], stream[name][:3000])


def test_hubs_and_repeats(stream):
    degrees = np.bincount(np.concatenate([stream["events/src"], stream["events/dst"]]))
    assert degrees.max() > 20 * np.median(degrees)
    pairs = np.unique(stream["events/src"].astype(np.int64) * 1000 + stream["events/dst"])
    assert 0.1 < len(pairs) / 50000 < 0.5


def test_recency_tells_true_destinations_from_random_ones(stream):
    last_seen, true, random = np.full(1000, -(10**6)), [], []
    negatives = np.random.default_rng(0).integers(1000, size=50000)
    for event, (source, destination) in enumerate(
        zip(stream["events/src"], stream["events/dst"], strict=True)
    ):
        true.append(last_seen[destination] - event)
        random.append(last_seen[negatives[event]] - event)
        last_seen[source] = last_seen[destination] = event
    assert auc(true[10000:], random[10000:]) > 0.85


def test_activity_drifts(stream):
    def likeness(first, second):
        counts = [np.bincount(stream["events/dst"][at : at + 1000], minlength=1000) for at in (first, second)]
        return np.corrcoef(counts)[0, 1]

    starts = range(5000, 30000, 2500)
    near, far = (np.mean([likeness(at, at + gap) for at in starts]) for gap in (1000, 15000))
    assert near > far + 0.2


def test_features_tell_who_meets_whom(stream):
    nodes, source, destination = stream["nodes/features"], stream["events/src"], stream["events/dst"]
    others = np.random.default_rng(0).permutation(destination)  # equally popular, so only the match counts
    for known in (nodes[source], stream["events/features"]):
        true, random = ((known * nodes[end, : known.shape[1]]).sum(axis=1) for end in (destination, others))
        assert auc(true, random) > 0.6  # chance is 0.5


def test_an_existing_file_needs_force(tmp_path):
    path = tmp_path / "a.h5"
    path.write_text("precious")
    assert "--force" in refusal("generate", "-o", path)
    assert path.read_text() == "precious"
    assert len(generate(path, "--force", "--events", 7)["events/src"]) == 7


@pytest.mark.parametrize("flag", ["--events=0", "--nodes=0", "--edge-dim=-1", "--node-dim=1.5", "--seed=x"])
def test_bad_sizes(tmp_path, flag):
    assert flag.split("=")[0] in refusal("generate", "-o", tmp_path / "a.h5", flag)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_nothing(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    assert "File too large" in refusal("generate", "-o", tmp_path / "a.h5", status=1, preexec_fn=limit)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing(tmp_path, number):
    words = "generate", "-o", tmp_path / "a.h5", "--events", "1e8"
    with started(*words, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        wait_until(lambda: any(tmp_path.iterdir()), process)
        process.send_signal(number)
        assert process.wait() == -number
    assert not any(tmp_path.iterdir())


def test_an_output_needs_a_name(tmp_path):
    assert "lacks a file's name" in refusal("generate", "-o", f"{tmp_path}/nodir/")
