"""TGN with frozen weights, in plain NumPy and float64: its steps, their reads, its memory and its scores.

It assumes stored negatives, one hop of recent neighbours, and features of both kinds.
"""

import numpy as np

FANOUT, HEADS, SIMILAR_NODES = 10, 2, 10


def steps(stream, begin, end, size, shortened=0, keep_ties=False):
    """A range of events for each step."""
    time, found = stream["events/time"], []
    while begin < end:
        stop = min(end, begin + size - (0 if found else shortened))
        while keep_ties and stop < end and time[stop] == time[stop - 1]:
            stop += 1
        found.append(range(begin, stop))
        begin = stop
    return found


def endpoints(stream, event):
    return stream["events/src"][event], stream["events/dst"][event]


def roots(stream, event):
    return *endpoints(stream, event), stream["events/negative"][event]


def neighbours(stream, node, time):
    """The node's latest events before that time, and the other endpoint of each."""
    source, destination = stream["events/src"], stream["events/dst"]
    involved = (source == node) | (destination == node)
    events = np.flatnonzero(involved & (stream["events/time"] < time))[-FANOUT:]
    return events, source[events] + destination[events] - node


def nodes_written(stream, events):
    return {node for event in events for node in endpoints(stream, event)}


def nodes_read(stream, events):
    asked = [(node, stream["events/time"][event]) for event in events for node in roots(stream, event)]
    return {read for node, time in asked for read in (node, *neighbours(stream, node, time)[1])}


def stale_shares(stream, batches):
    """By staleness: of the nodes that each step reads, the share written by that many steps before it."""
    written, ages = {}, []
    for step, events in enumerate(batches):
        ages += [step - written.get(node, -np.inf) for node in nodes_read(stream, events)]
        written |= dict.fromkeys(nodes_written(stream, events), step)
    return np.array([np.mean(np.array(ages) <= staleness) for staleness in range(len(batches))])


def idle_limit(stream, end):
    source, destination, time = (stream[f"events/{name}"][:end] for name in ("src", "dst", "time"))
    gaps = [np.diff(time[(source == node) | (destination == node)]) for node in range(stream["num_nodes"])]
    return np.quantile(np.concatenate(gaps), 0.99)


def similar_nodes(stream, end):
    source, destination = endpoints(stream, slice(end))
    adjacent = np.zeros((stream["num_nodes"],) * 2, int)
    adjacent[source, destination] = adjacent[destination, source] = 1
    assert adjacent.sum(1).max() <= 64, "a hub would be capped"
    common = adjacent @ adjacent
    np.fill_diagonal(common, 0)
    return [[n for n in np.argsort(-row, kind="stable")[:SIMILAR_NODES] if row[n]] for row in common]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


