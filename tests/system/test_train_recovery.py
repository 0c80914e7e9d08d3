"""What can be wrong when a run is resumed: each has its message, and an earlier checkpoint stays usable."""

import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest

from harness import command_line, environment, refusal
from resuming import STREAM, assert_unbroken, resume, words
from runs import assert_same, files_in, train
from streams import altered, noise, write

LABELLED = STREAM | {"events/label": np.arange(600) % 2}
FLAGS = {"staleness": 2, "negatives": "stored"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write(tmp_path_factory.mktemp("data") / "a.h5", LABELLED)


@pytest.fixture(scope="module")
def unbroken(data):
    return train(data.parent, data, **FLAGS)


@pytest.fixture(scope="module")
def halfway(data):
    """Has three different checkpoints: best.h5 after step 9, previous.h5 after 12, and last.h5 after 14."""
    return resume(data, data.parent / "halfway", max_steps=14, checkpoint_steps=4, **FLAGS).folder


@pytest.fixture
def folder(tmp_path, halfway):
    return shutil.copytree(halfway, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refuse(data, folder, **flags):
    before = contents(folder)
    message = refusal(*words(data, folder, **FLAGS | flags))
    assert contents(folder) == before
    return message


def truncate(path):
    path.write_bytes(path.read_bytes()[:-100])


def flip(path, place):
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)


def flip_in(path, array):
    with h5py.File(path) as file:
        place = file[array].id.get_offset() + file[array].nbytes - 4
    flip(path, place)


DAMAGE = {
    "the file is truncated": truncate,
    "it is not an HDF5 file": lambda path: path.write_bytes(b""),
    "/model/predictor.out.weight does not match": lambda path: flip_in(path, "model/predictor.out.weight"),
    "/pending/row does not match": lambda path: flip_in(path, "pending/row"),
    "/progress/epochs does not match": lambda path: flip_in(path, "progress/epochs"),
    "checksum": lambda path: flip(path, path.read_bytes().index(b"loss_sum") + 40),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(data, folder, unbroken, cause):
    DAMAGE[cause](folder / "last.h5")
    run = resume(data, folder, **FLAGS)
    (warning,) = [line for line in run.stderr.splitlines() if line.startswith("warning")]
    assert f"{folder / 'last.h5'} is damaged" in warning
    assert cause in warning
    assert f"resuming from {folder / 'previous.h5'}: epoch 2, after step 12" in run.stderr
    assert "last.h5.damaged" in files_in(folder)
    assert_unbroken(run, unbroken)


def test_damage_to_the_list_of_weights(tmp_path, data, folder):
    last, content = folder / "last.h5", (folder / "last.h5").read_bytes()
    for found in re.finditer(b"predictor.out.weight", content):
        flip(last, found.start())
    assert "checksum" in refusal("inspect", last)
    assert str(last) in refusal(*words(data, tmp_path / "other", init=last))
    assert f"{last} is damaged" in resume(data, folder, **FLAGS).stderr


def test_damage_that_one_rank_alone_reads(data, folder):
    flip_in(folder / "last.h5", "memory/mail")
    truncate(folder / "previous.h5")
    stderr = resume(data, folder, ranks=2, **FLAGS).stderr
    assert stderr.count("/memory/mail does not match its checksum") == 1
    assert f"resuming from {folder / 'best.h5'}: epoch 1, after step 9" in stderr


def test_no_whole_checkpoint(data, folder):
    for name in ("last.h5", "previous.h5", "best.h5"):
        truncate(folder / name)
    assert "the file is truncated; no other checkpoint will do" in refuse(data, folder)


def test_a_damaged_best_checkpoint(data, folder, unbroken):
    flip_in(folder / "best.h5", "memory/state")
    run = resume(data, folder, **FLAGS)
    assert "the checkpoint of epoch 1, the best so far, is lost" in run.stderr
    assert run.summary["best_epoch"] == 2
    assert_same(run.weights, unbroken.weights)


def test_damaged_starting_weights_are_refused(tmp_path, data, folder):
    flip_in(folder / "last.h5", "model/predictor.out.weight")
    assert "last.h5 is damaged" in refusal(*words(data, tmp_path / "other", init=folder / "last.h5"))


def test_a_newer_format(data, folder):
    with h5py.File(folder / "last.h5", "r+") as file:
        file.attrs["format_version"] = 99
    assert "last.h5 has format version 99, and this tgpipe reads up to 2" in refuse(data, folder)


CHANGES = {
    "the sources, destinations or times of its first 600 events": altered(LABELLED, "events/dst", 599, 39),
    "the edge features of its first 600 events": altered(
        LABELLED, "events/features", (599, 2), np.float32(1)
    ),
    "the node features of its first 40 nodes": LABELLED | {"nodes/features": None},
    "the labels of its first 600 events": altered(LABELLED, "events/label", 0, 1),
    "the stored negatives of its first 600 events": altered(LABELLED, "events/negative", 0, 39),
    "it has 500 events and 40 nodes, and that had 600 and 40": noise(500),
}


@pytest.mark.parametrize("cause", CHANGES)
def test_a_changed_data_set(tmp_path, folder, cause):
    other = write(tmp_path / "b.h5", CHANGES[cause])
    assert f"{other} is not the run's data set: {cause}" in refuse(other, folder)


def test_the_same_values_stored_otherwise(tmp_path, folder, unbroken):
    wider = {
        name: LABELLED[name].astype(np.float64) for name in ("events/src", "events/features", "events/label")
    }
    other = write(tmp_path / "b.h5", LABELLED | wider, compression="gzip")
    assert_unbroken(resume(other, folder, **FLAGS), unbroken)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"dim": 10}, "with --dim 8, and this command has --dim 10"),
        ({"lr": 0.02}, "with --lr 0.01, and this command has --lr 0.02"),
        ({"batch_size": None}, "with --batch-size 50, and this command has --batch-size 200"),
        ({"staleness": None}, "with --staleness 2, and this command has --staleness 0"),
        ({"mitigate": 0.5}, "with no --mitigate, and this command has --mitigate 0.5"),
        ({"keep_ties": True}, "with no --keep-ties, and this command has --keep-ties"),
    ],
    ids=str,
)
def test_changed_settings(data, folder, flags, cause):
    assert f"{folder / 'last.h5'} is of a run {cause}" in refuse(data, folder, **flags)


