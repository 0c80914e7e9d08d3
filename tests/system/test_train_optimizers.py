"""The flags of optimizers and schedules reach the steps. tests/unit/test_optimizers.c has their values."""

import h5py
import numpy as np
import pytest

from harness import refusal
from runs import ROUNDING, SGD, arrays, assert_same, train, train_words
from streams import noise, write

FEW_STEPS = SGD | {"max_steps": 6, "save_scores": None}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """An epoch has 8 steps."""
    return write(tmp_path_factory.mktemp("data") / "data.h5", noise() | {"train_end": 400})


def flat(weights):
    return np.concatenate([weights[name].ravel() for name in sorted(weights)]).astype(np.float64)


def test_every_flag_changes_the_weights(tmp_path, data):
    changes = [
        {},
        {"momentum": 0.9},
        {"momentum": 0.9, "nesterov": True},
        {"weight_decay": 0.1},
        {"clip_norm": 0.01},
        *({"optimizer": name} for name in ("adam", "adamw", "rmsprop", "adagrad")),
        {"optimizer": "rmsprop", "momentum": 0.5},
        {"warmup": 0.5},
        {"warmup": 2},
        {"schedule": "linear"},
        {"schedule": "linear", "schedule_steps": 9},
        {"schedule": "linear", "min_lr": 0.01},
        {"schedule": "cosine"},
        {"schedule": "cosine-restarts"},
        {"schedule": "cosine-restarts", "cycles": 2},
        {"schedule": "polynomial", "power": 2},
        {"schedule": "exponential"},
        {"schedule": "step", "decay_every": 0.5},
        {"schedule": "step", "decay_every": 0.5, "decay_factor": 0.5},
    ]
    runs = [train(tmp_path, data, **FEW_STEPS | change) for change in changes]
    assert len({flat(run.weights).tobytes() for run in runs}) == len(changes)
    for run, change in zip(runs, changes, strict=True):
        assert change.items() <= run.summary["settings"].items()
        assert "does not apply" not in run.stderr


def test_a_clipped_step_has_the_length_that_was_asked(tmp_path, data):
    start = flat(train(tmp_path, data, **FEW_STEPS | {"lr": 0}).weights)
    moved = flat(train(tmp_path, data, **FEW_STEPS | {"lr": 2, "clip_norm": 0.01, "max_steps": 1}).weights)
    assert np.linalg.norm(moved - start) == pytest.approx(0.02, rel=1e-4)


def test_ranks_clip_the_sum_of_their_gradients(tmp_path, data):
    flags = SGD | {
        "momentum": 0.9,
        "weight_decay": 0.01,
        "clip_norm": 0.05,
        "schedule": "cosine",
        "warmup": 0.2,
    }
    assert_same(
        train(tmp_path, data, ranks=3, **flags).outcome(), train(tmp_path, data, **flags).outcome(), ROUNDING
    )


def test_a_schedule_runs_on_through_the_epochs(tmp_path, data):
    one = train(tmp_path, data, **SGD, epochs=1, schedule="constant")
    stopped = train(tmp_path, data, **SGD, epochs=3, schedule="step", decay_every=1, decay_factor=1e-9)
    assert_same(stopped.weights, one.weights, 1e-7)


def test_a_plateau_lowers_the_rate_from_the_next_epoch(tmp_path, data):
    flags = SGD | {"patience": 0, "epochs": 8}
    run = train(tmp_path, data, **flags, schedule="plateau", plateau_patience=0, decay_factor=1e-9)
    figures = [epoch["val"]["ap"] for epoch in run.summary["epochs"]]
    level = next(i for i in range(1, 7) if figures[i] <= figures[i - 1] * 1.0001)
    assert_same(
        run.weights, train(tmp_path, data, **flags | {"epochs": level + 1}, schedule="constant").weights, 1e-7
    )


@pytest.mark.parametrize(
    ("flags", "moments"),
    [
        ({"momentum": 0.9}, ["first_moment"]),
        ({"optimizer": "adagrad"}, ["second_moment"]),
        ({"optimizer": "rmsprop", "momentum": 0.9}, ["first_moment", "second_moment"]),
    ],
)
def test_a_checkpoint_has_the_moments(tmp_path, data, flags, moments):
    checkpoint = train(tmp_path, data, **FEW_STEPS | flags).folder / "last.h5"
    with h5py.File(checkpoint) as file:
        assert sorted(name for name in file["optimizer"] if name.endswith("moment")) == moments
    for moment in moments:
        assert arrays(checkpoint, f"optimizer/{moment}")["predictor.out.weight"].any()


@pytest.mark.parametrize("optimizer", ["rmsprop", "adagrad"])
def test_a_run_that_was_cut_short_keeps_its_schedule(tmp_path, data, optimizer):
    flags = {
        "optimizer": optimizer,
        "schedule": "cosine",
        "warmup": 0.2,
        "schedule_steps": 16,
        "clip_norm": 0.1,
    }
    folder = train(tmp_path, data, **flags, max_steps=5).folder
    resumed = train(tmp_path, data, folder, **flags, resume=True)
    assert_same(resumed.outcome(), train(tmp_path, data, **flags).outcome())


def test_libraries_names_are_recorded_as_ours(tmp_path, data):
    run = train(tmp_path, data, optimizer="AdamW", schedule="CosineWithWarmupLR", cache="LRUCache")
    assert {"optimizer": "adamw", "schedule": "cosine"}.items() <= run.summary["settings"].items()


def test_flags_that_do_not_apply_draw_a_note(tmp_path, data):
    flags = {"momentum": 0.9, "nesterov": True, "schedule_steps": 9, "min_lr": 1, "cycles": 2, "power": 2}
    flags |= {"decay_factor": 0.5, "decay_every": 1, "plateau_patience": 0}
    run = train(tmp_path, data, **flags, schedule="constant")
    for name in flags:
        assert run.stderr.count(f"--{name.replace('_', '-')} does not apply") == 1
    assert_same(run.outcome(), train(tmp_path, data, schedule="constant").outcome())


def test_schedules_that_never_take_effect_draw_a_warning(tmp_path, data):
    stderr = train(tmp_path, data, warmup=500, schedule="plateau", patience=3).stderr
    assert "the warm-up takes 500 steps and the run has 16" in stderr
    assert "--patience 3 ends the run before a plateau lowers the rate; raise it to 4" in stderr


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ({"warmup": 2.5}, "neither a share below 1 nor a whole number"),
        ({"optimizer": "sgd", "nesterov": True}, "--nesterov needs a --momentum"),
        ({"schedule": "cosine", "min_lr": 0.5}, "--min-lr 0.5 is above --lr 0.01"),
        ({"schedule": "plateau", "split": "0.8,0.8"}, "needs validation events"),
    ],
)
def test_refusals(tmp_path, data, flags, reason):
    assert reason in refusal(*train_words(data, tmp_path / "run", **flags))
    assert not (tmp_path / "run").exists()
