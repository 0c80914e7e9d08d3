"""Writes the .pt files of this folder with PyTorch, so that the tests need none.

Each tensor holds the numbers of `matrix` in its own type and layout, unless its name begins with `bad`.
"""

from pathlib import Path

import torch

matrix = torch.arange(12.0).reshape(4, 3)
padded = torch.zeros(9, 8)
padded[1::2, 2::2] = matrix


class Trap:
    """Unpickling it makes a folder."""

    def __reduce__(self):
        import os

        return os.mkdir, ("sprung",)


TYPES = ["float32", "float64", "float16", "bfloat16", "int64", "int32", "int16", "int8", "uint8"]
OBJECTS = {name: matrix.to(getattr(torch, name)) for name in TYPES} | {
    "transposed": matrix.t().contiguous().t(),
    "view": padded[1::2, 2::2],
    "parameter": torch.nn.Parameter(matrix),
    "bool": matrix % 2 == 1,
    "vector": -matrix[:, 1].clone(),
    "bad_dict": {"x": matrix},
    "bad_pair": (matrix, matrix),
    "bad_cube": matrix.reshape(2, 2, 3),
    "bad_sparse": matrix.to_sparse(),
    "bad_trap": Trap(),
}

folder = Path(__file__).parent
for name, value in OBJECTS.items():
    torch.save(value, folder / f"{name}.pt")
torch.save(OBJECTS["parameter"], folder / "protocol4.pt", pickle_protocol=4)
torch.save(OBJECTS["view"], folder / "legacy.pt", _use_new_zipfile_serialization=False)
