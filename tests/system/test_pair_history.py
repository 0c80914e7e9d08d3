"""--model pair against its description in docs/reference/models.md, worked out in plain Python."""

import numpy as np
import pytest

from runs import assert_same, train
from streams import noise

TRAIN_END = 501  # the end of a tie
STREAM = noise(nodes=60) | {"train_end": TRAIN_END, "val_end": TRAIN_END}
SOURCE, DESTINATION, TIME = (STREAM[f"events/{name}"] for name in ("src", "dst", "time"))
PACE = (TIME[TRAIN_END - 1] - TIME[0]) / TRAIN_END


def log_count(count):
    return np.log1p(count) / 2


def log_age(age):
    return (np.log(age + 0.01) - 4) / 4


class Past:
    """A node's events before a time, the latest first."""

    def __init__(self, node, time):
        self.events = np.flatnonzero(((node == SOURCE) | (node == DESTINATION)) & (time > TIME))[::-1]
        self.partners = SOURCE[self.events] + DESTINATION[self.events] - node
        self.ages, self.received = (time - TIME[self.events]) / PACE, SOURCE[self.events] != node
        self.latest = list(zip(self.partners, 1 / np.arange(1, 33), self.ages, self.received, strict=False))

    def trails(self, depths, chosen=True):
        for ages in (self.ages[chosen & ~self.received], self.ages[chosen & self.received]):
            yield log_count(len(ages))
            for depth in depths:
                yield from (1, log_age(ages[depth - 1])) if depth <= len(ages) else (0, 0)

    def own(self):
        latest = self.partners[:32]
        first = log_age(self.ages[-1]) if len(latest) else 0
        return [
            *self.trails((1, 2, 4, 16)),
            first,
            (np.count_nonzero(np.diff(latest)) + 1) / (len(latest) + 1),
        ]

    def among(self, node):
        weights = [weight for partner, weight, *_ in self.latest if partner == node]
        return [1 in weights, 1 / 2 in weights, log_count(len(weights)), sum(weights)]


def summed(walks):
    """Of (weight, age)."""
    if not walks:
        return [0, 0, 0, 0]
    weights, ages = zip(*walks, strict=True)
    return [1, log_count(len(walks)), np.sqrt(sum(weights)), log_age(min(ages))]


def features(source, candidate, time):
    ours, theirs = Past(source, time), Past(candidate, time)
    one_step, two_steps = {}, {}
    for partner, weight, age, received in ours.latest:
        one_step.setdefault(partner, [0, age, received])[0] += weight
    for rank, relay in enumerate(list(one_step)[:4], 1):
        for partner, weight, age, _ in Past(relay, time).latest:
            if partner != source:
                total, freshest = two_steps.get(partner, (0, np.inf))
                two_steps[partner] = total + weight / rank, min(freshest, max(age, one_step[relay][1]))

    two, three, together, by_roles = [], [], [], np.zeros(4)
    for partner, weight, age, received in theirs.latest:
        if partner in one_step:
            total, our_age, we_received = one_step[partner]
            two.append((total * weight, max(age, our_age)))
            together += two[-1:] if age == our_age else []
            by_roles[2 * we_received + received] += 1
        if partner in two_steps:
            three.append((two_steps[partner][0] * weight, max(age, two_steps[partner][1])))

    met = ours.partners == candidate
    pair = [
        *ours.trails((1, 2, 4, 8), met),
        log_age(ours.ages[met][-1]) if met.any() else 0,
        source == candidate,
    ]
    walks = [*summed(two), *summed(three), *summed(together), *log_count(by_roles)]
    numbers = [*pair, *ours.own(), *theirs.own(), *ours.among(candidate), *theirs.among(source), *walks]
    return np.array(numbers, float), ours.events[met][:1], ours.events[:1]


def logit(weights, source, candidate, time):
    numbers, *latest = features(source, candidate, time)
    hidden = weights["pair.first.weight"] @ numbers + weights["pair.first.bias"]
    for name, events in zip(("pair_event", "source_event"), latest, strict=True):
        hidden += weights[f"pair.{name}.weight"] @ STREAM["events/features"][events].sum(0)
    for name in ("second", "out"):
        hidden = weights[f"pair.{name}.weight"] @ np.maximum(hidden, 0) + weights[f"pair.{name}.bias"]
    return hidden[0]


@pytest.mark.parametrize("launch", [{"threads": 2}, {"ranks": 3, "partition": "fennel"}], ids=str)
def test_scores(tmp_path, launch):
    run = train(
        tmp_path, STREAM, model="pair", dim=32, epochs=1, negatives="stored", feature_scaling="none", **launch
    )
    for name, candidates in (("positive", DESTINATION), ("negative", STREAM["events/negative"])):
        wanted = [logit(run.weights, SOURCE[e], candidates[e], TIME[e]) for e in range(TRAIN_END, len(TIME))]
        assert np.ptp(wanted) > 0.1
        np.testing.assert_allclose(run.scores[name].ravel(), wanted, atol=1e-5)


def test_neither_the_unit_of_time_nor_the_steps_of_evaluation_matter(tmp_path):
    frozen = {"model": "pair", "lr": 0, "epochs": 1}
    in_days = STREAM | {"events/time": 1e9 + TIME / 1024}
    assert_same(
        train(tmp_path, in_days, batch_size=7, **frozen).scores,
        train(tmp_path, STREAM, **frozen).scores,
        1e-6,
    )


@pytest.mark.parametrize("model", ["pair", "gat"])
def test_pairs_that_return_are_learned(tmp_path, model):
    rng = np.random.default_rng(3)
    source = rng.integers(0, 300, 3000)
    stream = {
        "events/src": source,
        "events/dst": 300 + rng.permutation(300)[source],
        "events/time": np.arange(3000),
    }
    run = train(tmp_path, stream, model=model, pair_history=True, fanout=1)
    assert run.summary["test"]["auc"] > 0.98
