"""The templates of jobscripts/, under a real SLURM."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from events import scalars
from harness import PROGRAM, tgpipe
from hosts import TEMPLATES, edited
from runs import arrays, assert_same, summary_of, train
from slurm import cluster, wait_for
from streams import noise, write

EMULATED = Path(PROGRAM).parent / "tests" / "libtgpipe_cuda_emulated.so"
SMALL = "--dim 8 --batch-size 50 --lr 0.01"
ENDLESS = f"({SMALL} --epochs 1000000 --patience 0)"


@pytest.fixture(scope="module")
def slurm():
    with cluster() as running:
        yield running


@pytest.fixture
def script(tmp_path):
    """Edits a template, and keeps the jobs off any real GPU unless they name a device themselves."""

    def make(name, flags=f"({SMALL} --epochs 2)", **lines):
        return edited(f"{name}.sbatch", tmp_path, tgpipe=PROGRAM, flags=flags, **lines)

    write(tmp_path / "events.h5", noise())
    return make


def log_in(place):
    return "".join(path.read_text() for path in place.glob("*.log"))


@pytest.mark.parametrize("name", sorted(path.name for path in TEMPLATES.glob("*.sbatch")))
def test_a_template_is_accepted_as_it_is(slurm, name):
    assert "to start at" in slurm.run("sbatch", "--test-only", TEMPLATES / name)


def test_cpu_nodes(slurm, script, tmp_path):
    job = slurm.submit(script("cpu-nodes"), "--cpus-per-task=1")
    assert slurm.outcome(job) == [("COMPLETED", 0, 0)], log_in(tmp_path)
    assert_same(
        arrays(tmp_path / "runs/tgpipe-cpu-nodes/last.h5", "model"),
        train(tmp_path, noise(), model=None, ranks=4).weights,
    )


@pytest.mark.skipif(not EMULATED.exists(), reason="needs the CUDA emulator")
@pytest.mark.parametrize(("name", "ranks"), [("gpu-node", 2), ("gpu-nodes", 4)])
def test_gpus_in_the_emulator(slurm, script, tmp_path, name, ranks):
    emulator = f"--export=ALL,TGPIPE_CUDA_MODULE={EMULATED},TGPIPE_EMULATOR_DEVICES=2"
    flags = f"({SMALL} --max-steps 3 --fanout 2)"
    job = slurm.submit(script(name, flags), "--ntasks-per-node=2", "--gpus-per-node=2", emulator)
    assert slurm.outcome(job) == [("COMPLETED", 0, 0)], log_in(tmp_path)
    assert re.findall(r"^rank \d on .*: GPU (\d) of 2", log_in(tmp_path), re.MULTILINE) == ["0", "1"] * (
        ranks // 2
    )


def test_an_array_over_settings_and_seeds(slurm, script, tmp_path):
    job = slurm.submit(script("array", f"({SMALL} --epochs 2 --device cpu --threads 1)"))
    assert slurm.outcome(job) == [("COMPLETED", 0, 0)] * 6, log_in(tmp_path)
    found = json.loads(tgpipe("inspect", *sorted(tmp_path.glob("runs/tgpipe-array/*")), "--json").stdout)
    groups = [(group["settings"], group["seeds"]) for group in found["groups"]]
    assert groups == [({"lr": 0.0001}, [0, 1, 2]), ({"lr": 0.001}, [0, 1, 2])]


def epochs_in(folder):
    return len(summary_of(folder)["epochs"]) if (folder / "summary.json").exists() else 0


def test_the_warning_signal_reaches_the_ranks(slurm, script, tmp_path):
    """SLURM sends it by its own clock, which may be up to a minute early."""
    job = slurm.submit(script("cpu-nodes", ENDLESS), "--cpus-per-task=1", "--ntasks-per-node=1", "--time=3")
    assert slurm.outcome(job) == [("FAILED", 75, 0)], log_in(tmp_path)
    assert "SIGUSR1" in log_in(tmp_path)


def test_requeueing_until_it_is_done(slurm, script, tmp_path):
    """The run outlasts SLURM's shortest limit on any machine: it gets its end only once it has stopped."""
    folder, flags = tmp_path / "runs/tgpipe-requeue", tmp_path / "flags"
    flags.write_text("epochs = 1000000\n")
    template = script("requeue", f"({SMALL} --device cpu --threads 1 --patience 0 --config flags)")
    write(tmp_path / "events.h5", noise(200_000))
    job = slurm.submit(template, "--nodes=2", "--time=1")
    wait_for(lambda: "ahead of the time limit" in log_in(tmp_path))
    epochs = epochs_in(folder) + 2
    flags.write_text(f"epochs = {epochs}\n")
    ((state, status, restarts),) = slurm.outcome(job)
    assert (state, status, restarts > 0) == ("COMPLETED", 0, True), log_in(tmp_path)

    unbroken = train(tmp_path, tmp_path / "events.h5", model=None, ranks=2, epochs=epochs, patience=0)
    assert_same(arrays(folder / "last.h5", "model"), unbroken.weights)
    assert summary_of(folder)["test"] == unbroken.summary["test"]
    assert scalars(folder)["step/loss"] == scalars(unbroken.folder)["step/loss"]


def test_a_preempted_job_goes_on_and_a_cancelled_one_does_not(slurm, script, tmp_path):
    folder = tmp_path / "runs/tgpipe-requeue"
    job = slurm.submit(script("requeue", ENDLESS.replace("(", "(--device cpu --threads 1 ")))
    wait_for(lambda: epochs_in(folder))
    slurm.run("scontrol", "requeue", job)
    wait_for(lambda: summary_of(folder)["state"] == "stopped")
    reached = epochs_in(folder)
    wait_for(lambda: epochs_in(folder) > reached)
    slurm.run("scancel", job)
    ((state, _, restarts),) = slurm.outcome(job)
    assert (state, restarts, summary_of(folder)["state"]) == ("CANCELLED", 1, "stopped"), log_in(tmp_path)


def test_a_killed_rank_ends_the_job(slurm, script, tmp_path):
    folder = tmp_path / "runs/tgpipe-cpu-nodes"
    job = slurm.submit(script("cpu-nodes", ENDLESS), "--cpus-per-task=1", "--ntasks-per-node=1")
    wait_for(lambda: epochs_in(folder))
    os.kill(int(re.search(r"process (\d+)", (folder / ".lock").read_text())[1]), signal.SIGKILL)
    ((state, _, _),) = slurm.outcome(job)  # sooner than --timeout
    assert state == "FAILED", log_in(tmp_path)


def test_srun_without_pmix_is_refused(slurm, tmp_path):
    output = slurm.run(
        "srun", "--mpi=none", "-n2", PROGRAM, "train", "a.h5", "-o", "run", cwd=tmp_path, check=False
    )
    assert output.count("srun --mpi=pmix") == 1
    assert not list(tmp_path.iterdir())
