"""What a run leaves for people: TensorBoard's scalars, report.html, and the meanings in results.h5."""

import json
import os
import subprocess
import sys
from html.parser import HTMLParser

import h5py
import numpy as np
import pytest

from events import scalars
from harness import tgpipe
from runs import EVEN, train, train_words
from streams import noise, write

ODD_NAME = "<img src=x onerror=alert(1)>&amp;\"'é"
READER = """
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator(sys.argv[1], {"scalars": 0}).Reload()
print(json.dumps({tag: [(e.step, e.value) for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]}))
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    place = tmp_path_factory.mktemp("views")
    data = write(place / f"{ODD_NAME}.h5", noise(nodes=41) | {"train_end": 400})
    flags = {"batch_size": 5, "log_steps": 50, "summary": "predictor.outputs:max", "warmup": 100} | EVEN
    return train(place, data, folder=place / ODD_NAME, ranks=2, staleness=1, **flags)


def test_the_scalars_are_the_summary(run):
    summary, wanted = run.summary, {}
    for epoch in summary["epochs"]:
        for key, value in (epoch | {"staleness": 1}).items():
            group, numbers = (key, value) if isinstance(value, dict) else ("epoch", {key: value})
            for name in numbers.keys() - {"epoch"}:
                wanted.setdefault(f"{group}/{name}", {})[epoch["epoch"]] = np.float32(numbers[name])
    wanted |= {f"test/{n}": {summary["best_epoch"]: np.float32(v)} for n, v in summary["test"].items()}
    found = scalars(run.folder)
    by_step = {
        tag: found.pop(tag) for tag in ("step/loss", "step/learning_rate", "summary/predictor.outputs/max")
    }
    assert found == wanted
    assert {"epoch/edge_hit_rate", "stage_seconds/wait", "val/ap"} <= found.keys()
    with h5py.File(run.folder / "results.h5") as file:
        for tag, series in by_step.items():
            assert list(series) == list(file[f"curves/{tag}/step"]) == [50, 80, 100, 150, 160]
            assert list(series.values()) == list(file[f"curves/{tag}/value"])
    assert list(by_step["step/learning_rate"].values()) == pytest.approx([0.0049, 0.0079, 0.0099, 0.01, 0.01])


def test_the_losses_of_all_steps_make_the_epochs(tmp_path):
    run = train(tmp_path, noise() | {"train_end": 400}, log_steps=1, **EVEN)
    losses = np.reshape(list(scalars(run.folder)["step/loss"].values()), (2, 8))
    assert losses.mean(axis=1) == pytest.approx([epoch["loss"] for epoch in run.summary["epochs"]])


def test_summaries_add_up_over_flags_and_lines(tmp_path):
    config = tmp_path / "flags"
    config.write_text("summary = updater.state:max\nsummary = updater.state:min, updater.phi:sum\n")
    flags = ["--summary", "updater.phi:max", "--summary=updater.phi:min", "--summary=updater.phi:min"]
    data = write(tmp_path / "a.h5", noise())
    for name, words, tags in [("a", [], "phi/sum state/max state/min"), ("b", flags, "phi/max phi/min")]:
        tgpipe(*train_words(data, tmp_path / name, config=config, max_steps=2), *words)
        found = {tag: list(series) for tag, series in scalars(tmp_path / name).items() if "summary" in tag}
        assert found == {f"summary/updater.{tag}": [2] for tag in tags.split()}


@pytest.mark.parametrize("lost", [0, 7])
def test_a_resumed_run_has_each_scalar_once(tmp_path, lost):
    """The job got further than its checkpoint, and was killed `lost` bytes short of a record's end."""
    data, folder = write(tmp_path / "a.h5", noise() | {"train_end": 400}), tmp_path / "run"
    flags = {"epochs": 4, "log_steps": 1, "summary": "updater.state:max", "resume": True}
    train(tmp_path, data, folder, **flags, max_steps=11)
    unbroken = train(tmp_path, data, **flags).folder
    (path,), (further,) = (folder / "tensorboard").iterdir(), (unbroken / "tensorboard").iterdir()
    path.write_bytes(further.read_bytes()[: -lost or None])
    train(tmp_path, data, folder, **flags)
    found, wanted = scalars(folder), scalars(unbroken)
    assert {tag: list(series) for tag, series in found.items()} == {t: list(s) for t, s in wanted.items()}
    for tag in ("step/loss", "summary/updater.state/max", "epoch/loss", "val/ap", "test/ap"):
        assert found[tag] == wanted[tag]
    dots = [{t for t in Page(f / "report.html").texts if t.startswith("step ")} for f in (folder, unbroken)]
    assert dots[0] == dots[1] != set()


