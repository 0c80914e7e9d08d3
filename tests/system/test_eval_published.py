"""Figures against those of other programs and of the papers.

TGPIPE_REFERENCE_PYTHON names an interpreter that has scikit-learn and py-tgb.
"""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from harness import shared, tgpipe
from runs import train
from streams import noise

JUDGE = """
import json, sys, h5py, numpy
from sklearn.metrics import average_precision_score, roc_auc_score
positive, negative = (h5py.File(sys.argv[1])["test"][name][:] for name in ("positive", "negative"))
if negative.shape[1] == 1:
    both = numpy.repeat([1, 0], len(positive)), numpy.r_[positive, negative[:, 0]]
    print(json.dumps({"ap": average_precision_score(*both), "auc": roc_auc_score(*both)}))
else:
    from tgb.linkproppred.evaluate import Evaluator
    rows = [{"y_pred_pos": p[None], "y_pred_neg": n[~numpy.isnan(n)], "eval_metric": ["mrr"]}
            for p, n in zip(positive, negative)]
    results = [Evaluator("tgbl-wiki").eval(row) for row in rows]
    print(json.dumps({ours: float(numpy.mean([float(r[theirs]) for r in results]))
                      for ours, theirs in (("mrr", "mrr"), ("hits_at_10", "hits@10"))}))
"""


@pytest.mark.parametrize(("negatives", "tolerance"), [("random", 1e-12), ("all", 1e-7)])
def test_figures_equal_those_of_scikit_learn_and_tgb(tmp_path, negatives, tolerance):
    """Nodes without features or events tie. TGB's reciprocals are float32."""
    stream = noise(400, 300, node_dim=0)
    run = train(tmp_path, stream, model="tgat", fanout=2, epochs=1, negatives=negatives)
    assert (
        len(set(run.scores["positive"])) > 10
        and np.isin(run.scores["positive"], run.scores["negative"]).any()
    )
    python = os.environ.get("TGPIPE_REFERENCE_PYTHON", sys.executable)
    judged = subprocess.run([python, "-c", JUDGE, run.folder / "scores.h5"], capture_output=True, text=True)
    if "ModuleNotFoundError" in judged.stderr:
        pytest.skip("TGPIPE_REFERENCE_PYTHON names no Python with scikit-learn and py-tgb")
    assert judged.returncode == 0, judged.stderr
    for name, value in json.loads(judged.stdout.splitlines()[-1]).items():
        assert run.summary["test"][name] == pytest.approx(value, abs=tolerance)


@pytest.mark.parametrize(
    ("name", "published", "margin"),
    [("uci/ml_uci.csv", 0.762, 0.01), ("wikipedia/wikipedia.csv", 0.904, 0.012)],
)
def test_edgebank_gives_its_published_figure(tmp_path, name, published, margin):
    tgpipe("import", shared("data") / name, "-o", tmp_path / "a.h5")
    run = train(tmp_path, tmp_path / "a.h5", model="edgebank", batch_size=200)
    assert run.summary["test"]["ap_per_200"] == pytest.approx(published, abs=margin)
