"""`tgpipe inspect` on several runs."""

import json
import re

import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import train
from streams import noise, write


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    place = tmp_path_factory.mktemp("sweep")
    data = write(place / "a.h5", noise())
    settings = [{"seed": 0}, {"seed": 1, "dim": 4, "window": 50}, {"seed": 1}, {"seed": 2}]
    return [train(place, data, **flags) for flags in settings]


def compare(*folders):
    return json.loads(tgpipe("inspect", *folders, "--json").stdout)


def edited(place, run, **changes):
    place.mkdir()
    (place / "summary.json").write_text(json.dumps(run.summary | changes))
    return place


def test_runs_on_one_text_make_one_row(tmp_path):
    def on_text(weight, seed):
        text = tmp_path / "a.csv"
        text.write_text("src,dst,time,w\n" + "".join(f"{i % 7},{i % 5},{i},{weight}\n" for i in range(99)))
        return train(tmp_path, text, seed=seed).folder

    folders = [on_text(1, 3), on_text(1, 4), on_text(2, 5), on_text(1, 4)]
    assert [group["seeds"] for group in compare(*folders)["groups"]] == [[3, 4, 4], [5]]
    assert f"{folders[3]} has the settings and the seed of {folders[1]}" in tgpipe("inspect", *folders).stderr


def test_each_kind_of_test_has_its_validation(tmp_path, runs):
    ranked = train(tmp_path, noise(), negatives="all")
    heading = tgpipe("inspect", runs[0].folder, ranked.folder).stdout.splitlines()[0]
    assert re.findall(r"val \S+", heading) == ["val AP", "val MRR"]


def test_means_and_spreads_over_seeds(runs):
    found = compare(*(run.folder for run in runs))
    usual, narrow = found["groups"]
    assert (usual["settings"], narrow["settings"]) == ({"dim": 8, "window": None}, {"dim": 4, "window": 50})
    assert (usual["seeds"], narrow["runs"]) == ([0, 1, 2], [str(runs[1].folder)])
    assert (found["common"]["batch_size"], found["left_out"]) == (50, [])
    summaries = [runs[i].summary for i in (0, 2, 3)]
    for name in ("ap", "auc", "ap_per_200"):
        test, val = zip(
            *((s["test"][name], s["epochs"][s["best_epoch"] - 1]["val"][name]) for s in summaries),
            strict=True,
        )
        for split, values in [("test", test), ("val", val)]:
            wanted = {"mean": np.mean(values), "std": np.std(values, ddof=1), "count": 3}
            assert usual[split][name] == pytest.approx(wanted, rel=1e-9)
    assert narrow["test"]["ap"] == {"mean": runs[1].summary["test"]["ap"], "std": None, "count": 1}

    table = [
        re.split("  +", line) for line in tgpipe("inspect", *(r.folder for r in runs)).stdout.splitlines()
    ]
    assert table[0][:5] == ["dim", "window", "runs", "val AP", "test AP"]
    assert (table[1][:3], table[2][:3]) == (["8", "-", "3"], ["4", "50", "1"])
    assert table[1][4] == "{mean:.4f} +- {std:.4f}".format(**usual["test"]["ap"])


def test_what_auto_chose_sets_no_run_apart(tmp_path, runs):
    chosen = [
        {"settings": runs[0].summary["settings"] | {"staleness": k}, "pipeline": {"auto": True}}
        for k in (1, 2)
    ]
    found = compare(runs[0].folder, *(edited(tmp_path / str(i), runs[0], **c) for i, c in enumerate(chosen)))
    assert [(g["settings"]["staleness"], len(g["runs"])) for g in found["groups"]] == [(0, 1), ("auto", 2)]


def test_other_figures_and_no_epochs(tmp_path, runs):
    figures = {
        "epochs": [],
        "best_epoch": None,
        "val": {"mrr": 0.5},
        "test": {"mrr": 0.25, "hits_at_10": 0.75},
    }
    folder = edited(tmp_path / "other", runs[0], **figures, ranks=7)
    assert (
        "validation     MRR 0.5000\ntest           MRR 0.2500  Hits@10 0.7500\n"
        in tgpipe("inspect", folder).stdout
    )
    other = compare(runs[0].folder, folder)["groups"][1]
    assert (other["settings"], other["val"]["mrr"]["mean"], list(other["test"])) == (
        {"ranks": 7},
        0.5,
        ["mrr", "hits_at_10"],
    )


def test_unfinished_runs_are_left_out(tmp_path, runs):
    running = edited(tmp_path / "running", runs[2], state="running")
    found = compare(runs[0].folder, running)
    assert (found["groups"][0]["seeds"], found["left_out"]) == (
        [0],
        [{"run": str(running), "state": "running"}],
    )
    assert "running is left out" in tgpipe("inspect", runs[0].folder, running).stderr


def test_refusals(tmp_path, runs):
    folder = runs[0].folder
    assert "is given twice" in refusal("inspect", folder, f"{folder}/")
    assert "only runs can be compared" in refusal("inspect", folder, folder / "last.h5")
    assert "not a run folder" in refusal("inspect", folder, tmp_path)
