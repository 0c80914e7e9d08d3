"""Wherever features are kept and however they are stored, a run has the same bits."""

import re

import h5py
import numpy as np
import pytest

from harness import refusal
from runs import assert_same, cpu_only, train, train_words
from streams import altered, noise, write

STREAM = noise(900, 120, edge_dim=5, node_dim=3)
FEATURES = ("events/features", "nodes/features")
FLAGS = {"batch_size": 24, "staleness": 1}  # an epoch has more steps than a cache looks ahead
POLICIES = ("lru", "lfu", "fifo", "static", "lookahead")


@pytest.fixture(scope="module")
def uncached(tmp_path_factory):
    place = tmp_path_factory.mktemp("uncached")
    return {ranks: train(place, STREAM, **FLAGS, cache="none", ranks=ranks) for ranks in (None, 2, 3)}


def sized(ratio):
    return {"edge_cache_ratio": ratio, "node_cache_ratio": ratio}


def hit_rates(run, epoch=-1):
    return [run.summary["epochs"][epoch][f"{kind}_hit_rate"] for kind in ("edge", "node")]


def feature_bytes(run):
    return run.summary["epochs"][-1]["stage_bytes"]["fetch_features"]


@pytest.mark.parametrize(("ratio", "ranks"), [(1e-9, 2), (0.03, 3), (0.3, 2), (1, 3)])
@pytest.mark.parametrize("policy", POLICIES)
def test_a_cache_changes_only_the_traffic(tmp_path, uncached, policy, ratio, ranks):
    run = train(tmp_path, STREAM, **FLAGS, cache=policy, **sized(ratio), ranks=ranks)
    assert_same(run.outcome(), uncached[ranks].outcome())
    assert run.summary["pipeline"]["cache"] == policy
    assert re.findall(rf"{policy} cache of (\d+) ", run.stderr) == [
        f"{np.ceil(ratio * n):.0f}" for n in (900, 120)
    ]
    if ratio >= 0.03:
        assert min(hit_rates(run)) > 0
        assert feature_bytes(run) < feature_bytes(uncached[ranks])


def test_a_cache_changes_no_bit_of_pair_history(tmp_path):
    none, lru = (train(tmp_path, STREAM, model="pair", cache=policy, ranks=2) for policy in ("none", "lru"))
    assert hit_rates(lru)[0] > 0
    assert_same(lru.outcome(), none.outcome())


def test_no_slots_are_no_cache(tmp_path, uncached):
    run = train(tmp_path, STREAM, **FLAGS, **sized(0), ranks=2)
    assert_same(run.outcome(), uncached[2].outcome())
    assert hit_rates(run) == hit_rates(uncached[2]) == [None, None]
    assert feature_bytes(run) == feature_bytes(uncached[2])


@pytest.mark.parametrize("policy", POLICIES)
def test_a_cache_of_everything_misses_each_row_once(tmp_path, policy):
    run = train(tmp_path, STREAM, cache=policy, **sized(1), negatives="stored", features_on_disk=True)
    assert max(hit_rates(run, 0)) < 1
    assert hit_rates(run, 1) == [1, 1]


@pytest.mark.parametrize(
    ("kind", "storage", "block", "policy", "ranks"),
    [
        ("f4", {}, 0, "none", 2),
        ("f4", {}, 0, "lookahead", 3),
        ("f4", {}, 0, "static", None),
        ("f4", {"chunks": True}, 0, "fifo", 3),
        ("f4", {"compression": "gzip", "shuffle": True, "fletcher32": True}, 0, "lookahead", 2),
        ("f8", {}, 0, "lru", 2),
        (">f4", {}, 0, "lfu", 3),
        ("f4", {}, 1024, "static", 2),
    ],
    ids=str,
)
def test_features_on_disk(tmp_path, uncached, kind, storage, block, policy, ranks):
    stream = STREAM | {name: STREAM[name].astype(kind) for name in FEATURES}
    data = write(tmp_path / "a.h5", stream, user_block=block, **storage)
    run = train(tmp_path, data, **FLAGS, features_on_disk=True, cache=policy, ranks=ranks)
    assert_same(run.outcome(), uncached[ranks].outcome())
    assert feature_bytes(run) == 0
    assert held(run) == {}


@pytest.mark.parametrize(
    "flags",
    [
        *({"model": model} for model in ("tgn", "jodie", "apan", "tgat", "dysat", "pair")),
        {"pair_history": True},
        {"holdout_nodes": 0.2},
        {"model": "gat", "task": "event"},
    ],
    ids=str,
)
def test_features_read_in_place_equal_gathered_ones(tmp_path, flags):
    """One rank reads its own table through the maps, unless the features are left on disk."""
    stream, flags = STREAM | {"events/label": STREAM["events/src"] % 3}, flags | {"epochs": 1}
    gathered = train(tmp_path, stream, features_on_disk=True, **flags)
    assert_same(train(tmp_path, stream, **flags).outcome(), gathered.outcome())


