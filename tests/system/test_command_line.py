"""What a newcomer types first: help, flags from memory, and paths that are nearly right."""

import re
from pathlib import Path

import pytest

from harness import refusal, tgpipe
from runs import assert_same, train
from streams import noise, write
from using import use

ROOT = Path(__file__).resolve().parents[2]
STREAM = noise(events=200) | {"events/label": [0, 1] * 100}


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    return train(tmp_path_factory.mktemp("link"), STREAM, epochs=1)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory, link):
    return train(tmp_path_factory.mktemp("classifier"), STREAM, epochs=1, task="node", init=link.folder)


def test_help_for_a_command():
    shown = tgpipe("help", "partition").stdout
    assert shown == tgpipe("partition", "--help").stdout
    assert shown.startswith("usage: tgpipe partition DATA.h5 --parts P --method METHOD -o PARTS.h5 [flags]\n")


def test_a_stream_offers_no_flag_that_it_refuses():
    assert not re.search("^  --(holdout-nodes|max-steps|mitigate)", tgpipe("help", "stream").stdout, re.M)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("partition a.h5 --parts 2 -o p.h5", "--method hash|roundrobin|"),
        ("import a.csv", "-o DATA.h5 is missing"),
        ("train a.h5 --learning-rate 0.1 --batch 10", "unknown flag --batch; did you mean --batch-size?"),
    ],
)
def test_flags_from_memory(line, message):
    assert message in refusal(*line.split())


def test_the_manual_uses_only_flags_that_exist():
    sections = re.split(r"^\.SH tgpipe (\w+)$", tgpipe("--manual").stdout.replace("\\", ""), flags=re.M)
    offered = dict(zip(sections[1::2], sections[2::2], strict=True))
    aliases = {"--data", "--epoch", "--help"}
    typed = [
        (command, flag)
        for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
        for command, rest in re.findall(rf"tgpipe ({'|'.join(offered)}) ([^`|\n]*)", page.read_text())
        for flag in re.findall(r"--[a-z][\w-]*", rest)
    ]
    assert len(typed) > 50
    assert [(c, f) for c, f in typed if f not in aliases and f"&{f[2:]} " not in offered[c]] == []


def test_the_manual_shows_the_chart_that_describe_draws(tmp_path):
    page = (ROOT / "docs/reference/commands.md").read_text()
    line, chart = re.search(r"tgpipe (describe [^\n]*)\n\n```mermaid\n(.*?)```", page, re.S).groups()
    tgpipe("generate", "-o", "stream.h5", cwd=tmp_path)
    assert tgpipe(*line.split(), cwd=tmp_path).stdout == chart


def test_a_run_folder_gives_starting_weights(tmp_path, link, classifier):
    named = train(tmp_path, STREAM, epochs=1, task="node", init=link.folder / "best.h5")
    assert_same(classifier.outcome(), named.outcome())
    assert classifier.summary["settings"]["init"] == str(link.folder / "best.h5")


@pytest.mark.parametrize(
    ("words", "name", "found"),
    [
        (["embed"], "z.npy", "HDF5"),
        (["embed"], "z.csv", None),
        (["predict", "--top", 1], "top.H5", "CSV"),
        (["eval"], "scores.csv", "HDF5"),
    ],
)
def test_outputs_are_named_and_a_misleading_name_is_pointed_out(tmp_path, link, words, name, found):
    path = tmp_path / name
    notes = use(words[0], link, *words[1:], "-o", path).stderr
    assert f"wrote {path}\n" in notes
    assert re.findall(r"warning: (.*) is (\w+), despite its ending", notes) == [(str(path), found)] * bool(
        found
    )
    assert path.read_bytes().startswith(b"\x89HDF") == (found == "HDF5")


def test_a_classifier_has_no_negatives(classifier):
    assert "--negatives does not apply" in use("eval", classifier, "--negatives", "all").stderr


def test_a_folder_of_runs(link):
    assert f"tgpipe inspect {link.folder.parent}/*/" in refusal("inspect", link.folder.parent)


def test_models_are_compared_without_their_own_defaults(tmp_path, link):
    usual = {"dim": None, "lr": None, "batch_size": None, "epochs": 1}
    data = write(tmp_path / "a.h5", STREAM)
    runs = [
        train(tmp_path, data, **usual, model="jodie"),
        train(tmp_path, data, **usual, model="pair", chunks=2),
    ]
    heading = tgpipe("inspect", *(run.folder for run in runs)).stdout.split()
    assert heading[:3] == ["model", "chunks", "runs"]
    assert ["staleness 0" in run.stderr for run in runs] == [True, False]
    assert ["k_max" in tgpipe("inspect", run.folder).stdout for run in runs] == [True, False]


def test_a_split_by_dates(tmp_path):
    hourly = STREAM | {"events/time": [1709251200 + 3600 * hour for hour in range(200)]}  # from 2024-03-01
    assert train(tmp_path, hourly, split="2024-03-05,2024-03-06T12:30", max_steps=1).ends == [97, 133]
    data = write(tmp_path / "counted.h5", STREAM)
    message = refusal("train", data, "-o", tmp_path / "run", "--split", "2024-03-05,2024-03-06")
    assert "1709596800 in seconds since 1970, is after the events" in message
