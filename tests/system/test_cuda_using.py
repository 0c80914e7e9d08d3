"""`eval`, `predict` and `embed` with --device cuda give what the CPU gives."""

import numpy as np
import pytest

from harness import tgpipe
from runs import ROUNDING, assert_same, train
from streams import noise
from using import Verdict, column, lines, table, use


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    flags = {"epochs": 1, "batch_size": 20, "fanout": 2, "negatives": "all", "threads": None}
    return train(tmp_path_factory.mktemp("using"), noise(100, 20), **flags)


def test_eval_repeats_the_bits(run):
    assert_same(
        *({name: np.nan_to_num(x) for name, x in each.scores.items()} for each in (Verdict(run), run))
    )


@pytest.mark.parametrize(
    ("words", "name", "ranks"),
    [
        (["predict", "--pairs"], "score", None),
        (["predict", "--top", 3, "--exclude-seen", "--sources"], "score", 2),
        (["embed", "-o", "-", "--nodes"], "z3", None),
    ],
)
def test_answers_equal_the_cpus(run, words, name, ranks):
    rows = [(1, 2, 50), ("new", 3, 80), (4, "newer", 200), (0, 1, 200)]
    text = lines(row if "--pairs" in words else row[::2] for row in rows)
    got = use(words[0], run, *words[1:], "-", input=text, ranks=ranks)
    wanted = tgpipe(words[0], run.folder, *words[1:], "-", "--device", "cpu", input=text)
    assert "cuda" in got.args
    np.testing.assert_allclose(*(column(table(p.stdout), name) for p in (got, wanted)), rtol=0, atol=ROUNDING)
