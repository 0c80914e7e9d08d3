"""Jobs that the host or a cgroup lacks the memory for. The limits are files that TGPIPE_PROC points to, and
every job here would really fit."""

import re
from pathlib import Path

import numpy as np
import pytest

from harness import PROGRAM, refusal, tgpipe
from runs import DEVICE, assert_same, cpu_only, train, train_words
from streaming import stream_words
from streams import noise, write

MIB = 1 << 20
UNLIMITED = {1: 9223372036854771712, 2: "max"}
WIDE = {"dim": 1000, "max_steps": 1}  # 16 million weights
SHORT = noise(100, 20)


def proc(place, host=1 << 20, swap=0, version=2, group="/", root="/", limits=None, name="proc"):
    """The environment of a process in `group`, on a host of so many MiB. `limits` has each group's own."""
    folder, mount = place / name, place / "cgroup"
    (folder / "self").mkdir(parents=True, exist_ok=True)
    (folder / "meminfo").write_text(f"MemTotal: {host << 10} kB\nMemFree: 1 kB\nSwapTotal: {swap << 10} kB\n")
    memberships = {1: f"5:cpu,cpuacct:/other\n4:memory:{group}\n0::/\n", 2: f"0::{group}\n"}
    kinds = {1: "cgroup cgroup rw,memory", 2: "cgroup2 cgroup2 rw"}
    (folder / "self/cgroup").write_text(memberships[version])
    (folder / "self/mountinfo").write_text(
        f"30 20 0:30 / {place}/cpu rw shared:1 - cgroup cgroup rw,cpu,cpuacct\n"
        f"31 20 0:31 {root} {mount} rw shared:2 - {kinds[version]}\n"
    )
    for path, limit in (limits or {}).items():
        (mount / path).mkdir(parents=True, exist_ok=True)
        file = {1: "memory.limit_in_bytes", 2: "memory.max"}[version]
        (mount / path / file).write_text(f"{limit * MIB if limit else UNLIMITED[version]}\n")
    return {"TGPIPE_PROC": str(folder)}


def refuse(place, data, env, ranks=None, words=train_words, **flags):
    data = write(place / "a.h5", data)
    return refusal(*words(data, place / "run", **flags), status=1, env=env, ranks=ranks)


def size_in(message, words="at least"):
    """In MiB."""
    number, unit = re.search(rf"{words} ([\d.]+) ([MG])iB", message).groups()
    return float(number) * {"M": 1, "G": 1024}[unit]


@pytest.mark.parametrize("words", [train_words, stream_words])
def test_a_model_that_the_host_lacks_room_for(tmp_path, words):
    message = refuse(tmp_path, SHORT, proc(tmp_path, host=64), words=words, dim=1000)
    assert "not enough memory for the weights and the optimizer (lower --dim" in message
    assert "and the host has 64" in message
    assert not list(tmp_path.glob("run/**/*.json"))


def test_the_refusal_comes_before_the_memory_is_taken(tmp_path):
    """The weights alone are more than the address space that the job gets."""
    words = train_words(write(tmp_path / "a.h5", SHORT), tmp_path / "run", dim=9000, device="cpu")
    limited = ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "sh"]
    if b"__asan_init" in Path(PROGRAM).read_bytes():
        pytest.skip("AddressSanitizer needs the address space")
    message = refusal(*words, status=1, env=proc(tmp_path, host=16 << 10), wrapper=limited)
    assert size_in(message) > 20 << 10


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("root", "job"), [("/", "slurm/job_7"), ("/slurm", "job_7"), ("/slurm/job_7", "")])
def test_a_limit_above_the_group_of_the_process(tmp_path, version, root, job):
    limits = {f"./{job}": 64, f"./{job}/step_0": 4096, f"./{job}/step_0/task_0": None}
    env = proc(tmp_path, version=version, group="/slurm/job_7/step_0/task_0", root=root, limits=limits)
    assert f"the cgroup {tmp_path / 'cgroup' / job} allows 64" in refuse(tmp_path, SHORT, env, **WIDE)


def test_swap_counts_as_far_as_it_is_allowed(tmp_path):
    env = proc(tmp_path, swap=4096, group="/job", limits={"job": 64})
    train(tmp_path, SHORT, env=env, dim=500, max_steps=1)
    (tmp_path / "cgroup/job/memory.swap.max").write_text("0\n")
    assert "allows 64" in refuse(tmp_path, SHORT, env, **WIDE)


