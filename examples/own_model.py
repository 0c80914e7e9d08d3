#!/usr/bin/env python3
"""Trains a small PyTorch model of links on tgpipe's sampler: `examples/own_model.py EVENTS`."""

import sys

import numpy as np
import torch
from torch import Tensor, nn

import tgpipe

DIM, EPOCHS = 32, 3


class Model(nn.Module):  # type: ignore[misc, unused-ignore]
    """A node is its own vector and the mean of its neighbours', each changed by its age."""

    def __init__(self, nodes: int) -> None:
        super().__init__()
        self.vectors = nn.Embedding(nodes, DIM)
        self.neighbour = nn.Sequential(nn.Linear(DIM + 1, DIM), nn.ReLU())
        self.link = nn.Sequential(nn.Linear(4 * DIM, DIM), nn.ReLU(), nn.Linear(DIM, 1))

    def forward(self, batch: tgpipe.Batch) -> Tensor:
        """The logits of the true links, and then those of the negatives."""
        hop = batch.hops[0]
        used = torch.from_numpy(hop.mask)[..., None]
        ages = torch.from_numpy(np.log1p(hop.ages) / 10).float()[..., None]
        others = self.vectors(torch.from_numpy(hop.nodes).clamp(min=0))
        mean = (self.neighbour(torch.cat([others, ages], -1)) * used).mean(-2)
        roots = torch.cat([self.vectors(torch.from_numpy(batch.roots)), mean], -1)
        return self.link(torch.cat([roots[:1].expand_as(roots[1:]), roots[1:]], -1))[..., 0]


def main() -> None:
    data = tgpipe.Dataset(sys.argv[1])
    training, validation = (data.batches(batch_size=200, fanout=10, part=part) for part in ("train", "val"))
    torch.manual_seed(0)
    model = Model(training.node_count)
    optimizer = torch.optim.Adam(model.parameters(), 0.003)
    for epoch in range(1, EPOCHS + 1):
        for batch in training:
            optimizer.zero_grad()
            (-model(batch).log_softmax(0)[0].mean()).backward()
            optimizer.step()
        with torch.no_grad():
            true, false = torch.cat([model(batch) for batch in validation], 1)
        print(f"epoch {epoch}: the true link wins {(true > false).float().mean():.1%} of validation's pairs")


if __name__ == "__main__":
    main()
