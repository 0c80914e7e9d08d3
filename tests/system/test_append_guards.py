"""What would spoil a data set is refused, or read as it was meant."""

import pytest

from importing import assert_same

HEADER = "src,dst,time,weight\n"


def rows(times):
    return "".join(f"{i % 3},{i % 5},{time},1\n" for i, time in enumerate(times))


@pytest.mark.parametrize(
    ("times", "jump", "cause", "plausible"),
    [
        ([1_600_000_000], 1_600_000_001_000, "milliseconds", 1_700_000_000),
        ([1_600_000_000_000], 1_600_000_001_000_000_000, "nanoseconds", 1_700_000_000_000),
        (range(0, 2000, 100), 2_000_000, "the same unit", 50_000),
        (range(0, 2000, 100), 1_700_000_000, "the same unit", 2000),
        (["2020-01-01"], "2204-01-02", "the same unit", "2024-01-02"),
    ],
)
def test_a_jump_in_time_is_refused(imported, times, jump, cause, plausible):
    imported(HEADER + rows(times))
    message = imported.append_refusal(HEADER + rows([plausible, jump]))
    assert "line 3" in message
    assert f"is it in {cause}?" in message
    imported.append(HEADER + rows([plausible]))
    assert len(imported.append(HEADER + rows([jump]), "--allow-jumps")["pairs"]) == len(times) + 2


@pytest.mark.parametrize(
    ("first", "later"), [("100000", "100000.0"), ("7.0", "7"), ("100000", "1e+05"), ("1e+05", "100000")]
)
def test_a_respelled_number_is_the_same_node(imported, first, later):
    imported(f"{HEADER}{first},b,1,1\n")
    assert imported.append(f"{HEADER}b,{later},2,1\n")["name"] == [first, "b"]
    nodes = imported.write("nodes.csv", f"id,x\n{later},5\nb,6\n")
    data = imported(f"{HEADER}{first},b,1,1\nb,{later},2,1\n", "--node-features", nodes)
    assert data["node_features"].tolist() == [[5], [6]]


def test_other_ids_stay_apart(imported):
    ids = ["7", "007", "7.5", "07.0", "70"]
    assert len(imported(HEADER + "".join(f"{name},b,1,1\n" for name in ids))["name"]) == 6


def test_dropped_zeros_are_named(imported):
    imported(HEADER + "00123,b,1,1\n")
    assert "has the id '00123'" in imported.append(HEADER + "123,b,2,1\n")["notes"]


@pytest.mark.parametrize("flags", [[], ["--normalize"]])
def test_a_cumulative_export_adds_only_what_is_new(imported, flags):
    old = "a,b,1,1\nb,c,2,2\n" + "a,b,3,5\n" * 1500 + "c,a,3,7\n"
    new = "a,b,3,5\nc,a,3,8\nd,a,3,7\na,b,4,5\n"
    imported(HEADER + old, *flags)
    wanted = imported.append(HEADER + new)
    imported(HEADER + old, *flags)
    assert len(imported.append(HEADER + old[8:], "--late", "drop")["pairs"]) == 1503
    assert_same(imported.append(HEADER + old + new, "--late", "drop"), wanted)
