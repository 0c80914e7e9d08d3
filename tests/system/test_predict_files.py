"""The files that `predict` and `embed` read and write, in the user's own ids and times."""

import csv
import gzip
import io

import numpy as np
import pytest

from harness import refusal, tgpipe
from runs import arrays, train
from using import RUNNING, column, table, use

BUYERS = ["5", "Ann Lee", "=1+1", 'say "a,b"', "Zoë", "Route 66", "Product Red"]
GOODS = ["5", "#tag", "@home", "-7", "-x", "a;b"]


def as_csv(rows, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(rows)
    return text.getvalue()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    place, rng = tmp_path_factory.mktemp("shop"), np.random.default_rng(0)
    rows = [
        (f"2024-03-{1 + i // 4:02} {i % 4:02}:30", rng.choice(BUYERS), rng.choice(GOODS)) for i in range(100)
    ]
    (place / "a.csv").write_text(as_csv([("when", "buyer", "good"), *rows]))
    tgpipe(
        "import",
        place / "a.csv",
        "-o",
        place / "a.h5",
        "--columns",
        "src=buyer,dst=good,time=when",
        "--bipartite",
    )
    return train(place, place / "a.h5", epochs=1, batch_size=10)


def answers(run, text, *words):
    process = use("predict", run, *(words or ["--pairs"]), "-", input=text)
    assert "warning" not in process.stderr
    return table(process.stdout)


def test_ids_stay_text_and_come_back(run, tmp_path):
    use("predict", run, "--top", 99, "-o", tmp_path / "top.csv")
    written = (tmp_path / "top.csv").read_text()
    top = table(written)
    assert {row["source"] for row in top} == {*BUYERS} - {"=1+1"} | {"'=1+1"}
    assert {row["destination"] for row in top} == {"5", "#tag", "'@home", "-7", "'-x", "a;b"}
    np.testing.assert_allclose(column(answers(run, written), "score"), column(top, "score"), atol=1e-6)


def test_an_id_that_looks_guarded_already(tmp_path):
    ids = ["=a", "'=a", "''=a", "'b"]
    (tmp_path / "a.csv").write_text(
        "src,dst,time\n" + "".join(f"{ids[i % 4]},{i % 7},{i}\n" for i in range(60))
    )
    run = train(tmp_path, tmp_path / "a.csv", epochs=1)
    written = use("predict", run, "--top", 1).stdout
    top = table(written)
    assert [row["source"] for row in top] == ["'" + name for name in ids[:3]] + ["'b"]
    np.testing.assert_allclose(column(answers(run, written), "score"), column(top, "score"), atol=1e-6)


def test_user_5_and_item_5_are_two_nodes(run, tmp_path):
    use("embed", run, "--nodes", "-", "-o", tmp_path / "z.h5", input="5\nZoë\n")
    saved = arrays(tmp_path / "z.h5", "/")
    assert [name.decode() for name in saved["id"]] == ["5", "5", "Zoë"]
    assert list(saved["side"]) == [0, 1, 0]
    assert not np.allclose(*saved["vector"][:2])
    items = table(use("embed", run, "--side", "destination", "-o", "-").stdout)
    assert [row["side"] for row in items] == ["destination"] * 6
    assert next(float(row["z0"]) for row in items if row["id"] == "5") == pytest.approx(saved["vector"][1, 0])
    assert "2 unknown ids" in use("predict", run, "--pairs", "-", input="@home,Zoë\n").stderr


PAIRS = [("Zoë", "5", "2024-03-20 01:30"), ("5", "#tag", "2024-03-22 12:00")]


@pytest.mark.parametrize(
    "text",
    [
        as_csv([("src", "dst", "time"), *PAIRS], delimiter=";"),
        as_csv([("when", "price", "good", "buyer"), *((t, 1, d, s) for s, d, t in PAIRS)], delimiter="\t"),
        as_csv([("a", "b", "c"), *PAIRS], quoting=csv.QUOTE_ALL),
        as_csv([("buyer", "good", "when"), *((i + 1, *pair) for i, pair in enumerate(PAIRS))]),
        "\ufeffWhat next?\n\n,user_id,item_id,timestamp\n"
        + as_csv((i, *pair) for i, pair in enumerate(PAIRS)),
        "# a comment\n" + "".join(" ".join(pair) + "\n" for pair in PAIRS),
        "Zoë,5,2024-03-20T02:30:00+01:00\n5,#tag,1711108800",
        "Zoë|5|20/03/2024 01:30\n5|#tag|22/03/2024 12:00\n",
        "Zoë;5;1710898199,5\n5;#tag;1711108800\n",
    ],
)
def test_forms_of_pairs(run, text):
    wanted = answers(run, as_csv(PAIRS))
    assert [tuple(row.values())[:3] for row in wanted] == PAIRS
    assert list(column(answers(run, text), "score")) == list(column(wanted, "score"))


def test_forms_of_ids(run, tmp_path):
    for text, ids in (
        ("Route 66\n", ["Route 66"]),
        ("buyer\nAnn Lee\n5\n", ["Ann Lee", "5"]),
        ("Ann Lee,2024-03-20\n", ["Ann Lee"]),
        ("source,the shop\n\nsource\n5.0\n", ["5"]),
        ("Product Red\n", ["Product Red"]),
    ):
        assert [row["source"] for row in answers(run, text, "--top", 1, "--sources")] == ids
    (tmp_path / "tags.gz").write_bytes(gzip.compress("#tag\na;b\n".encode("utf-16")))
    top = answers(run, "5\n", "--top", 9, "--candidates", tmp_path / "tags.gz", "--sources")
    assert {row["destination"] for row in top} == {"#tag", "a;b"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("5,5\n5\n", "line 2: '5' has no id in column 2"),
        ("5,5,2024-03-20\n5,5,later\n", "line 2: 'later' is not a date"),
        ("5,5,03/04/2024\n", "may have the day or the month first"),
        ("destination,time\n5,2024-03-20\n", "line 1: the header needs both"),
        ("src,dst,time\n" + "5,,2024-03-20 01:30\n" * 9, "line 2: '5,,2024-03-20 01:30' has no id"),
        ("5,5,1e30\n", "too large"),
    ],
)
def test_bad_rows_are_named(run, tmp_path, text, cause):
    assert cause in refusal(
        "predict", run.folder, *RUNNING, "--pairs", "-", "-o", tmp_path / "a.csv", input=text
    )
    assert not list(tmp_path.iterdir())


def test_a_file_without_rows(run):
    process = use("predict", run, "--pairs", "-", input="src,dst\n")
    assert process.stdout == "source,destination,time,score\n"
    assert "has no rows" in process.stderr
