"""Flips bytes of a data set or a checkpoint, one at a time. Every outcome must be right or a refusal."""

import random
import shutil
import subprocess
from collections import Counter

from harness import command_line, tgpipe
from runs import train
from using import RUNNING

LONG_ID = "x" * 300  # so that the ids are stored with a variable length


def events(first, count, long_id):
    draw = random.Random(first)
    rows = [
        f"u{draw.randrange(40)},i{draw.randrange(30)},{time},{draw.random():.3f},{draw.choice('abc')}\n"
        for time in range(first, first + count)
    ]
    return "src,dst,time,price,kind\n" + "".join(rows) + f"{long_id},i1,{first + count},0.5,a\n"


class Subject:
    """An imported data set with one append, a run on it, and queries that use ids and the import's record."""

    def __init__(self, place, long_id=LONG_ID):
        self.data, self.pairs = place / "data.h5", place / "pairs.csv"
        columns = "--columns", "src,dst,time,feature,category"
        tgpipe("import", "-", "-o", self.data, *columns, "--normalize", input=events(0, 200, long_id))
        tgpipe("append", self.data, "-", input=events(300, 40, long_id))
        self.checkpoint = shutil.copy(train(place, self.data, epochs=1).folder / "best.h5", place / "a.h5")
        self.pairs.write_text("".join(f"u{n},i{n % 30}\n" for n in range(40)) + f"{long_id},i2\n")

    def outcomes(self, path):
        for words in (
            ("predict", self.checkpoint, "--pairs", self.pairs, *RUNNING),
            ("inspect", path, "--json"),
        ):
            yield subprocess.run(
                command_line(*words), stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=False
            )

    def flip(self, path, places, seed=0):
        """Returns how many flips were `refused`, and how many were `harmless`."""
        whole, draw, counts = path.read_bytes(), random.Random(seed), Counter()
        right = [(outcome.returncode, outcome.stdout) for outcome in self.outcomes(path)]
        assert [status for status, _ in right] == [0, 0]
        if isinstance(places, int):
            places = draw.sample(range(len(whole)), places)
        for place in places:
            changed = bytearray(whole)
            changed[place] ^= draw.choice([0xFF, 1 << draw.randrange(8)])
            path.write_bytes(changed)
            outcomes = list(self.outcomes(path))
            if outcomes[0].returncode:
                for outcome in outcomes:
                    assert outcome.returncode == 2, (place, outcome)
                    assert str(path).encode() in outcome.stderr, (place, outcome)
            else:
                assert [(outcome.returncode, outcome.stdout) for outcome in outcomes] == right, place
            counts["refused" if outcomes[0].returncode else "harmless"] += 1
        path.write_bytes(whole)
        return counts
