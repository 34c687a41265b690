"""Memory maps as people keep them. In the tables below, a slash ends a line."""

import json
import re
import shlex
import tomllib
from itertools import combinations, permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from placement.problems import cells
from support import shared

from allocator import InputError, Memory, Plan, allocate
from allocator.formats.lifetimes import parse_csv

PLAIN = "id,lower,upper,size"
SRAM = "--memory sram=1KiB@0x20000000"


@pytest.fixture
def run(cli, tmp_path):
    def run(text, options=""):
        (tmp_path / "map.csv").write_text(text.replace(" / ", "\n"))
        return cli("allocate", tmp_path / "map.csv", "--json", *options.split())

    return run


@pytest.mark.parametrize(
    ("text", "options", "arena"),
    [
        (f'{PLAIN} / a,0,4,10 / # 5" disc / b,0,4,20 / // "c / c,0,4,30', "", 60),
        (f"{PLAIN} / a,0,4,10 # rx, tx / #b,0,4,20 /  # c,0,4,30 / d,0,4,40", "", 50),
        (f'{PLAIN},note / a,0,4,10,5" disc / "#b",0,4,20,"two / lines"', "", 30),
        ("name,start,end,size,units / a,0,3,1.5,kB / b,0,3,8,bytes / c,0,3,1KiB,", "", 2568),
        ("name;start;end;Size [KiB] / a;0;3;0,5 / b;0;3;2", "", 2560),
        ("name,start,end,size,unit / a,0,3,4,radio", "", 4),
        ("name,start,end,size (hex) / a,0,3,00000100 / b,0,3,1f", "", 287),
        ("name,size,live / a,1,boot-run / b,2,init", "--phases boot,init,run", 3),
        ("Tensor,First use,lastUse,Bytes / a,0,3,10 / b,3,6,10", "", 20),
        ("name,start,end (exclusive),size / a,0,3,10 / b,3,6,10", "", 10),
        (f"{PLAIN},Min. alignment (bytes) / a,0,3,3,16 / b,0,3,3,16", "", 19),
        (f"{PLAIN},offset / a,0,2,8,0xFFFFFFFF / b,0,2,8,−1 / c,0,2,8,n/a / d,0,2,8,0", "", 32),
        (f"{PLAIN},offset / a,000,010,100,000 / b,005,020,100,100", "", 200),
        (f"{PLAIN},first line,last line,length / a,0,2,8,5,9,1 / b,2,4,8,5,9,1", "", 8),
        (f"{PLAIN},base / ; a,0,4,1,heap / -- b,0,4,2,heap / c,0,4,4,heap", "", 4),
        # Several live ranges.
        (f"{PLAIN} / a,0,1,10 / b,1,2,10 / a,2,3, / b,1,2,10", "", 10),
        (f"{PLAIN} / a,0,1,10 / b,2,4,10 / a,2,3,10", "", 20),
        ("id,start,end,start2,end2,size / a,0,0,3,3,10 / b,1,2,,,10 / c,3,3,,,5", "", 15),
        ("id,start,end,size / a,0;3,0;3,10 / b,1,2,10 / c,3,3,5", "", 15),
        ('id,live,size / a,"0, 3-4",10 / b,1..2,10 / c,"[4,5)",5 / d,"[2,3)",1', "", 15),
        (f"{PLAIN},gaps / a,0,3,9,1-3@0:2 1-2@5:7 / b,1,3,3, / c,1,3,2,", "", 9),
        # Phases.
        ("id,from,to,size / a,Boot,run,10 / b,RUN,halt,20 / c,halt,halt,5", "", 30),
        ("id,start,end,size / a,x,z,10 / b,y,y,20", "--phases x,z,y", 20),
        ("id,start,end,size / a,x,z,10 / b,y,y,20", "--phases x,y,z", 30),
        ("# phases: x, y, z / id,start,end,size / a,x,z,10 / b,y,y,20", "", 30),
        ("id,phases,size / a,keygen sign,10 / b,sign|verify,20 / c,keygen,9 / d,all,1", "", 31),
        ("id,phase,size / a,key setup,10 / b,bulk data,20", "", 20),
        ("id,phase,size / a,x-z,10 / b,y,20", "--phases x,y,z", 30),
        # Aliases.
        (f"{PLAIN},alias of / v,1,2,,x / x,0,3,64,- / y,2,5,80,v / z,4,5,8,", "", 88),
        (f"{PLAIN},alias / x,0,3,64, / tail,1,5,16,x+48 / z,3,5,48,", "", 64),
        (f"{PLAIN},alias / a,0,3,64,pool / b,0,3,32,pool", "", 64),
        (f"{PLAIN},alias,offset / x,0,3,64,,0 / part,1,2,8,x,16", "", 64),
        # Addresses.
        (f"{PLAIN},Start address / a,0,2,16,0x2000_0010 / b,0,2,16,", SRAM, 32),
        (f"{PLAIN},offset / a,0,2,16,0x10", SRAM, 32),
        (f"{PLAIN},addr / a,0,2,16,0x20000000 / b,0,2,8,8", f"{SRAM} --memory itcm=64@0", 32),
        (f"{PLAIN},base,offset / a,0,2,16,0x8000,0 / b,0,2,16,0x8010,0", "", 32),
    ],
)
def test_the_arena(run, text, options, arena):
    result = run(text, options)
    assert result.status == 0, result.err
    assert json.loads(result.out)["arena_bytes"] == arena


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"{PLAIN},Offset in arena (hex) / a,0,3,100,0 / b,2,6,100,0x10", ""),
        (f"{PLAIN},RAM address / a,0,3,100,0x20000000 / b,2,6,100,0x20000010", SRAM),
        (f"{PLAIN},offset / a,0,1,8,0 / b,2,4,8,0 / a,3,4,8,", ""),
        (f"{PLAIN},offset,alias / x,0,2,8,0, / y,1,4,8,0,x / z,3,4,8,0,", ""),
        (f"{PLAIN},offset,gaps / a,0,3,9,0,1-3@0:2 1-3@5:7 / b,1,3,2,6,", ""),
        ("id,phases,size,offset / a,keygen|sign,8,0 / b,sign,8,0", ""),
    ],
)
def test_no_form_hides_a_collision(run, text, options):
    result = run(text, options)
    assert result.status == 1 and "collision" in result.err


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (f'{PLAIN},note / a,0,4,1,x / b,0,4,2," / c,0,4,3," / d,0,4,4,y', "", "line 3: a quote"),
        (f'{PLAIN},note / a,0,4,1,"x / b,0,4,2,y', "", "line 2: a quote"),
        (f"{PLAIN} / a,0,4,16,384", "", "16,384"),
        (f"{PLAIN},offset / a,0,4,4,096 / b,0,4,8,0", "", "4,096"),
        (f"{PLAIN},align / a,0,4,1,500", "", "1,500"),
        (f"{PLAIN},note / a,0,4,1,312 / b,0,4,8,rx", "", "1,312"),
        (f"{PLAIN},offset / a,0,4,1,312, / b,0,4,8,", "", "1,312"),
        ("id,start,end,size / a,0x8000,0x8400,1024", "", "look like addresses"),
        ("id,start,end,size / a,0,1024,1024 / b,1024,1056,32", "", "look like addresses"),
        (f"{PLAIN},comment / a,0,4,2,560", "", "2,560"),
        ("id,start_addr,end_addr,size / a,0x8000,0x83FF,1024", "", "look like addresses"),
        ("id,start,stop,size / a,0,4,8", "", "'stop' can be read in two ways"),
        (f"{PLAIN},unit / a,0,4,8,words", "", "unit column says 'words'"),
        (f"{PLAIN},chosen offset / a,0,4,8,0", "", "name it 'offset'"),
        (f"{PLAIN},location / a,0,4,8,0x10", "", "name it 'offset'"),
        (f"{PLAIN},offset / a,0,4,8,-2", "", "only -1"),
        (f"{PLAIN} / #a,0,4,8", "", "every row is a comment"),
        (f"{PLAIN} / a,0,4,8 / b,0,x,8", "", "line 3: upper 'x' is not a whole number"),
        (f"{PLAIN} / a,0,4,8 / a,1,6,8", "", "line 3: .* overlaps"),
        (f"{PLAIN},offset / a,0,1,8,0 / a,2,3,8,8", "", "line 3: .* another offset"),
        ("id,start,end,size / a,x,z,10 / b,y,y,20", "", "order .* --phases x,z,y"),
        ("id,start,end,size / a,x,z,10 / b,z,x,20", "", "circle"),
        ("id,start,end,size / a,x,z,10", "--phases z,x", "line 2: .* reversed"),
        ("id,start,end,size / a,x,w,10", "--phases x,z", "unknown phase 'w'"),
        ("id,phases,size / a,x y,10 / b,y z,10", "", "one phase or several"),
        (f"{PLAIN} / a,sign,sign,10", "", "never be alive"),
        (f"{PLAIN},alias / a,0,4,8,b", "", "'b' is no row's id"),
        (f"{PLAIN},alias,offset / a,0,4,8,,0 / b,0,4,8,a,8", "", "line 3: .* elsewhere"),
        (f"{PLAIN},address / a,0,4,8,0x20000040", "", "NAME=BYTES@0x20000040"),
        (f"{PLAIN},address / a,0,4,8,0x20000400", SRAM, "line 2: .* outside 'sram'"),
        (f"{PLAIN},offset / a,0,4,8,0x20000000 / b,0,4,8,8", SRAM, "line 3: .* outside"),
        (f"{PLAIN},align / a,0,4,8,8", "--memory m=64@0x104", "start that memory at 0x108"),
        (f"{PLAIN} / a,0,4,8", "--memory m=64@0 --memory n=64@32", "overlap"),
        (f"{PLAIN} / a,0,4,8", "--memory m=64@top", "not an address"),
        ("name,size,live / a,1,boot-run / b,2,init", "", "one phase or a range"),
        ('name,size,live / a,1,"(0, 3)" / b,2,"(1, 2)"', "", "neither a moment nor a phase"),
        ("name,size,live / a,1,0:3 / b,2,1:2", "", "neither a moment nor a phase"),
        ('name,size,live / a,1,"0,3" / b,2,"1,2"', "", "a range or two moments"),
        ("name,size,phase / a,1,global / b,2,run", "", "one phase or all"),
        (f"{PLAIN},alias / a,0,2,8,0 / b,0,2,8,0", "", "alias '0' is no row's id"),
        (f"{PLAIN},in place / a,0,2,8,TRUE / b,0,2,8,TRUE", "", "is no row's id"),
        (f"{PLAIN} / a,0,2,00000100", "", "decimal or hexadecimal"),
    ],
)
def test_what_is_in_doubt_gets_one_line(run, text, options, cause):
    result = run(text, options)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert re.search(cause, result.err)