def test_limits_that_cannot_be_read_are_none(tmp_path):
    train(tmp_path, SHORT, env={"TGPIPE_PROC": str(tmp_path / "nothing")}, dim=500, max_steps=1)


@cpu_only
def test_ranks_count_together_where_they_share_a_limit(tmp_path):
    flags = {"dim": 700, "max_steps": 1}
    limit = int(1.5 * size_in(refuse(tmp_path, SHORT, proc(tmp_path, host=64), **flags)))
    assert "2 ranks on one host need" in refuse(tmp_path, SHORT, proc(tmp_path, host=limit), 2, **flags)
    for rank in "01":
        proc(tmp_path, group=f"/job/{rank}", limits={f"job/{rank}": limit}, name=f"proc{rank}")
    own = ["sh", "-c", 'TGPIPE_PROC=$0/proc${OMPI_COMM_WORLD_RANK:-$PMI_RANK} exec "$@"', tmp_path]
    train(tmp_path, SHORT, ranks=2, wrapper=own, **flags)


LARGE = {
    "the events": (lambda: noise(1_500_000, 20, 0, 0), {}),
    "the nodes": (lambda: noise(100, 20, 0, 0) | {"num_nodes": 4_000_000}, {"model": "tgat"}),
    "the node memory": (lambda: noise(100, 20, 0, 0) | {"num_nodes": 1_000_000}, {}),
    "the edge features": (lambda: noise(40_000, 20, 500), {}),
    "the node features": (lambda: noise(100, 40_000, 0, 500), {}),
}


@cpu_only
@pytest.mark.parametrize("cause", LARGE)
def test_data_that_is_too_large(tmp_path, cause):
    data, flags = LARGE[cause]
    assert f"memory for {cause} (use " in refuse(tmp_path, data(), proc(tmp_path, host=64), **flags)


def test_features_on_disk_take_none(tmp_path):
    env = proc(tmp_path, host=140 if DEVICE == "cpu" else 1 << 20)
    train(tmp_path, noise(80_000, 20, 500), env=env, features_on_disk=True, cache="none", max_steps=1)


BIG_STEPS = {"dim": 64, "batch_size": 2000, "fanout": "20,20", "max_steps": 2, "model": "tgat"}


@pytest.mark.parametrize("ranks", [None, 2])
def test_steps_that_are_too_large(tmp_path, ranks):
    message = refuse(tmp_path, noise(30_000, 300), proc(tmp_path, host=100), ranks, **BIG_STEPS)
    assert "memory for a step (lower --batch-size, --fanout or --dim)" in message
    assert not (tmp_path / "run").exists()


@cpu_only
@pytest.mark.parametrize("ranks", [None, 2])
def test_a_job_runs_in_the_memory_that_it_uses(tmp_path, ranks):
    """Nodes have few neighbours, so the largest possible step is far from any real one."""
    source, destination = np.random.default_rng(0).integers(0, 8000, (2, 8000))
    data = noise(8000, 8000) | {"events/src": source, "events/dst": destination}
    flags = {
        "dim": 256,
        "batch_size": 500,
        "fanout": "20,20",
        "mitigate": 0.5,
        "staleness": 1,
        "epochs": 1,
        "ranks": ranks,
    }
    free = train(tmp_path, data, **flags)
    limit = sum(free.summary["peak_rss_bytes"]) // MIB
    assert (ranks or 1) * size_in(free.stderr, "buffers take up to") > 1.2 * limit
    tight = train(tmp_path, data, env=proc(tmp_path, host=limit), **flags)
    assert_same(tight.outcome(), free.outcome())


@pytest.fixture(scope="module")
def wide_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("wide"), SHORT, dim=800, epochs=1, optimizer="sgd").folder


@pytest.mark.parametrize("command", ["eval", "predict", "embed"])
def test_using_a_model_that_is_too_large(tmp_path, wide_run, command):
    (tmp_path / "pairs.csv").write_text("src,dst\n1,2\n")
    more = {
        "eval": [],
        "predict": ["--pairs", tmp_path / "pairs.csv"],
        "embed": ["-o", tmp_path / "nodes.h5"],
    }[command]
    words = [command, wide_run, *more, "--device", DEVICE]
    assert "memory for the weights" in refusal(*words, status=1, env=proc(tmp_path, host=40))
    if DEVICE == "cpu":
        tgpipe(*words, env=proc(tmp_path, host=150))  # training needs more