def test_tensorboard_reads_every_scalar(run):
    python = os.environ.get("TGPIPE_REFERENCE_PYTHON", sys.executable)
    read = subprocess.run(
        [python, "-c", READER, run.folder / "tensorboard"], capture_output=True, text=True, check=False
    )
    if "No module named 'tensorboard'" in read.stderr:
        pytest.skip("TGPIPE_REFERENCE_PYTHON names no Python with tensorboard")
    assert read.returncode == 0, read.stderr
    assert {tag: dict(points) for tag, points in json.loads(read.stdout).items()} == scalars(run.folder)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_the_page_stands_alone_and_keeps_text_as_text(run):
    page = Page(run.folder / "report.html")
    assert not {"img", "script", "iframe"} & {tag for tag, _ in page.elements}
    assert [a[key] for _, a in page.elements for key in ("src", "href") if key in a] == ["data:,"]
    assert not any("url(" in text or "@import" in text for text in page.texts)
    assert ODD_NAME in page.texts
    assert any(run.summary["settings"]["data"] in text for text in page.texts)


def test_the_page_shows_the_run(run):
    page, last = Page(run.folder / "report.html"), run.summary["epochs"][-1]
    shown = [f"{value:.4f}" for value in run.summary["test"].values()]
    shown += [f"epoch 2: {np.float32(value):.5g}" for value in (last["loss"], last["val"]["ap"])]
    shown += [f"{1e3 * seconds / last['steps']:.2f}" for seconds in last["stage_seconds"].values()]
    shown += [str(load["nodes"]) for load in run.summary["balance"]]
    assert {*shown, "--batch-size", "predictor.outputs/max", "finished"} <= set(page.texts)
    lines = [a["points"].replace(",", " ").split() for tag, a in page.elements if tag == "polyline"]
    assert len(lines) == 11
    assert all(0 < float(pixel) < 440 for line in lines for pixel in line)


def test_the_ranks_loads_make_the_pass(run):
    loads, last = run.summary["balance"], run.summary["epochs"][-1]
    assert sum(load["nodes"] for load in loads) == run.summary["data"]["nodes"]
    assert sum(load["bytes_sent"] for load in loads) == last["bytes_exchanged"]
    for stage, seconds in last["stage_seconds"].items():
        assert max(load["stage_seconds"][stage] for load in loads) == seconds


def test_results_explain_themselves(run):
    with h5py.File(run.folder / "results.h5") as file:
        objects = {"": file}
        file.visititems(lambda name, found: objects.update({name: found}))
        legend = {name: text.decode() for name, text in file["legend"].attrs.items()}
        for name, found in objects.items():
            if isinstance(found, h5py.Dataset):
                assert set(found.attrs) == {"description", "units"}, name
                assert (found.attrs["units"] == b"s") == ("seconds" in name)
                assert (found.attrs["units"] == b"bytes") == ("bytes" in name)
            elif name not in ("legend", "settings", "versions"):
                keys = {f"{name}.{key}".lstrip(".") for key in found.attrs}
                assert keys - legend.keys() <= {"format", "format_version", "tgpipe_version"}
        assert legend["setup_seconds"].endswith("[s]")
        assert file["settings"].attrs["batch_size"] == 5