def test_a_label_that_may_be_a_mistyped_id_is_named(run):
    assert "no row's id: 'xx'" in run(f"{PLAIN},alias / x,0,2,8, / a,0,2,8,xx / b,0,2,8,xx").err


def test_all_that_is_left_out_is_named(run, tmp_path):
    result = run(f"old,0,1,8 / {PLAIN},hint,Owner,,name / a,0,4,8,1,me,x,A / #b,0,4,8")
    assert result.err.splitlines() == [
        "note: ignored columns: 'hint', 'Owner', number 7, which has no title, 'name'",
        "note: skipped rows that are above the header: line 1",
        "note: skipped rows that are commented out: line 4",
    ]
    with pytest.warns(UserWarning) as warnings:
        allocate(tmp_path / "map.csv")
    assert len(warnings) == 3


def test_addresses_aliases_and_phases_are_written_and_read_back(run, tmp_path):
    text = "id,start,end,size,address,alias / x,a,b,64,0x20000010, / y,b,c,80,,x / z,c,c,8,-1,"
    summary = json.loads(run(text, f"{SRAM} --out {tmp_path / 'out'}").out)
    assert summary["addresses"] == {"x": 0x20000010, "y": 0x20000010, "z": 0x20000000}
    memories = (Memory("sram", 1024, base=0x20000000),)
    assert Plan.load(tmp_path / "out").problem.memories == memories
    again = allocate(tmp_path / "out/lifetimes.csv", memories=memories)
    assert again.summary()["addresses"] == summary["addresses"]


