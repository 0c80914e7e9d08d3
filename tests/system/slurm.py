"""A SLURM cluster of two nodes on the loopback of a network namespace of its own, with its own munge key."""

import contextlib
import os
import re
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import TIMEOUT, environment
from hosts import need, two_hosts

# The nodes claim what the templates ask for. Their GPUs are empty files.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={place}/munge.socket,cred_expire=5
StateSaveLocation={place}/state
SlurmctldPidFile={place}/slurmctld.pid
SlurmctldLogFile={place}/slurmctld.log
SlurmdSpoolDir={place}/%n
SlurmdPidFile={place}/%n.pid
SlurmdLogFile={place}/%n.log
TmpFS={place}/%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SelectType=select/cons_tres
GresTypes=gpu
NodeName=DEFAULT CPUs=32 RealMemory=262144 Gres=gpu:4
NodeName=node1 NodeHostname={host} NodeAddr=127.0.0.1 Port=6821
NodeName=node2 NodeHostname={host} NodeAddr=127.0.0.1 Port=6822
PartitionName=all Nodes=ALL Default=YES
"""

# Open MPI names its segments after the host, so two nodes' would collide.
OWN_SHARED_MEMORY = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && exec "$@"', "sh"]


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


class Cluster:
    def __init__(self, place, namespace):
        self.daemons = []
        self.inside = ["nsenter", f"--net=/run/netns/{namespace}"]  # `ip netns exec` hides the cgroups
        self.env = environment(
            2, {"SLURM_CONF": str(place / "slurm.conf"), "PATH": f"{os.environ['PATH']}:/usr/sbin"}
        )

    def run(self, *words, cwd=None, check=True):
        """Gives standard output and standard error together."""
        assert all(daemon.poll() is None for daemon in self.daemons)
        command = [*self.inside, *map(str, words)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, env=self.env, cwd=cwd, text=True, timeout=TIMEOUT, **pipes)
        assert not check or done.returncode == 0, done.stdout
        return done.stdout

    @contextlib.contextmanager
    def daemon(self, *words):
        with subprocess.Popen([*self.inside, *words], env=self.env, stdin=subprocess.DEVNULL) as process:
            self.daemons.append(process)
            try:
                yield
            finally:
                process.terminate()

    def submit(self, script, *flags):
        return self.run("sbatch", "--parsable", *flags, script.name, cwd=script.parent).split()[-1]

    def wait(self):
        wait_for(lambda: not self.run("squeue", "--noheader"))

    def outcome(self, job):
        """(state, exit status, restarts) of a job, or of each in an array, once the queue is empty."""
        self.wait()
        lines = self.run("scontrol", "--oneliner", "show", "job", job).splitlines()
        fields = [dict(re.findall(r"(\w+)=([^\s:]+)", line)) for line in lines]
        return [(f["JobState"], int(f["ExitCode"]), int(f["Restarts"])) for f in fields]


def configure(place):
    (place / "slurm.conf").write_text(
        CONFIGURATION.format(place=place, host=socket.gethostname().split(".")[0])
    )
    (place / "gres.conf").write_text(f"Name=gpu File={place}/gpu[0-3] Flags=nvidia_gpu_env\n")
    for name in ("state", "node1", "node2"):
        (place / name).mkdir()
    for gpu in range(4):
        (place / f"gpu{gpu}").touch()
    (place / "munge.key").write_bytes(os.urandom(128))
    (place / "munge.key").chmod(0o600)


@contextlib.contextmanager
def cluster():
    need("nsenter", "slurmctld", "slurmd", "sbatch", "munged")
    if os.geteuid():
        pytest.skip("SLURM's daemons need root")
    with two_hosts() as hosts, tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as running:
        place = Path(name)  # short, since sockets lie in it
        configure(place)
        slurm = Cluster(place, next(iter(hosts)))
        files = [f"--{kind}-file={place}/munge.{kind}" for kind in ("key", "pid", "seed")]
        running.enter_context(
            slurm.daemon("munged", "--foreground", "--force", f"--socket={place}/munge.socket", *files)
        )
        wait_for((place / "munge.socket").exists)
        running.enter_context(slurm.daemon("slurmctld", "-D"))
        for node in ("node1", "node2"):
            running.enter_context(slurm.daemon(*OWN_SHARED_MEMORY, "slurmd", "-D", "-N", node))
        wait_for(lambda: slurm.run("sinfo", "--noheader", "--format=%t %D", check=False) == "idle 2\n")
        try:
            yield slurm
        finally:
            slurm.run("scancel", "--partition=all")
            slurm.wait()
