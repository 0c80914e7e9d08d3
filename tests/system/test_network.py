"""Ranks that share no memory."""

import json
import re
import subprocess

from harness import PROGRAM, TIMEOUT, environment
from hosts import INTERFACE, edited, ip, two_hosts
from runs import Run, assert_same, train, train_words
from streams import noise, write

FLAGS = {"staleness": 1, "save_scores": True}

# In place of ssh: runs a command in the namespace of an address, under that host's own name.
AGENT = """#!/bin/sh
case $1 in {cases} esac
shift
exec ip netns exec $host unshare --uts sh -c "hostname $host; $*"
"""


def test_tcp_alone(tmp_path):
    tcp = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    run = train(tmp_path, noise(), ranks=2, env=tcp | {"OMPI_MCA_btl_base_verbose": "30"}, **FLAGS)
    assert re.search(r"btl: tcp: attempting to connect\(\) to .* 127\.0\.0\.1", run.stderr)
    assert_same(run.outcome(), train(tmp_path, noise(), ranks=2, **FLAGS).outcome())


def test_the_hostfile_example_on_two_hosts(tmp_path):
    data = write(tmp_path / "events.h5", noise())
    flags = " ".join(train_words(data, "", **FLAGS)[4:])
    script = edited("mpirun.sh", tmp_path, interface=INTERFACE, tgpipe=PROGRAM, flags=f"({flags})")
    agent = tmp_path / "agent"
    with two_hosts() as hosts:
        agent.write_text(AGENT.format(cases=" ".join(f"{at}) host={name};;" for name, at in hosts.items())))
        agent.chmod(0o755)
        (tmp_path / "hostfile").write_text("".join(f"{address} slots=1\n" for address in hosts.values()))
        first, second = hosts
        env = environment(2, {"OMPI_MCA_plm_rsh_agent": str(agent), "PRTE_MCA_plm_ssh_agent": str(agent)})
        command = ["timeout", str(TIMEOUT), agent, hosts[first], f"bash {script}"]
        job = subprocess.run(
            command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert job.returncode == 0, job.stderr
        traffic = json.loads(ip("-n", second, "-json", "-stats", "link", "show", INTERFACE))[0]["stats64"]

    run = Run(tmp_path / "runs/tgpipe-mpirun", job)
    assert re.findall(r"^rank \d on (\w+)", job.stderr, re.MULTILINE) == [first, second]
    assert traffic["rx"]["bytes"] + traffic["tx"]["bytes"] > sum(
        e["bytes_exchanged"] for e in run.summary["epochs"]
    )
    assert_same(run.outcome(), train(tmp_path, data, ranks=2, **FLAGS).outcome())