class Tgn:
    def __init__(self, stream, weights, train_end, mitigate=None, scaling=None):
        """`scaling` is that group of a checkpoint. Without it, times and features are read as they are."""
        self.stream, self.mitigate, self.scaling = stream, mitigate, scaling
        for path, name in (("events/features", "edge_features"), ("nodes/features", "node_features")):
            if scaling:
                center, scale = scaling[name].astype(float)
                self.stream = self.stream | {path: np.arcsinh((stream[path] - center) / scale)}
        self.weights = {name: values.astype(float) for name, values in weights.items()}
        nodes, dim = stream["num_nodes"], len(weights["updater.time.weight"])
        self.state = np.zeros((nodes, dim))
        self.mail = np.zeros((nodes, 2 * dim + stream["events/features"].shape[1]))
        self.time = np.full(nodes, stream["events/time"][0])
        if mitigate is not None:
            self.idle_limit, self.similar = idle_limit(stream, train_end), similar_nodes(stream, train_end)

    def linear(self, name, *parts):
        return np.concatenate(parts, -1) @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def encode(self, name, gap):
        if self.scaling:
            gap = np.arcsinh(gap / self.scaling["time_unit"][0])
        return np.cos(np.multiply.outer(gap, self.weights[f"{name}.weight"]) + self.weights[f"{name}.bias"])

    def read(self, first_time):
        """Every node's state, as a step that begins at that time sees it."""
        seen = self.state.copy()
        for node in np.flatnonzero(first_time - self.time > self.idle_limit):
            if fresher := [peer for peer in self.similar[node] if self.time[peer] > self.time[node]]:
                seen[node] = self.mitigate * seen[node] + (1 - self.mitigate) * self.state[fresher].mean(0)
        return seen

    def update(self, seen, nodes, times):
        def gates(kind, x):
            weight, bias = (self.weights[f"updater.cell.{part}_{kind}"] for part in ("weight", "bias"))
            return np.split(x @ weight.T + bias, 3, -1)

        phi = self.encode("updater.time", times - self.time[nodes])
        given, held = gates("ih", np.concatenate([self.mail[nodes], phi], -1)), gates("hh", seen[nodes])
        reset, keep = sigmoid(given[0] + held[0]), sigmoid(given[1] + held[1])
        return keep * seen[nodes] + (1 - keep) * np.tanh(given[2] + reset * held[2])

    def rows(self, seen, nodes, times):
        return self.update(seen, nodes, times) + self.linear("features", self.stream["nodes/features"][nodes])

    def embed(self, seen, node, time):
        events, others = neighbours(self.stream, node, time)
        own, times = self.rows(seen, node, time), self.stream["events/time"][events]
        phi = self.encode("layers.0.time", time - times)
        x = self.rows(seen, others, times), self.stream["events/features"][events], phi
        by_head = (len(events), HEADS, len(own) // HEADS)
        keys, values = (self.linear(f"layers.0.{name}", *x).reshape(by_head) for name in ("key", "value"))
        query = self.linear("layers.0.query", own, self.encode("layers.0.time", 0)).reshape(HEADS, -1)
        score = np.sum(query * keys, -1, keepdims=True)
        weight = np.exp(np.maximum(score, 0.2 * score))
        mixed = np.sum(weight / weight.sum(0) * values, 0).ravel()
        out = np.maximum(self.linear("layers.0.out", mixed, own), 0)
        normal = (out - out.mean()) / np.sqrt(out.var() + 1e-5)
        return normal * self.weights["layers.0.norm.weight"] + self.weights["layers.0.norm.bias"]

    def score(self, seen, event):
        """The positive's logit, and the negative's."""
        time = self.stream["events/time"][event]
        source, *candidates = (self.embed(seen, node, time) for node in roots(self.stream, event))
        hidden = self.linear("predictor.source", source) + self.linear(
            "predictor.destination", np.array(candidates)
        )
        return self.linear("predictor.out", np.maximum(hidden, 0))[:, 0]

    def writes(self, seen, events):
        found = {}
        for event in events:
            ends, time = np.array(endpoints(self.stream, event)), self.stream["events/time"][event]
            states = self.update(seen, ends, time)
            for node, own, other in zip(ends, states, states[::-1], strict=True):
                found[node] = own, np.concatenate([own, other, self.stream["events/features"][event]]), time
        return found

    def land(self, writes):
        for node, row in writes.items():
            self.state[node], self.mail[node], self.time[node] = row

    def run(self, batches, staleness=0, scored=False):
        """Moves the memory on. Returns the logits if `scored`, as scores.h5 has them."""
        pending, logits = [], []
        for events in batches:
            seen = self.state if self.mitigate is None else self.read(self.stream["events/time"][events[0]])
            logits += [self.score(seen, event) for event in events if scored]
            pending.append(self.writes(seen, events))
            if len(pending) > staleness:
                self.land(pending.pop(0))
        for writes in pending:
            self.land(writes)
        logits = np.reshape(logits, (-1, 2))
        return {"positive": logits[:, 0], "negative": logits[:, 1:]}

    def memory(self):
        return {"state": self.state.copy(), "mail": self.mail.copy(), "time": self.time.copy()}
