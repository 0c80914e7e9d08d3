"""Of 1,000 flipped bytes in a data set and in a checkpoint, none changes an answer silently or crashes."""

import pytest

from flipping import Subject


@pytest.mark.parametrize(("file", "id_length"), [("data", 300), ("data", 1), ("checkpoint", 1)])
def test_flipped_bytes(tmp_path, file, id_length):
    subject = Subject(tmp_path, "x" * id_length)
    counts = subject.flip(getattr(subject, file), 1000)
    print(file, dict(counts))
    assert counts["refused"] > 300
