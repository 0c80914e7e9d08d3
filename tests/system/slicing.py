"""Small runs on time slices."""

import numpy as np

from runs import SGD
from streams import noise

LABELS = {"events/label": np.random.default_rng(1).integers(0, 3, 600)}
STREAM = noise(nodes=70) | LABELS
# Ties that are several batches long, and one that swallows a slice.
TIED = STREAM | {"events/time": np.repeat(np.arange(72), [3] * 20 + [170] + [5] * 30 + [60] + [8] * 20)}
SLICED = SGD | {"lr": 0.02, "time_slices": 4, "batch_size": 60, "epochs": 3}
ROUNDING = 1e-4  # over three epochs
