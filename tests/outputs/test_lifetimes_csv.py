import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from outputs.samples import AWKWARD_IDS, awkward, signer

from allocator.errors import InputError
from allocator.formats.lifetimes import parse_csv, read_csv
from allocator.plan import allocate
from allocator.problem import Buffer, Gap, Memory, Problem

CLEAN = "id,lower,upper,size\nkey,0,4,1024\ntag,2,9,32\n"
BUFFERS = (Buffer("key", 0, 4, 1024), Buffer("tag", 2, 9, 32))


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        b"sep=;\n" + CLEAN.replace(",", ";").encode(),
        b"Sizes, by id,,\n,,,\n\n" + CLEAN.replace("\nt", "\n,,,\n\n# hashing\nt").encode(),
        b' Size (bytes) ,Notes,BUFFER ID,Begin,END\n0x400,"a, b\nc",key,0,3\n32 B,,tag,2,8',
        b';buffer;start;upper;size;\n;"key";0;4;1 024;\n;tag;2.0;9;32,00;\n',
        b"name,lower,upper,size,hint,gaps,offset\nkey,0,4,1KiB,7,,\ntag,2,9,32\n",
        b'id,lower,upper,size\nkey,0,4,"1,024"\nid,lower,upper,size\ntag,2,9,32\n',
    ],
)
def test_a_spreadsheets_file_reads_as_a_clean_one(tmp_path, data):
    (tmp_path / "map.csv").write_bytes(data)
    assert read_csv(tmp_path / "map.csv", note=print) == Problem(BUFFERS, "map")


@pytest.mark.parametrize(("column", "more"), [("upper", 0), ("end", 1)])
def test_end_is_inclusive_and_then_so_are_gaps(column, more):
    (buffer,) = parse_csv(f"id,lower,{column},size,gaps\na,0,9,64,1-2 4-6@8:16\n").buffers
    assert buffer.upper == 9 + more
    assert buffer.gaps == (Gap(1, 2 + more), Gap(4, 6 + more, (8, 16)))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,0,1,-8", "size is negative"),
        ("a,0,1,9", "repeated from line 3"),
        ("b,5,1,8", "reversed"),
        ("b,0,1", "size is missing"),
        ("b,0,1,big", "not a whole number"),
        ("b,0.5,1,8", "not a whole number"),
        ("b,0,1,1.000", "two ways"),
        ("b,0,1,1.04858E+06", "not a whole number"),
        ("b,0,1,0xffffffffffffffff", "size must be"),
        ("b,0,1,8,0", "alignment"),
        ("b,0,9,8,1,2-Mar", "gap"),
        ("b,0,9,8,1,8-12", "gap"),
        ("b,0,1,8,8,,4", "alignment"),
        ("b,0,1,8,1,,0,7", "more than the header"),
        ('"b,0,1,8\nc,0,1,8', "missing"),
    ],
)
def test_a_bad_row_is_named_by_its_line(row, cause):
    with pytest.raises(InputError, match=f"^line 5: .*{cause}"):
        parse_csv(f"Title\nid,lower,upper,size,alignment,gaps,offset\na,0,1,8\n\n{row}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("a,0,1,8\n", "no header"),
        ("id,lower,upper,size\n", "no rows"),
        (CLEAN + "Total,2,13,1056\n", "line 4: this row adds up"),
        ("id,lower,size\n", "add upper or end"),
        ("id,lower,upper,end,size\n", "keep one"),
        ("id,lower,upper,size,alignmnet\n", "name it 'alignment'"),
        ("id,lower,upper,size (words)\n", "name it 'size'"),
    ],
)
def test_a_bad_table(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_csv(text)


def round_trip(problem):
    plan = allocate(problem, method="first-fit")
    again = allocate(parse_csv(plan.to_csv()), method="first-fit")
    assert (again.arena_bytes, again.offsets) == (plan.arena_bytes, plan.offsets)
    assert again.to_csv() == plan.to_csv()
    return plan.to_csv()


def assert_safe(text):
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(text), delimiter=separator):
            assert not any(re.match(r"\s*[=+\-@]", cell) for cell in row)


def test_awkward_ids_are_safe_and_read_back():
    text = round_trip(awkward())
    assert_safe(text)
    assert tuple(buffer.id for buffer in parse_csv(text).buffers) == AWKWARD_IDS


@given(st.lists(st.text() | st.text("'=\\x3b;,\" #|", max_size=5), min_size=1, unique=True))
def test_any_ids_are_safe_and_read_back(ids):
    assert_safe(round_trip(Problem(tuple(Buffer(id, 0, 1, 4) for id in ids))))


def test_a_users_own_apostrophes_stay():
    problem = parse_csv("id,lower,upper,size\n=x,0,1,8\n'=x,0,1,8\n")
    assert [buffer.id for buffer in problem.buffers] == ["=x", "'=x"]


def test_gaps_and_negative_moments_read_back():
    gaps = (Gap(-3, -1), Gap(2, 4, (0, 8)))
    round_trip(Problem((Buffer("a", -5, 9, 64, gaps=gaps), Buffer("b", 2, 4, 16))))


def test_memories_read_back():
    buffers = (Buffer("a", 0, 2, 64, memories=("=fast|1",)), Buffer("b", 1, 3, 64))
    round_trip(Problem(buffers, memories=(Memory("=fast|1", 64), Memory("slow ram"))))


def test_a_plan_with_renames_needs_only_the_plainest_reader():
    """MiniMalloc's has no quoting, and takes neither blank lines nor CRLF."""
    header, *rows = (line.split(",") for line in round_trip(signer()).split("\n")[:-1])
    assert header == ["id", "lower", "upper", "size", "alignment", "secret", "offset"]
    assert all(len(row) == len(header) and all(map(str.isdigit, row[1:])) for row in rows)
