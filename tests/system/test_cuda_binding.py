"""How schedulers share out GPUs, and the releases and settings of NCCL, as the emulator arranges them."""

import re

import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import assert_same, train, train_words
from streams import noise, write

TINY = {"device": "cuda", "threads": None, "epochs": 1, "batch_size": 12, "fanout": 2}
BY_NCCL, BY_MPI = "from GPU to GPU through NCCL", "through the host and MPI: "


def each_with(*variables):
    """Launch options that give each rank its own variables."""
    cases = " ".join(f"{rank}) export {own};;" for rank, own in enumerate(variables))
    script = f'case ${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} in {cases} esac; exec "$@"'
    return {"ranks": len(variables), "wrapper": ("sh", "-c", script, "sh")}


def run(place, **flags):
    return train(place, noise(200), **TINY | flags)


def words(place, **flags):
    return train_words(write(place / "a.h5", noise(200)), place / "run", **TINY | flags)


def cards(stderr):
    return [int(n) for n in re.findall(r"^rank \d on .*emulated GPU (\d)", stderr, re.MULTILINE)]


@pytest.mark.parametrize(
    ("visible", "taken"),
    [(["0,1", "2,3", "0,1", "2,3"], [0, 2, 1, 3]), (["0,1", "0"], [1, 0]), (["0,1"] * 3, [0, 1, 0])],
    ids=["closest", "uneven", "too few"],
)
def test_ranks_spread_over_the_gpus_that_each_sees(tmp_path, visible, taken):
    launch = each_with(*(f"CUDA_VISIBLE_DEVICES={own}" for own in visible))
    stderr = run(tmp_path, max_steps=2, env={"TGPIPE_EMULATOR_DEVICES": "4"}, **launch).stderr
    assert cards(stderr) == taken
    assert (BY_NCCL in stderr) == (len(set(taken)) == len(taken))


def test_isolated_gpus_use_mpi(tmp_path):
    launch = each_with(*(f"CUDA_VISIBLE_DEVICES=0 TGPIPE_EMULATOR_CGROUP={card}" for card in range(2)))
    stderr = run(tmp_path, **launch).stderr
    assert cards(stderr) == [0, 1]
    assert re.search(f"{BY_MPI}.*--gres-flags=allow-task-sharing", stderr)
    assert "invalid device ordinal" in tgpipe(*words(tmp_path, transport="nccl"), status=1, **launch).stderr


def test_mig_instances_of_one_card_use_mpi(tmp_path):
    launch = {"ranks": 2, "env": {"TGPIPE_EMULATOR_MIG": "2"}}
    stderr = run(tmp_path, **launch).stderr
    assert cards(stderr) == [0, 1]
    assert f"{BY_MPI}ranks share a GPU" in stderr
    assert "ranks share a GPU" in refusal(*words(tmp_path, transport="nccl"), **launch)


def test_an_old_nccl_on_one_rank_is_not_used(tmp_path):
    launch = each_with("TGPIPE_EMULATOR_NCCL=21400", "TGPIPE_EMULATOR_NCCL=21304")
    assert f"{BY_MPI}NCCL is older than 2.14" in run(tmp_path, **launch).stderr
    assert "SIGUSR1" in refusal(*words(tmp_path, transport="nccl"), **launch)


def test_an_nccl_that_does_not_block(tmp_path):
    flags = {"ranks": 2, "transport": "nccl"}
    polled = run(tmp_path, env={"NCCL_COMM_BLOCKING": "0"}, **flags)
    assert_same(polled.outcome(), run(tmp_path, **flags).outcome())


def test_a_switch_does_not_sum_unless_asked(tmp_path):
    def weights(links, nvls):
        env = {"TGPIPE_EMULATOR_LINKS": links, "NCCL_NVLS_ENABLE": nvls}
        return run(tmp_path, ranks=3, transport="nccl", env=env).weights

    usual = weights("direct", None)
    assert_same(weights("switch", None), usual)
    assert any(not np.array_equal(values, usual[name]) for name, values in weights("switch", "1").items())