@pytest.mark.parametrize("block", [0, 1024])
def test_features_on_disk_that_were_never_written(tmp_path, block):
    data = write(tmp_path / "a.h5", STREAM | {"nodes/features": None}, user_block=block)
    with h5py.File(data, "r+") as file:
        file.create_dataset("nodes/features", (120, 3), "f4", fillvalue=0.5)
    wanted = train(tmp_path, STREAM | {"nodes/features": np.full((120, 3), 0.5)})
    assert_same(train(tmp_path, data, features_on_disk=True).outcome(), wanted.outcome())


def test_features_on_disk_in_another_file(tmp_path, uncached):
    write(tmp_path / "features.h5", {name: STREAM[name] for name in FEATURES})
    data = write(tmp_path / "a.h5", STREAM | dict.fromkeys(FEATURES))
    with h5py.File(data, "r+") as file:
        for name in FEATURES:
            file[name] = h5py.ExternalLink("features.h5", name)
    assert_same(train(tmp_path, data, **FLAGS, features_on_disk=True).outcome(), uncached[None].outcome())


def held(run):
    """The sizes of the features that the first rank keeps, as it tells them."""
    line = re.search(r"^(holding|rank 0 holds) .*", run.stderr, re.MULTILINE)[0]
    return dict(re.findall(r"(\w+) features ([\d.]+ \w+)", line))


def narrow(kind):
    """Halves include denormals, and bytes make words that would be NaN as floats."""
    rng = np.random.default_rng(1)
    draw = {
        "f": lambda shape: rng.standard_normal(shape) * rng.choice([1, 1e-6], shape),
        "u": lambda shape: rng.choice([0, 1, 127, 128, 129, 255], shape),
        "b": lambda shape: rng.random(shape) < 0.5,
    }[np.dtype(kind).kind]
    return STREAM | {name: draw(STREAM[name].shape).astype(kind) for name in FEATURES}


@pytest.mark.parametrize("kind", ["f2", ">f2", "?", "u1"])
def test_narrow_features_equal_their_float32_copies(tmp_path, kind):
    stream = narrow(kind)
    wide = train(tmp_path, stream | {name: stream[name].astype("f4") for name in FEATURES}, ranks=2)
    run = train(tmp_path, stream, ranks=2)
    assert_same(run.outcome(), wide.outcome())
    assert feature_bytes(run) < feature_bytes(wide)
    assert_same(train(tmp_path, stream, features_on_disk=True, ranks=2).outcome(), wide.outcome())


@pytest.mark.parametrize(
    ("kind", "edge", "node"),
    [
        ("f4", "17.6 KiB", "1.4 KiB"),  # 900 rows of 20 bytes, and 120 of 12
        ("f2", "10.5 KiB", "960 bytes"),  # of 12 and 8, as rows are padded to whole words
        ("u1", "7.0 KiB", "480 bytes"),  # of 8 and 4
        ("?", "7.0 KiB", "480 bytes"),
    ],
)
def test_features_are_held_in_their_width(tmp_path, kind, edge, node):
    assert held(train(tmp_path, narrow(kind), max_steps=1)) == {"edge": edge, "node": node}


@pytest.mark.parametrize(
    ("name", "place", "value", "flags"),
    [
        ("events/features", (895, 4), np.nan, {"ranks": 3}),
        ("events/features", (7, 0), np.nan, {"features_on_disk": True}),
        ("nodes/features", (119, 2), -np.inf, {}),
    ],
    ids=str,
)
def test_bad_halves_are_refused_by_place(tmp_path, name, place, value, flags):
    flags, stream = dict(flags), altered(narrow("f2"), name, place, np.float16(value))
    assert stream[name].dtype == "f2"
    ranks = flags.pop("ranks", None)
    message = refusal(*train_words(write(tmp_path / "a.h5", stream), tmp_path / "run", **flags), ranks=ranks)
    assert f"/{name}{list(place)} is {'NaN' if np.isnan(value) else 'infinite'}" in message


@cpu_only
def test_flags_that_do_not_apply(tmp_path):
    bare = noise(edge_dim=0, node_dim=0)
    log = train(
        tmp_path, bare, cache="lru", **sized(0.5), features_on_disk=True, max_staleness=1, ranks=2
    ).stderr
    noted = ["cache", "edge-cache-ratio", "features-on-disk", "max-staleness", "node-cache-ratio"]
    assert sorted(re.findall(r"--(\S+) does not apply", log)) == noted
    assert "every row is at hand" in train(tmp_path, STREAM, edge_cache_ratio=0.5, max_steps=1).stderr
