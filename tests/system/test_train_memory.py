"""Staleness, its mitigation, and where steps begin and end, against a NumPy model with the same weights."""

import numpy as np
import pytest

import oracle
from runs import ROUNDING, assert_same, train
from streams import noise

BATCH = 40
FROZEN = {"protocol": "plain", "lr": 0, "negatives": "stored", "batch_size": BATCH}


def sleepers():
    """Nodes 50 to 99 come late or pause for long, and a tie can hold more than two batches."""
    stream = noise(800, 100) | {"train_end": 560, "val_end": 680}
    for name in ("events/src", "events/dst"):
        stream[name][40:440] %= 50
    stream["events/time"] = stream["events/time"] // 6 * 6
    stream["events/time"][230:330] = stream["events/time"][230]
    return stream


STREAM = sleepers()


def predict(run, staleness=0, mitigate=None, keep_ties=False, shortened=0, scored=True):
    """The memory after training, and the test scores."""
    train_end, val_end = run.ends
    model = oracle.Tgn(STREAM, run.weights, train_end, mitigate)
    model.run(oracle.steps(STREAM, 0, train_end, BATCH, shortened, keep_ties), staleness)
    memory = model.memory()
    if not scored:
        return memory
    model.run(oracle.steps(STREAM, train_end, val_end, BATCH, 0, keep_ties))
    return memory | model.run(oracle.steps(STREAM, val_end, 800, BATCH, 0, keep_ties), scored=True)


def distance(run, wanted):
    return max(np.abs(run.outcome()[name] - values).max() for name, values in wanted.items())


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize("staleness", [0, 2])
@pytest.mark.parametrize(
    "flags", [{"mitigate": 0.6}, {"keep_ties": True}, {"mitigate": 0, "keep_ties": True}], ids=str
)
def test_memory_and_scores(tmp_path, flags, staleness, ranks):
    """The second epoch is no better than the first, so the test starts from the first one's checkpoint."""
    run = train(tmp_path, STREAM, **FROZEN, **flags, staleness=staleness, ranks=ranks)
    assert (run.summary["best_epoch"], len(run.summary["epochs"])) == (1, 2)
    assert_same(run.memory | run.scores, predict(run, staleness, **flags), ROUNDING)
    assert distance(run, predict(run, staleness, scored=False)) > 100 * ROUNDING


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize(
    "flags", [{"staleness": 0}, {"staleness": 2, "mitigate": 0.6, "keep_ties": True}], ids=str
)
def test_chunks_shorten_the_first_step(tmp_path, flags, ranks):
    found = []
    for epochs in (1, 2, 3):
        run = train(tmp_path, STREAM, **FROZEN, **flags, chunks=4, epochs=epochs, ranks=ranks)
        distances = {
            n: distance(run, predict(run, **flags, shortened=n, scored=False)) for n in (0, 10, 20, 30)
        }
        found.append(min(distances, key=distances.get))
        assert distances[found[-1]] <= ROUNDING
        batches = oracle.steps(STREAM, 0, run.ends[0], BATCH, found[-1], "keep_ties" in flags)
        assert run.summary["epochs"][-1]["steps"] == len(batches)
    assert len(set(found)) > 1


@pytest.mark.parametrize(("staleness", "ranks"), [(13, 2), (14, None), (10**12, 3)])
def test_a_staleness_of_all_the_steps_or_more(tmp_path, staleness, ranks):
    run = train(tmp_path, STREAM, **FROZEN, staleness=staleness, mitigate=0.6, ranks=ranks)
    assert run.summary["staleness"] == staleness
    assert_same(run.memory | run.scores, predict(run, staleness, 0.6), ROUNDING)


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_restored_epoch_scores_as_it_would_have(tmp_path, ranks):
    flags = {"negatives": "stored", "mitigate": 0.6, "staleness": 1, "chunks": 2, "ranks": ranks}
    longer = train(tmp_path, STREAM, **flags, epochs=50, patience=1)
    best = longer.summary["best_epoch"]
    assert best < len(longer.summary["epochs"])
    assert_same(longer.scores, train(tmp_path, STREAM, **flags, epochs=best).scores)
