import copy

import numpy as np
import pytest

import tgpipe


def stream(count=300):
    """With ties and self-loops."""
    rng = np.random.default_rng(2)
    times = np.sort(rng.integers(100, 200, count))
    ends = {"src": rng.integers(0, 12, count), "dst": rng.integers(4, 15, count)}
    return ends | {"time": times, "weight": rng.random(count, np.float32), "label": rng.integers(0, 2, count)}


EVENTS = stream()


@pytest.fixture(scope="module")
def data():
    return tgpipe.Dataset(EVENTS, progress=False)


def earlier(node, time, window=np.inf):
    age = time - EVENTS["time"]
    return np.flatnonzero(((EVENTS["src"] == node) | (EVENTS["dst"] == node)) & (age > 0) & (age <= window))


@pytest.mark.parametrize("options", [{}, {"window": 9}, {"sampling": "uniform"}], ids=str)
def test_neighbours_are_earlier_events(data, options):
    batches = data.batches(batch_size=70, fanout=[3, 2], negatives=2, **options)
    ids, not_recent = np.array(batches.ids, int), 0
    for batch in batches:
        nodes, times = batch.roots, np.broadcast_to(EVENTS["time"][batch.events], batch.roots.shape)
        for hop, fanout in zip(batch.hops, [3, 2], strict=True):
            assert hop.nodes.shape == (*nodes.shape, fanout)
            for place in np.ndindex(nodes.shape):
                node, time, used = ids[nodes[place]], times[place], hop.mask[place]
                known = [] if nodes[place] < 0 else earlier(node, time, options.get("window", np.inf))
                found = hop.events[place][used]
                assert len(set(found) & set(known)) == len(found) == min(fanout, len(known))
                not_recent += list(found) != list(known[-fanout:])
                assert list(ids[hop.nodes[place][used]]) == list(
                    EVENTS["src"][found] + EVENTS["dst"][found] - node
                )
                assert list(hop.ages[place][used]) == list(time - EVENTS["time"][found])
            nodes, times = hop.nodes, EVENTS["time"][hop.events]
    assert bool(not_recent) == ("sampling" in options)


def test_batches_hold_the_events_in_order(data):
    batches = data.batches(batch_size=70)
    ids, listed = np.array(batches.ids, int), list(batches)
    assert [len(batch.events) for batch in listed] == [70, 70, 70, 70, 20] and len(batches) == 5

    def joined(name):
        return np.concatenate([getattr(batch, name) for batch in listed], axis=-(name == "negatives"))

    assert np.array_equal(ids[joined("sources")], EVENTS["src"])
    assert np.array_equal(ids[joined("destinations")], EVENTS["dst"])
    assert np.array_equal(joined("times"), EVENTS["time"] - EVENTS["time"][0])
    assert np.array_equal(joined("labels"), EVENTS["label"])
    assert np.array_equal(joined("features"), EVENTS["weight"][:, None])
    assert np.array_equal(joined("features"), batches.edge_features)
    assert set(ids[joined("negatives")[0]]) == set(EVENTS["dst"])
    assert batches.node_features.shape == (15, 0)


def test_parts_are_a_run_s_splits(data):
    run = tgpipe.train(data, model="pair", epochs=1, progress=False)
    parts = [np.concatenate([b.events for b in data.batches(part=part)]) for part in ("train", "val", "test")]
    assert np.array_equal(np.concatenate(parts), np.arange(300))
    assert len(parts[2]) == tgpipe.evaluate(run, progress=False)["events"]["test"]
    times = [batch.times for batch in data.batches(batch_size=7, keep_ties=True)]
    assert all(a[-1] < b[0] for a, b in zip(times, times[1:], strict=False))


def test_draws_follow_the_seed_and_the_pass(data):
    def negatives(batches):
        return np.concatenate([batch.negatives[0] for batch in batches]).tolist()

    batches = data.batches(batch_size=50)
    first, second = negatives(batches), negatives(batches)
    assert negatives(data.batches(batch_size=31)) == first != second
    assert negatives(data.batches(seed=1)) != first


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"batch_size": 0}, "batch-size"), ({"fanout": [3, 0]}, "fanout"), ({"fanout": [9999] * 3}, "lower")],
)
def test_bad_options_are_refused(data, options, cause):
    with pytest.raises(tgpipe.Error, match=cause):
        data.batches(**options)
    with pytest.raises(tgpipe.Error, match="pickled"):
        copy.copy(data.batches())
