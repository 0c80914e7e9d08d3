"""`tgpipe selftest` on the CPU."""

import re
import resource

import pytest

from harness import refusal, tgpipe

SELFTEST = ("selftest", "--device", "cpu")


def checks(stdout, verdict):
    return re.findall(rf"^{verdict} +(\S+(?: \S+)*)  ", stdout, re.MULTILINE)


@pytest.mark.parametrize("ranks", [None, 2, 3])
def test_all_checks_pass_and_nothing_is_left(tmp_path, ranks):
    process = tgpipe(*SELFTEST, "--threads", 1 if ranks else 2, ranks=ranks, cwd=tmp_path)
    stdout = process.stdout
    assert process.stderr.count("rank 0 on") == 1
    passed = checks(stdout, "ok")
    assert stdout.splitlines()[-1] == f"{len(passed)} passed, 0 failed"
    assert len(set(passed)) == len(passed)
    assert {"op attend", "op adam", "sampler uniform", "training losses", "training weights"} <= set(passed)
    assert ({"alltoallv by MPI", "allreduce by MPI"} <= set(passed)) == bool(ranks)
    assert re.findall(r"^ +rank (\d) .*cores .*CPU", stdout, re.MULTILINE) == list("012"[: ranks or 1])
    assert not list(tmp_path.iterdir())


def test_timings_list_a_whole_step(tmp_path):
    stdout = tgpipe(*SELFTEST, "--timings", "--scratch", tmp_path).stdout
    assert re.search(r"^gru +updater\.state +6907 +100 +\d+\.\d$", stdout, re.MULTILINE)
    for op in ("attend_grad", "adam", "whole step"):
        assert re.search(rf"^{op} .*\d$", stdout, re.MULTILINE)
    assert not list(tmp_path.iterdir())


def test_a_failed_check_is_counted_and_the_rest_go_on(tmp_path):
    def forbid_large_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    result = tgpipe(*SELFTEST, cwd=tmp_path, status=1, preexec_fn=forbid_large_files)
    assert checks(result.stdout, "FAIL") == ["training"]
    assert result.stdout.splitlines()[-1] == f"{len(checks(result.stdout, 'ok'))} passed, 1 failed"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_missing_scratch_folder_is_refused(tmp_path, ranks):
    assert "--scratch" in refusal(*SELFTEST, "--scratch", tmp_path / "missing", ranks=ranks)
