"""bench/speed.py on tiny streams, and the FLOPs that it divides. Nothing here asks for any speed."""

import numpy as np
import pytest

import oracle
from benchmarks import number, speed, tables_of
from runs import train
from streams import noise, write


@pytest.mark.parametrize("flags", [{}, {"ranks": 2}], ids=str)
def test_the_flops_of_an_mlp(tmp_path, flags):
    run = train(tmp_path, noise(edge_dim=0), model="pair", train_negatives=3, epochs=1, **flags)
    sizes = {name: weight.size for name, weight in run.weights.items() if weight.ndim == 2}
    first = sum(size for name, size in sizes.items() if "first" in name)  # whose input gets no gradient
    epoch = run.summary["epochs"][0]
    assert epoch["product_flops"] == 2 * 4 * run.ends[0] * (3 * sum(sizes.values()) - first)
    assert epoch["edge_flops"] == 0


def test_the_flops_on_edges_across_a_resume(tmp_path):
    stream = noise()
    data, flags = write(tmp_path / "data.h5", stream), {"negatives": "stored", "folder": tmp_path / "run"}
    train(tmp_path, data, max_steps=3, **flags)
    run = train(tmp_path, data, resume=True, **flags)
    time, edges = stream["events/time"], 0
    for events in oracle.steps(stream, 0, run.ends[0], 50):
        roots = {(node, time[event]) for event in events for node in oracle.roots(stream, event)}
        edges += sum(len(oracle.neighbours(stream, *root)[0]) for root in roots)
    state, whole = 8, 8 + 3 + 8  # both ways on the whole of an edge's input, and the gradient of its state
    first, second = run.summary["epochs"]
    assert first["edge_flops"] == second["edge_flops"] == 4 * oracle.HEADS * edges * (2 * whole + state)
    assert first["product_flops"] == second["product_flops"] > 0


def test_the_sections_of_one_process(tmp_path):
    stream = noise(300, 20)
    stream["events/time"][-20:] = 300  # more than the test that is asked for
    data = write(tmp_path / "a stream.h5", stream)
    sections = "peers,floor,threads,start,models,ranking,imports"
    flags = ("--only", sections, "--models", "tgn-learned,jodie", "--threads", 1, "--scale", 1e-4)
    text = speed(data, *flags, "--peers", "none").stdout
    tables = tables_of(text)
    assert list(tables) == sections.split(",")[1:]
    assert "Skipped: `--peers none`" in text and "Skipped: the reference" in text

    assert [row["Batch"] for row in tables["floor"]] == ["200", "600", "4,000"]
    for row in tables["floor"]:
        ratio = number(row["Step, ms"]) / number(row["Floor, ms"])
        assert number(row["Over the floor"]) == pytest.approx(ratio, rel=0.1)
        assert number(row["Over that of products alone"]) > number(row["Over the floor"])
    assert [row["Threads"] for row in tables["threads"][:2]] == ["1", "2"]
    assert tables["threads"][0]["Over one thread"] == "1.00"
    (start,) = tables["start"]
    assert number(start["Seconds to the first step"]) > 0 and 1 < number(start["Peak MiB"]) < 1000
    assert [row["Model"] for row in tables["models"]] == ["tgn-learned", "jodie"]
    (ranking,) = tables["ranking"]
    assert number(ranking["Destinations"]) == len(np.unique(stream["events/dst"]))
    assert number(ranking["Pairs"]) == number(ranking["Events"]) * number(ranking["Destinations"]) > 0
    assert [number(row["Rows"]) for row in tables["imports"]] == [100, 1000, 10, 10, 1]


def test_refusals(tmp_path):
    assert "there is no 'flor'" in speed("--only", "flor", status=2).stderr
    assert "absent.h5" in speed(tmp_path / "absent.h5", status=1).stderr
    (tmp_path / "mine.txt").write_text("kept")
    refused = speed("--only", "peers", "--scale", 1e-3, "--environment", tmp_path, status=1)
    assert "holds something else" in refused.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
