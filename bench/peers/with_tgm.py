"""TGN from tgm-lib's parts: its loader and hooks, TGNMemory, GraphAttentionEmbedding and LinkPredictor."""

import argparse
from collections.abc import Iterator
from typing import Any

import torch
from tgm import DGraph
from tgm.constants import PADDED_NODE_ID
from tgm.data import DGData, DGDataLoader
from tgm.hooks import DeduplicationHook, HookManager, NegativeEdgeSamplerHook, RecencyNeighborHook
from tgm.nn import LinkPredictor, TGNMemory
from tgm.nn.encoder.tgn import GraphAttentionEmbedding, IdentityMessage, LastAggregator

from training import Events, Trainer, run


def hooks_for(events: Events, fanout: int) -> Any:
    roots, times = ["edge_src", "edge_dst", "neg"], ["edge_time", "edge_time", "neg_time"]
    hooks = HookManager(["train"])
    for hook in (
        NegativeEdgeSamplerHook(int(events.destination.min()), int(events.destination.max()) + 1),
        RecencyNeighborHook(events.nodes, [fanout], roots, times),
    ):
        hooks.register("train", hook)
    hooks.set_active_hooks("train")
    return hooks


def build(events: Events, options: argparse.Namespace) -> Trainer:
    dim, edge_dim = options.dim, events.features.shape[1]
    ends = torch.stack([events.source, events.destination], 1).int()
    graph = DGraph(DGData.from_raw(events.time, ends, events.features), device=options.device)
    hooks, deduplicate = hooks_for(events, options.fanout), DeduplicationHook()
    batches = DGDataLoader(graph, options.batch_size, hook_manager=hooks)

    message = IdentityMessage(edge_dim, dim, dim)
    memory = TGNMemory(events.nodes, edge_dim, dim, dim, message, LastAggregator())
    attention = GraphAttentionEmbedding(dim, dim, edge_dim, memory.time_enc)
    if attention.conv.heads != options.heads:
        raise SystemExit(f"tgm-lib's attention has {attention.conv.heads} heads")
    scorer = LinkPredictor(dim, hidden_dim=dim)
    layers = torch.nn.ModuleList([memory, attention, scorer]).to(options.device)

    def logits(batch: Any) -> tuple[Any, Any]:
        row_of, neighbours = batch.global_to_local, batch.nbr_nids[0]
        root, place = (neighbours != PADDED_NODE_ID).nonzero(as_tuple=True)
        edges = row_of(torch.stack([neighbours[root, place], batch.seed_nids[0][root]])).long()
        times, features = batch.nbr_edge_time[0][root, place], batch.nbr_edge_x[0][root, place]
        embedded = attention(*memory(batch.unique_nids), edges, times, features)
        source, true, false = embedded[row_of(batch.seed_nids[0])].chunk(3)
        return scorer(source, true), scorer(source, false)

    def steps() -> Iterator[tuple[Any, Any]]:
        memory.reset_state()
        hooks.reset_state()
        for batch in batches:
            scored = logits(deduplicate(graph, batch))
            with torch.no_grad():
                memory.update_state(batch.edge_src, batch.edge_dst, batch.edge_time, batch.edge_x)
            yield scored

    return Trainer(layers, steps)


if __name__ == "__main__":
    run("tgm-lib", build)
