import pytest

from perflake import PerflakeError
from perflake.transforms.ids import make_id
from perflake.transforms.labels import first_match, layout
from perflake.transforms.lines import split_lines
from perflake.transforms.text import clean
from perflake.transforms.units import to_si


@pytest.mark.parametrize(
    ("pattern", "path", "labels"),
    [
        ("{variant}_perf_{threads}.txt", "/r/open_mp_perf_16.txt", {"variant": "open_mp", "threads": "16"}),
        ("*{threads}.log", "/r/run128.log", {"threads": "128"}),
        ("*_{size}.log", "/r/a_b_c.log", {"problem.size": "c"}),
        ("{variant}/{options.tile}/*", "/r/omp/8/x.y", {"variant": "omp", "options.tile": "8"}),
        ("{variant}/{variant}_{n}.log", "/r/a_b/a_b_c.log", {"variant": "a_b", "problem.n": "c"}),
        ("mpi+omp ({ranks}).log", "/r/mpi+omp (4).log", {"ranks": "4"}),
        ("{threads}.log", "/r/t4.log", None),
        ("omp/{threads}.log", "/r/xomp/4.log", None),
        ("{variant}.log", "/r/a.log.old", None),
    ],
)
def test_a_layout_matches_the_end_of_a_path(pattern, path, labels):
    match = first_match([pattern], path)
    assert (match and match.labels) == labels


def test_the_first_layout_that_matches_wins():
    assert first_match(["{threads}.log", "{variant}.log", "{x}.log"], "/a.log").labels == {"variant": "a"}


def test_a_command_layout_matches_whole_words():
    assert first_match(["-n {n} *"], "./a  -n  40 -v x", command=True).labels == {"problem.n": "40"}


@pytest.mark.parametrize("pattern", ["{}.log", "{a.log", "a.log", "{time}.log", "{problem}.log"])
def test_a_bad_layout_is_refused(pattern):
    with pytest.raises(PerflakeError, match="layout"):
        layout(pattern)


def test_ids_never_change():
    assert make_id("campaign", "a/b.log") == -5248718369040639225


@pytest.mark.parametrize(
    ("unit", "si"),
    [
        ("ms", (1e-3, "s")),
        ("GiB/s", (2**30, "byte/s")),
        ("Mop/s", (1e6, "op/s")),
        ("us/zone", (1e-6, "s/zone")),
        ("Mb", None),
    ],
)
def test_units(unit, si):
    assert to_si(unit) == si


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"]
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_text_is_the_same_however_it_is_saved(encoding, end):
    assert clean(f"took \x1b[1m5\x1b[0m µs{end}done{end}".encode(encoding)) == "took 5 µs\ndone\n".encode()


def test_rank_tags_are_removed_but_a_numbered_list_is_not_one():
    texts = [
        b" 0: a\n10: b\n",
        b"steps\nof it\n0: a\n1: b\n",
        b"[1,0]<stderr>:a[1,1]<stderr>:c\n[1,0]<stderr>:b\n",
    ]
    assert split_lines([0, 1, 2], texts)["file", "rank", "text"].rows() == [
        *[(0, 0, "a"), (0, 10, "b")],
        *[(1, None, "steps"), (1, None, "of it"), (1, None, "0: a"), (1, None, "1: b")],
        *[(2, 1, "c"), (2, 0, "ab")],
    ]
    assert split_lines([0], [b"[0] 1,[1] x\n[0] 2\n"])["rank", "text"].rows() == [(1, "x"), (0, "1,2")]


@pytest.mark.parametrize("tag", ["{}: ", "[{}] ", "[1,{}]<stdout>:"])
def test_digits_of_another_script_are_no_rank(tag):
    text = "".join(f"{tag.format(rank)}Time: 2 s\n" for rank in ("0", "0", "1", "٣0"))
    lines = split_lines([0], [text.encode()])
    assert lines["rank"].to_list() == [0, 0, 1, None]
