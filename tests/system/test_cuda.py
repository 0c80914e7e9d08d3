"""Training with --device cuda: through the emulator if TGPIPE_CUDA_MODULE names it, else on real GPUs."""

import os
import re
import subprocess

import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import assert_same, train, train_words
from streams import noise, write

EMULATED = bool(os.environ.get("TGPIPE_CUDA_MODULE"))
ROUNDING = 2e-5  # as between rank counts on the CPU

# More nodes than a step touches, and a last step that isn't full, so that every kind of row gets padded.
STREAM = noise(500, 150)
NARROW = STREAM | {
    "events/features": STREAM["events/features"].astype(np.float16),
    "nodes/features": (STREAM["nodes/features"] > 0).astype(np.uint8),
}
RANDOM = {"dropout": 0.2, "negatives": "random", "sampling": "uniform"}
COMMON = RANDOM | {"optimizer": "sgd", "lr": 0.05, "epochs": 1, "batch_size": 27, "fanout": 3}
REVERSE = {"TGPIPE_EMULATOR_ORDER": "reverse"}
CASES = {
    "plain": (STREAM, {}),
    "stale": (STREAM, {"staleness": 2, "mitigate": 0.5, "cache": "lru", "env": REVERSE}),
    "on disk": (NARROW, {"features_on_disk": True, "staleness": 1}),
    "deep": (NARROW, {"fanout": "2,2", "placement": "pinned", "cache": "none"}),
}
PATHS = {"nccl": "from GPU to GPU through NCCL", "mpi": "through the host and MPI: --transport mpi"}


def visible_gpus():
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return os.environ["CUDA_VISIBLE_DEVICES"].split(",")
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True).stdout
    return re.findall(r"^GPU (\d+)", listing, re.MULTILINE)


def need_gpus(count):
    if len(visible_gpus()) < count:
        pytest.skip(f"needs {count} GPUs")


def run(place, case="plain", **flags):
    stream, own = CASES[case]
    return train(place, stream, **COMMON | {"device": "cuda", "threads": None} | own | flags)


def spread(place, case, ranks, transport, **flags):
    if transport == "nccl":
        need_gpus(ranks)
    result = run(place, case, ranks=ranks, transport=transport, **flags)
    assert PATHS[transport] in result.stderr
    return result


@pytest.fixture(scope="module")
def on_cpu(tmp_path_factory):
    place = tmp_path_factory.mktemp("cpu")
    return {case: run(place, case, device="cpu", threads=1).outcome() for case in CASES}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return run(tmp_path_factory.mktemp("gpu"))


@pytest.mark.parametrize("case", CASES)
def test_one_gpu_equals_the_cpu(tmp_path, on_cpu, case):
    result = run(tmp_path, case)
    assert ("emulated GPU" in result.summary["hardware"]) == EMULATED
    assert result.summary["hardware"].startswith("GPU 0")
    assert_same(result.outcome(), on_cpu[case], ROUNDING)


@pytest.mark.parametrize("transport", PATHS)
@pytest.mark.parametrize(("case", "ranks"), [("plain", 2), ("stale", 3), ("on disk", 2), ("deep", 3)])
def test_several_ranks_equal_the_cpu(tmp_path, on_cpu, case, ranks, transport):
    assert_same(spread(tmp_path, case, ranks, transport).outcome(), on_cpu[case], ROUNDING)


@pytest.mark.parametrize("transport", PATHS)
def test_a_slow_network_changes_no_bit(tmp_path, transport):
    layer = os.environ["TGPIPE_DELAY_LAYER"]
    delays = ("TGPIPE_JITTER=0.002,7", "TGPIPE_DELAY=write memory=0.005")
    wrapper = ("env", f"LD_PRELOAD={layer}", "ASAN_OPTIONS=verify_asan_link_order=0", *delays)
    slow = spread(tmp_path, "stale", 2, transport, wrapper=wrapper)
    assert_same(slow.outcome(), spread(tmp_path, "stale", 2, transport).outcome())


def test_the_same_command_gives_the_same_bits(tmp_path):
    flags = {"optimizer": "adam", "lr": 0.01, "epochs": 2, "time_encoding": "learned"}
    assert_same(run(tmp_path, **flags, env=REVERSE).outcome(), run(tmp_path, **flags).outcome())