def test_a_folder_that_is_no_run(tmp_path, data):
    (tmp_path / "summary.json").write_text('{"precious": true}')
    assert "is not the summary of a tgpipe run" in refuse(data, tmp_path)


FILL_A_DISK = """
disk=$1 run=$2 spare=$3; shift 3
mount -t tmpfs -o size=4m none "$disk" || exit 77
cp -r "$run" "$disk/run"
head -c "$spare" /dev/zero >"$disk/spare"
cat /dev/zero >"$disk/filling" 2>/dev/null
rm "$disk/spare"
"$@"; status=$?
rm -r "$run"; cp -r "$disk/run" "$run"
exit $status
"""


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_full_disk(tmp_path, ranks):
    """A small file system of the test's own has room for the results, and not for a checkpoint."""
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("this user can't have a mount namespace")
    data, folder, disk = write(tmp_path / "a.h5", noise(nodes=5000)), tmp_path / "run", tmp_path / "disk"
    disk.mkdir()
    resume(data, folder, max_steps=5)
    before = (folder / "last.h5").read_bytes()
    command = command_line(*words(data, disk / "run"), ranks=ranks)
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    job = subprocess.run(
        [*private, "sh", "-c", FILL_A_DISK, "sh", disk, folder, "300k", *command],
        env=environment(ranks, as_root), capture_output=True, text=True, timeout=240,
    )  # fmt: skip
    if job.returncode == 77:
        pytest.skip("this user can't mount a tmpfs")
    assert (job.returncode, job.stderr.count("tgpipe: error:")) == (1, 1), job.stderr
    assert f"{disk / 'run' / 'last.h5'}: No space left on device" in job.stderr
    assert (folder / "last.h5").read_bytes() == before
    assert not list(folder.glob("*partial*"))
    assert_unbroken(resume(data, folder), train(tmp_path, data))
