"""Which launcher started the program, as its variables tell: srun's tasks and shells, Hydra, and PMI-1."""

import contextlib
import os
import pty
import subprocess

import pytest

from harness import MPIEXEC, disturbed, refusal, tgpipe
from runs import files_in, train, train_words
from streams import noise, write

TASK = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
SHELL = TASK | {"SLURM_PTY_PORT": "1", "SLURM_TASK_PID": "1"}


@contextlib.contextmanager
def terminal():
    """A wrapper that gives the process a controlling terminal."""
    ours, theirs = pty.openpty()
    try:
        yield ["setsid", "--wait", "sh", "-c", ': <>"$0"; exec "$@"', os.ttyname(theirs)]
    finally:
        os.close(ours)
        os.close(theirs)


def test_commands_that_only_print_need_no_other_task(tmp_path):
    data = write(tmp_path / "a.h5", noise())
    for command in ["--version"], ["train", "--help"], ["inspect", data], ["describe", data]:
        assert tgpipe(*command, env=TASK).stdout == tgpipe(*command).stdout != ""
    assert "each is alone" in refusal("append", data, data, env=TASK)


@pytest.mark.parametrize(
    "pmi", [{}, {"PMI_FD": "99", "PMI_RANK": "0", "PMI_SIZE": "4"}], ids=["none", "pmi2"]
)
def test_a_command_in_srun_s_shell_runs_alone(tmp_path, pmi):
    with terminal() as wrapper:
        assert train(tmp_path, noise(), env=SHELL | pmi, wrapper=wrapper).summary["ranks"] == 1


def test_mpirun_in_srun_s_shell(tmp_path):
    with terminal() as wrapper:
        assert train(tmp_path, noise(), env=SHELL, wrapper=wrapper, ranks=2).summary["ranks"] == 2


def test_srun_s_tasks_are_not_taken_for_its_shell(tmp_path):
    command = train_words(write(tmp_path / "a.h5", noise()), tmp_path / "run")
    assert "each is alone" in refusal(*command, env=SHELL, wrapper=["setsid", "--wait"])
    with terminal() as wrapper:
        itself = [*wrapper, "sh", "-c", 'SLURM_TASK_PID=$$ exec "$@"', "sh"]
        assert "each is alone" in refusal(*command, env=SHELL, wrapper=itself)
    assert files_in(tmp_path) == ["a.h5"]


def behind(variables, **settings):
    """A wrapper after which only MPI sees the real launcher's variables, and the program sees `variables`."""
    names = "OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_RANK PMIX_RANK PMI_FD PMI_RANK PMI_SIZE MPI_LOCALNRANKS"
    script = f"""rank=${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}
        for name in {names}; do
            value=$(printenv $name) && export TGPIPE_HIDDEN_$name="$value"; unset $name
        done
        {variables} exec "$@"
    """
    return ["sh", "-c", script, "sh", *disturbed(**settings)]


def test_slurm_s_pmi_1_leaves_no_sign(tmp_path):
    wrapper = behind("SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=$rank", library="Intel(R) MPI Library")
    assert train(tmp_path, noise(), ranks=2, wrapper=wrapper).summary["ranks"] == 2


def test_hydra_s_pmi_port(tmp_path):
    """Another MPI's launcher stands in for Hydra."""
    if "HYDRA" in subprocess.run([MPIEXEC, "--version"], capture_output=True, text=True, check=True).stdout:
        launch = {"wrapper": ["-pmi-port"]}
    else:
        launch = {"wrapper": behind("PMI_PORT=localhost:0 PMI_ID=$rank")}
    assert train(tmp_path, noise(), ranks=2, **launch).summary["ranks"] == 2


def test_hydra_s_ranks_that_mpi_does_not_join_are_refused(tmp_path):
    command = train_words(write(tmp_path / "a.h5", noise()), tmp_path / "run")
    assert "2 tasks were started" in refusal(*command, env={"MPI_LOCALNRANKS": "2", "PMI_ID": "0"})
    tgpipe(*command, env={"MPI_LOCALNRANKS": "1", "PMI_ID": "1"}, status=2)
    assert files_in(tmp_path) == ["a.h5"]
