"""Data sets for tests: dictionaries in which a name with a slash is an array, and any other an attribute."""

import h5py
import numpy as np


def write(path, contents, user_block=0, **storage):
    """Leaves out what is None."""
    with h5py.File(path, "w", userblock_size=user_block) as file:
        for name, values in contents.items():
            if values is None:
                continue
            if "/" in name:
                file.create_dataset(name, data=values, **storage)
            else:
                file.attrs[name] = values
    return path


def noise(events=600, nodes=40, edge_dim=3, node_dim=2, seed=0):
    """Hubs, ties and self-loops, but nothing to learn: a negative is drawn just as a destination is."""
    rng = np.random.default_rng(seed)
    source, destination, negative = (nodes * rng.random((3, events)) ** 2).astype(np.int64)
    return {
        "events/src": source,
        "events/dst": destination,
        "events/negative": negative,
        "events/time": np.sort(rng.integers(0, events, events)),
        "events/features": rng.standard_normal((events, edge_dim), np.float32) if edge_dim else None,
        "nodes/features": rng.standard_normal((nodes, node_dim), np.float32) if node_dim else None,
        "num_nodes": nodes,
    }


def altered(stream, name, place, value):
    array = stream[name].astype(np.result_type(stream[name], value))
    array[place] = value
    return stream | {name: array}


RIDDLE_BATCH = 20


def riddles(clue, rounds=60):
    """A stream whose questions can be answered from one kind of clue alone, and which events are questions.

    A round takes four steps. The first three introduce new nodes, each in one event with a new partner: the
    wrong answers, the sources, and the right answers. The fourth asks. A source has the sign of its right
    answer, and `clue` says where signs are shown. With "time" none are, and wrong answers are older.
    """
    rng = np.random.default_rng(5)
    shape = (rounds, 3, RIDDLE_BATCH)
    nodes = np.arange(np.prod(shape)).reshape(shape)
    partners = nodes + nodes.size
    signs = rng.choice([-1.0, 1.0], (rounds, 1, RIDDLE_BATCH)) * np.array([[-1], [1], [1]])

    def column(introductions, questions):
        return np.concatenate([introductions, questions], axis=1).ravel()

    node_features = np.zeros(2 * nodes.size)
    node_features[partners if clue == "partner" else nodes] = signs
    within_round = np.array([[0 if clue == "time" else 999], [999], [999], [1000]])
    time = 2000.0 * np.arange(rounds)[:, None, None] + within_round + np.zeros(RIDDLE_BATCH)
    stream = {
        "events/src": column(nodes, nodes[:, 1:2]),
        "events/dst": column(partners, nodes[:, 2:3]),
        "events/negative": column(partners, nodes[:, 0:1]),
        "events/time": time.ravel(),
        "events/features": column(signs, 0 * signs[:, :1])[:, None] if clue == "event" else None,
        "nodes/features": node_features[:, None] if clue in ("node", "partner") else None,
        "train_end": 4 * RIDDLE_BATCH * (rounds * 2 // 3),
        "val_end": 4 * RIDDLE_BATCH * (rounds * 2 // 3),
    }
    return stream, column(np.zeros(shape, bool), np.ones((rounds, 1, RIDDLE_BATCH), bool))
