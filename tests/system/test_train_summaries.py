"""--summary: arrays and gradients, reduced over elements and ranks."""

import re

import numpy as np
import pytest

from events import scalars
from harness import refusal
from runs import EVEN, SGD, assert_same, train, train_words
from streams import noise, write

REDUCTIONS = {"mean": np.mean, "max": np.max, "min": np.min, "sum": np.sum}
WEIGHTS = ["layers.0.key.weight", "layers.0.key.bias", "updater.cell.weight_ih"]

# A bias's gradient is the sum of the rows of its layer's, which lies in space that later arrays take.
SUMS_OF_ROWS = {
    "predictor.outputs": "predictor.out.bias",
    "predictor.source": "predictor.source.bias",
    "layers.0.query": "layers.0.query.bias",
    "layers.0.query_now": "layers.0.query.bias",
    "updater.from_mail": "updater.cell.bias_ih",
}
BY_EVENT = ["predictor.outputs", "predictor.source", "predictor.destination"]
STREAM = noise() | {"train_end": 145}  # three steps, of which the last is short and so has padding on a GPU


def summarized(place, requests, **flags):
    run = train(place, STREAM, summary=",".join(requests), **SGD | EVEN | {"epochs": 1} | flags)
    found = scalars(run.folder)
    return run, {request: found[f"summary/{request.replace(':', '/')}"] for request in requests}


@pytest.mark.parametrize("ranks", [None, 2])
def test_weights_and_their_gradients(tmp_path, ranks):
    requests = [f"{name}{end}:{how}" for name in WEIGHTS for end in ("", ".grad") for how in REDUCTIONS]
    before = train(tmp_path, STREAM, **SGD | EVEN, max_steps=2)
    run, found = summarized(tmp_path, requests, ranks=ranks)
    for name in WEIGHTS:
        after = run.weights[name].astype("f8")
        gradient = (before.weights[name] - after) / SGD["lr"]
        for how, reduce in REDUCTIONS.items():
            assert found[f"{name}:{how}"] == {3: pytest.approx(reduce(after), rel=1e-6)}
            assert found[f"{name}.grad:{how}"] == {3: pytest.approx(reduce(gradient), abs=2e-5)}


def test_results_of_ops_on_any_ranks(tmp_path):
    requests = [f"{name}.grad:sum" for name in sorted({*SUMS_OF_ROWS, *SUMS_OF_ROWS.values()})]
    requests += [f"{name}:{how}" for name in BY_EVENT for how in REDUCTIONS]
    requests += [
        "layers.0.phi_now:sum",
        "layers.0.attention:min",
        "layers.0.attention:max",
        "updater.idle:max",
    ]
    _, alone = summarized(tmp_path, requests, protocol="plain", log_steps=1, device="cpu")
    _, found = summarized(tmp_path, requests, protocol="plain", log_steps=1, ranks=3)
    for request in requests:
        assert found[request] == pytest.approx(alone[request], rel=1e-4, abs=1e-6), request
    for result, bias in SUMS_OF_ROWS.items():
        assert found[f"{result}.grad:sum"] == pytest.approx(found[f"{bias}.grad:sum"], rel=1e-3, abs=1e-8)
    counts = [
        found["predictor.outputs:sum"][step] / found["predictor.outputs:mean"][step] for step in (1, 2, 3)
    ]
    assert counts == pytest.approx([100, 100, 90])
    assert found["layers.0.phi_now:sum"] == pytest.approx({1: 8, 2: 8, 3: 8})  # cos 0, counted once
    assert 0 < found["layers.0.attention:min"][3] < found["layers.0.attention:max"][3] <= 1
    times = STREAM["events/time"]
    assert found["updater.idle:max"][1] == pytest.approx(times[49] - times[0])


def test_an_array_is_read_before_its_gradient_takes_its_place(tmp_path):
    _, found = summarized(tmp_path, ["updater.from_time:max", "updater.from_time.grad:max"])
    assert found["updater.from_time:max"][3] > 10 * found["updater.from_time.grad:max"][3] > 0


def test_every_name_works_and_none_changes_the_result(tmp_path):
    flags = {"ranks": 2, "staleness": 1, "time_encoding": "learned", "mitigate": 0.5, "clip_norm": 0.1}
    words = train_words(write(tmp_path / "a.h5", STREAM), tmp_path / "run", **flags | {"ranks": None})
    names = re.findall(r"[\w.]+", refusal(*words, "--summary=?:max").split("the names are ")[1])
    assert {*WEIGHTS, *BY_EVENT, "updater.state", "gradient_length"} <= set(names)
    run, found = summarized(tmp_path, [f"{name}:mean" for name in names], log_steps=1, **flags)
    assert all(np.isfinite(list(series.values())).all() for series in found.values())
    assert_same(run.outcome(), train(tmp_path, STREAM, **SGD | EVEN, epochs=1, **flags).outcome())


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ("updater.stat:max", "the nearest: updater.state, updater.state.grad"),
        ("outputs:max", "the nearest: predictor.outputs, predictor.outputs.grad"),
        ("updater.time.weight.grad:max", "no array 'updater.time.weight.grad'"),
        ("updater.state", "is not NAME:mean"),
        ("updater.state:median", "'median' is not one of mean, max, min, sum"),
    ],
)
def test_refusals_come_before_the_run_folder(tmp_path, request_, message):
    words = train_words(write(tmp_path / "a.h5", STREAM), tmp_path / "run", summary=request_)
    assert message in refusal(*words, "--summary", "predictor.outputs:max")
    assert not (tmp_path / "run").exists()
