"""Damage to a data set or a checkpoint is refused, and an edit takes `tgpipe checksum`."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from flipping import Subject, events
from harness import refusal, tgpipe
from runs import arrays, train, train_words
from streams import noise, write
from using import RUNNING, use


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return Subject(tmp_path_factory.mktemp("subject"))


@pytest.fixture
def data(subject, tmp_path):
    return Path(shutil.copy(subject.data, tmp_path))


def array_names(path):
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return [f"/{name}" for name in names if isinstance(file[name], h5py.Dataset)]


def flip_in(path, array, share=0.0):
    with h5py.File(path) as file:
        place = file[array].id.get_offset() + int(share * (file[array].id.get_storage_size() - 1))
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("file", ["data", "checkpoint"])
def test_flipped_bytes(subject, file):
    assert subject.flip(getattr(subject, file), 40, seed=1)["refused"] > 10


def test_flips_in_the_heap_of_ids(subject):
    """Its header, the first strings with theirs, and the header of its free space."""
    content = subject.data.read_bytes()
    start = at = content.index(b"GCOL")
    at += 16
    while content[at : at + 2] != b"\0\0":
        at += 16 + (int.from_bytes(content[at + 8 : at + 16], "little") + 7) // 8 * 8
    places = [start + n for n in (0, 4, 8, 9, 10, 15, 16, 17, 24, 25, 31, 32)] + [at, at + 8, at + 9, at + 15]
    assert subject.flip(subject.data, places)["refused"] >= len(places) - 1


def test_every_array_is_checked(subject, data):
    names = array_names(data)
    assert {"/nodes/name", "/import/header", "/import/scale", "/import/appends"} < set(names)
    for name in names:
        flip_in(data, name)
        message = refusal("inspect", data)
        assert f"{data} is damaged" in message
        assert name in message
        shutil.copy(subject.data, data)


def test_every_command_checks(subject, data, tmp_path):
    flip_in(data, "import/center")
    trained = subject.checkpoint, "--data", data, *RUNNING
    for words in [
        train_words(data, tmp_path / "run"),
        ["stream", data, "-o", tmp_path / "stream", "--every", 20, *RUNNING],
        ["eval", *trained],
        ["predict", *trained, "--pairs", subject.pairs],
        ["embed", *trained, "-o", "-"],
        ["append", data, "-"],
        ["append", data, "--undo", 1],
        ["partition", data, "--parts", 2, "--method", "hash", "-o", tmp_path / "parts.h5"],
    ]:
        assert "/import/center does not match its checksum" in refusal(*words)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_damage_that_one_rank_alone_reads(tmp_path, share):
    data = tmp_path / "a.h5"
    tgpipe("generate", "-o", data, "--events", 3000, "--edge-dim", 33)
    words = train_words(data, tmp_path / "run", max_steps=1, epochs=1, batch_size=300)
    if not share:
        tgpipe(*train_words(data, tmp_path / "whole", epochs=1, batch_size=300), ranks=3)
    flip_in(data, "events/features", share)
    assert "/events/features does not match its checksum" in refusal(*words, ranks=3)


def test_a_data_set_can_be_added_to_and_edited(data, tmp_path):
    with h5py.File(data, "r+") as file:
        count = len(file["events/src"])
        file["events/negative"], file["mine/notes"] = np.ones(count, int), [1, 2]
        file.attrs.update(train_end=100, val_end=150)
        file["lost"] = h5py.SoftLink("/nowhere")
    assert train(tmp_path, data, epochs=1).ends[:2] == [100, 150]

    with h5py.File(data, "r+") as file:
        file["events/features"][7, 0] = 3
    assert f"run `tgpipe checksum {data}`" in refusal("inspect", data)
    data.chmod(0o640)
    (tmp_path / "link.h5").symlink_to(data)
    tgpipe("checksum", tmp_path / "link.h5")
    with h5py.File(data, "r+") as file:
        assert (file["events/features"][7, 0], data.stat().st_mode & 0o777) == (3, 0o640)
        file["mine/notes"][0] = 5
    tgpipe("inspect", data)
    flip_in(data, "events/negative")
    assert "/events/negative does not match" in refusal("inspect", data)


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}])
def test_a_file_of_another_program_gets_checksums(tmp_path, storage):
    stream = noise(101) | {
        "events/features": np.ones((101, 3), "f2"),
        "nodes/name": list(map(str, range(40))),
    }
    data = write(tmp_path / "a.h5", stream, **storage)
    with h5py.File(data, "r+") as file:
        file["events/src"].attrs["checksum"] = "md5:0"
        file["events/loop"] = file["events"]
    before = tgpipe("inspect", data).stdout
    tgpipe("checksum", data)
    assert tgpipe("inspect", data).stdout == before
    with h5py.File(data, "r+") as file:
        file["events/features"][100, 2] = 2
    assert "/events/features does not match" in refusal("inspect", data)


def test_an_append_brings_version_1_to_version_2(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as old:
        tgpipe(
            "import",
            "-",
            "-o",
            tmp_path / "new.h5",
            "--columns",
            "src,dst,time,feature,category",
            input=events(0, 50, "x"),
        )
        with h5py.File(tmp_path / "new.h5") as new:
            for name in array_names(tmp_path / "new.h5"):
                old[name] = new[name][:]
            old["import"].attrs.update(new["import"].attrs)
            old.attrs.update(dict(new.attrs) | {"format_version": 1})
    data = tmp_path / "a.h5"
    tgpipe("append", data, "-", input=events(100, 5, "x"))
    with h5py.File(data) as file:
        assert file.attrs["format_version"] == 2
        assert all("checksum" in file[name].attrs for name in array_names(data))
    data.write_bytes(data.read_bytes().replace(b"point", b"comma"))
    assert "is damaged" in refusal("inspect", data)


def test_a_checkpoint_that_lost_a_checksum_is_damaged(subject, tmp_path):
    edited = Path(shutil.copy(subject.checkpoint, tmp_path / "edited.h5"))
    with h5py.File(edited, "r+") as file:
        del file["model/predictor.out.bias"].attrs["checksum"]
    for words in (
        ["inspect", edited],
        ["eval", edited],
        train_words(subject.data, tmp_path / "a", init=edited),
    ):
        assert f"{edited} is damaged: /model/predictor.out.bias has lost its checksum" in refusal(*words)


def test_weights_can_be_edited(subject, tmp_path):
    edited, bias = Path(shutil.copy(subject.checkpoint, tmp_path / "edited.h5")), "predictor.out.bias"
    with h5py.File(edited, "r+") as file:
        file["model"][bias][:] = 7
        weight = file["model"].pop("predictor.out.weight")[:]
        file["model/predictor.out.weight"] = weight.astype("f2")
    os.link(edited, tmp_path / "other.h5")
    assert f"run `tgpipe checksum {edited}`" in refusal(
        *train_words(subject.data, tmp_path / "a", init=edited)
    )
    tgpipe("checksum", edited)
    run = train(tmp_path, subject.data, init=edited, epochs=1, lr=1e-30, optimizer="sgd")
    assert arrays(run.folder / "best.h5", "model")[bias] == 7
    assert "is damaged" not in run.stderr
    use("eval", edited)
    assert "is damaged" in refusal("inspect", tmp_path / "other.h5")


def test_what_checksum_refuses(subject, data, tmp_path):
    data.write_bytes(data.read_bytes().replace(b"point", b"comma"))
    assert "is damaged" in refusal("checksum", data)
    assert "not an HDF5 file" in refusal("checksum", subject.pairs)
    assert "neither a data set nor" in refusal("checksum", write(tmp_path / "b.h5", {"a/b": [1]}))


def test_the_checksum_of_a_data_set_stays_what_it_is(tmp_path):
    """It is part of the format, so it is computed a second time here, over a whole block and a short one."""
    golden, mask = 0x9E3779B97F4A7C15, (1 << 64) - 1

    def mix(x):
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
            x &= mask
            x = (x ^ x >> shift) * factor
        return x

    def pair(first, second):
        return mix(mix(first + golden) ^ second)

    def hashed(block):
        states = [len(block), 1, 2, 3]
        for i, word in enumerate(np.frombuffer(block + bytes(-len(block) % 32), "<u8").tolist()):
            state = (states[i % 4] ^ word) * golden & mask
            states[i % 4] = state ^ state >> 32
        return pair(pair(*states[:2]), pair(*states[2:]))

    tgpipe("generate", "-o", tmp_path / "a.h5", "--events", 6001, "--edge-dim", 3)
    with h5py.File(tmp_path / "a.h5") as file:
        array, rows = file["events/features"], 65536 // 12
        terms = [mix(mix(i + 1) + hashed(array[i * rows : (i + 1) * rows].tobytes())) for i in range(2)]
        assert int(array.attrs["checksum"]) == sum(terms) & mask