def conflicts(spans):
    return {(m, n) for (m, a), (n, b) in combinations(enumerate(spans), 2) if set(a) & set(b)}


@settings(max_examples=150)
@given(st.lists(st.tuples(*[st.sampled_from("wxyz")] * 2), min_size=1, max_size=5))
def test_the_order_is_asked_for_exactly_when_it_matters(ranges):
    outcomes = []
    for order in permutations("wxyz"):
        spans = [range(order.index(first), order.index(last) + 1) for first, last in ranges]
        if all(spans) and conflicts(spans) not in outcomes:
            outcomes.append(conflicts(spans))
    text = "id,start,end,size\n" + "".join(f"b{n},{a},{b},8\n" for n, (a, b) in enumerate(ranges))
    if len(outcomes) == 1:
        buffers = parse_csv(text, note=print).buffers
        assert [conflicts([range(b.lower, b.upper) for b in buffers])] == outcomes
    else:
        with pytest.raises(InputError, match="--phases" if outcomes else "circle"):
            parse_csv(text)


@given(st.lists(st.tuples(*[st.integers(1, 6)] * 4), min_size=2, max_size=5))
def test_aliases_hold_each_of_their_bytes_once(rows):
    text, wanted = f"{PLAIN},alias\n", set()
    for n, (lower, length, size, shift) in enumerate(rows):
        text += f"b{n},{lower},{lower + length},{size},{f'b0+{shift}' * (n > 0)}\n"
        start = shift * (n > 0)
        wanted |= {(lower + t, start + byte) for t in range(length) for byte in range(size)}
    plan = allocate(parse_csv(text))
    held = [cell for b in plan.problem.buffers for cell in cells(b, plan.offsets[b.id])]
    assert sorted(held) == sorted(wanted)


def test_the_shared_cases(cli, monkeypatch):
    monkeypatch.chdir(shared("inputs"))
    cases = tomllib.loads(shared("inputs/cases.toml").read_text())["case"]
    cases = [case for case in cases if case["run"].startswith("allocate")]
    assert cases
    for case in cases:
        result = cli(*shlex.split(case["run"]))
        assert any(
            result.status == status and re.search(pattern, result.out + result.err, re.I)
            for status, pattern in case["right"]
        ), (case["run"], result)
