"""TGN from PyTorch Geometric's parts: TGNMemory, LastNeighborLoader and TransformerConv."""

import argparse
from collections.abc import Iterator
from typing import Any

import torch
from torch_geometric.data import TemporalData
from torch_geometric.loader import TemporalDataLoader
from torch_geometric.nn import TGNMemory, TransformerConv
from torch_geometric.nn.models.tgn import IdentityMessage, LastAggregator, LastNeighborLoader

from training import DROPOUT, Events, Trainer, run


def build(events: Events, options: argparse.Namespace) -> Trainer:
    dim, heads, edge_dim, device = options.dim, options.heads, events.features.shape[1], options.device
    stream = TemporalData(events.source, events.destination, events.time, events.features).to(device)
    batches = TemporalDataLoader(stream, options.batch_size, neg_sampling_ratio=1)
    latest = LastNeighborLoader(events.nodes, options.fanout, device)

    message = IdentityMessage(edge_dim, dim, dim)
    memory = TGNMemory(events.nodes, edge_dim, dim, dim, message, LastAggregator())
    attention = TransformerConv(dim, dim // heads, heads, dropout=DROPOUT, edge_dim=dim + edge_dim)
    of_source, of_candidate, out = (torch.nn.Linear(dim, width) for width in (dim, dim, 1))
    layers = torch.nn.ModuleList([memory, attention, of_source, of_candidate, out]).to(device)

    def logits(batch: Any) -> tuple[Any, Any]:
        nodes, edges, edge_events = latest(batch.n_id)  # the nodes ascend
        state, updated = memory(nodes)
        age = memory.time_enc((updated[edges[0]] - stream.t[edge_events]).float())
        embedded = attention(state, edges, torch.cat([age, stream.msg[edge_events]], 1))
        source, true, false = (
            embedded[torch.searchsorted(nodes, ends)] for ends in (batch.src, batch.dst, batch.neg_dst)
        )
        asking = of_source(source)
        return out((asking + of_candidate(true)).relu()), out((asking + of_candidate(false)).relu())

    def steps() -> Iterator[tuple[Any, Any]]:
        memory.reset_state()
        latest.reset_state()
        for batch in batches:
            scored = logits(batch)
            with torch.no_grad():
                memory.update_state(batch.src, batch.dst, batch.t, batch.msg)
            latest.insert(batch.src, batch.dst)
            yield scored

    return Trainer(layers, steps)


if __name__ == "__main__":
    run("torch-geometric", build)