@pytest.mark.parametrize(
    ("placement", "where"),
    [("device", "on the GPU"), ("pinned", "in pinned host memory"), ("managed", "in managed memory")],
)
def test_placement_changes_no_bit(tmp_path, alone, placement, where):
    placed = run(tmp_path, placement=placement)
    for holding in ("memory", "graph", "node features", "edge features"):
        assert re.search(rf"{holding} [\d.]+ \w+ {where}", placed.stderr)
    assert_same(placed.outcome(), alone.outcome())


def test_branches_change_no_bit(tmp_path, alone):
    assert_same(run(tmp_path, env={"TGPIPE_CUDA_SERIAL": "1"}).outcome(), alone.outcome())


@pytest.mark.parametrize(("precision", "tolerance"), [("tf32", 0.05), ("bf16", 0.15)])
def test_rounded_products_are_near_fp32(tmp_path, alone, precision, tolerance):
    scores = run(tmp_path, precision=precision).scores
    assert_same(scores, alone.scores, tolerance)
    if EMULATED:  # cuBLAS may keep products this small in fp32
        assert not np.array_equal(scores["positive"], alone.scores["positive"])


def test_auto_takes_the_gpu(tmp_path, alone):
    assert run(tmp_path, device="auto", max_steps=1).summary["hardware"] == alone.summary["hardware"]


def gpus_of_ranks(stderr):
    return re.findall(r"^rank \d on .*: GPU (\d+ of \d+), (.*)$", stderr, re.MULTILINE)


@pytest.mark.parametrize("bound", [False, True], ids=["all visible", "one each"])
def test_each_rank_pins_its_own_gpu(tmp_path, bound):
    need_gpus(2)
    first, second = visible_gpus()[:2]
    bind = f"set -- {first} {second}; shift ${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}; echo $1"
    wrapper = ("sh", "-c", f'CUDA_VISIBLE_DEVICES=$({bind}) exec "$@"', "sh") if bound else ()
    env = {"CUDA_VISIBLE_DEVICES": f"{first},{second}"}
    stderr = run(tmp_path, ranks=2, wrapper=wrapper, env=env, max_steps=2).stderr
    numbers, cards = zip(*gpus_of_ranks(stderr), strict=True)
    assert numbers == (("0 of 1", "0 of 1") if bound else ("0 of 2", "1 of 2"))
    assert cards[0] != cards[1]
    assert PATHS["nccl"] in stderr


def test_ranks_that_share_a_gpu_say_so(tmp_path, on_cpu):
    launch = {"ranks": 2, "env": {"CUDA_VISIBLE_DEVICES": visible_gpus()[0]}}
    result = run(tmp_path, **launch)
    assert result.stderr.count("through the host and MPI: ranks share a GPU") == 1
    assert_same(result.outcome(), on_cpu["plain"], ROUNDING)
    words = train_words(write(tmp_path / "a.h5", STREAM), tmp_path / "run", device="cuda", transport="nccl")
    assert "--transport nccl: ranks share a GPU" in refusal(*words, **launch)


@pytest.mark.parametrize("ranks", [None, 2])
def test_without_a_card_cuda_refuses_and_auto_falls_back(tmp_path, ranks):
    launch = {"ranks": ranks, "env": {"CUDA_VISIBLE_DEVICES": "-1"}}
    words = train_words(write(tmp_path / "a.h5", STREAM), tmp_path / "run", device="cuda")
    assert re.search("--device cuda: .*no GPU is visible", refusal(*words, status=1, **launch))
    assert not (tmp_path / "run").exists()
    result = run(tmp_path, device="auto", threads=1, max_steps=1, **launch)
    assert result.stderr.count("note: running on the CPU") == 1
    assert "CPU" in result.summary["hardware"]


def test_selftest_passes(tmp_path):
    stdout = tgpipe("selftest", "--device", "cuda", ranks=2, cwd=tmp_path).stdout
    assert re.search(r"^\d+ passed, 0 failed$", stdout, re.MULTILINE)
    assert ("allreduce by NCCL" in stdout) == (len(visible_gpus()) > 1)
