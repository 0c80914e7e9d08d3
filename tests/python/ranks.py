"""What test_training.py starts under mpirun: two ranks answer as one does."""

import sys
from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI

import tgpipe
from sample import COLUMNS, QUICK, ROUNDING, purchases

comm, folder, frame = MPI.COMM_WORLD, Path(sys.argv[1]), purchases()
old, new = (None, None) if comm.rank else (frame[:500], frame[500:])
with pytest.raises(tgpipe.Error, match="give `output`"):
    tgpipe.Dataset(old, **COLUMNS, comm=comm)
with pytest.raises(tgpipe.Error, match="no column 'x'"):
    tgpipe.Dataset(old, src="x", output=folder / "data.h5", comm=comm)
data = tgpipe.Dataset(old, **COLUMNS, label="fraud", output=folder / "data.h5", comm=comm)

for task in ("link", "event"):
    run = tgpipe.train(data, output=folder / task, task=task, comm=comm, **QUICK)
    with run.predictor(comm=comm) as live:
        with pytest.raises(tgpipe.Error, match="position 0 is missing"):
            live.score([None], ["item 1"])
        live.add(new)
        scores = live.score(new)
        live.save(folder / f"saved {task}")
        assert len(live.top([1, 2], k=3) if task == "link" else live.embed(range(6))) == (
            0 if comm.rank else 6
        )
    if not comm.rank:
        alone = run.predictor()
        alone.add(new)
        for one in (alone, tgpipe.Predictor(folder / f"saved {task}")):
            np.testing.assert_allclose(scores, one.score(new), atol=ROUNDING)
print("done")
