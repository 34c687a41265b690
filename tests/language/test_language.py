import dataclasses
import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from language.toy import (
    NARROW,
    WIDE,
    accumulate,
    at_least,
    fill,
    planned,
    plus,
    shrink,
    store,
    values,
    widen,
)

from allocator import allocate
from allocator.program import (
    ArenaError,
    Array,
    Run,
    ScheduleError,
    caller_input,
    caller_output,
    declare,
    expected_calls,
    lifetimes,
    loop,
    otherwise,
    record,
    require,
    retry,
    run,
    when,
)


def retrying(v):
    v.out = caller_output(NARROW)
    v.base = fill(10)
    with retry(9) as attempt:
        v.x = plus(v.base, fill(attempt))
        v.late = fill(1)
        accumulate(v.x, v.late)
        require(at_least(v.x, 13), "small", 0.25)
        store(v.out, v.x)


def buffer(problem, id):
    return next(each for each in problem.buffers if each.id == id)


def test_the_retry_edge_keeps_a_variable_alive_past_its_last_mention():
    program, plan = planned(retrying)
    assert buffer(plan.problem, "base").upper > buffer(plan.problem, "late").upper
    result = run(program, plan)
    assert values(result) == [13] * 8
    assert result.rejections == ["small", "small"]
    assert result.counts["plus"] == 3


def test_observed_lifetimes_lie_inside_the_static_ones():
    program, plan = planned(retrying)
    observed = run(program, plan).observed()
    for each in plan.problem.buffers:
        assert observed[each.id] <= set(range(each.lower // 2, (each.upper + 1) // 2))
    assert observed["late"] <= observed["base"]


def test_a_failure_zeroes_the_outputs():
    def schedule(v):
        v.out = caller_output(NARROW)
        with retry(3):
            store(v.out, fill(7))
            require(at_least(fill(0), 1), "never")

    result = run(*planned(schedule))
    assert (result.failure, values(result)) == ("too many attempts", [0] * 8)


def test_a_rename_shares_its_declared_end_and_ends_one_row_where_the_next_begins():
    def schedule(v):
        v.out = caller_output(WIDE)
        v.a = fill(-5)
        v.b = widen(v.a)
        store(v.out, v.b)

    program, plan = planned(schedule)
    assert plan.arena_bytes == WIDE.size
    assert plan.offsets["a"] + NARROW.size == plan.offsets["b"] + WIDE.size
    assert buffer(plan.problem, "a").upper == buffer(plan.problem, "b").lower
    assert values(run(program, plan), WIDE) == [-5] * 8


def test_an_array_lives_from_its_declaration_and_shrinks_in_place():
    def schedule(v):
        v.out = caller_output(NARROW)
        v.wide = declare(Array(WIDE, 3))
        with loop(3) as i:
            store(v.wide[i], fill(i + 1))
        v.narrow = shrink(v.wide)
        v.total = fill(0)
        with loop(3) as i:
            accumulate(v.total, v.narrow[2 - i])
        store(v.out, v.total)

    program, plan = planned(schedule)
    assert buffer(plan.problem, "wide").lower == 0 and not buffer(plan.problem, "wide").gaps
    assert values(run(program, plan)) == [6] * 8


def test_secrecy_follows_the_data_round_a_loop():
    def schedule(v):
        v.key = caller_input(NARROW, secret=True)
        v.state, v.early, v.public = fill(0), fill(0), fill(0)
        with loop(2):
            accumulate(v.early, v.state)
            accumulate(v.state, v.key)

    secret = {each.id for each in lifetimes(record(schedule)).buffers if each.secret}
    assert secret == {"state", "early"}


def test_expected_calls_follow_the_chances():
    program = record(retrying)
    by_name = {call.kernel.name: count for call, count in expected_calls(program).items()}
    assert by_name["plus"] == pytest.approx(4 * (1 - 0.75**9))
    assert by_name["store"] == pytest.approx(1 - 0.75**9)
    assert set(expected_calls(program, first_try=True).values()) == {1}


statements = st.recursive(
    st.tuples(st.sampled_from(["new", "add", "sum", "rename", "check"]), st.integers(0, 9)),
    lambda inner: st.tuples(st.sampled_from(["loop", "when"]), st.lists(inner, max_size=4)),
    max_leaves=14,
)


def compile_and_model(body):
    """A schedule from random statements, and the same in plain Python."""

    def emit(body, names, counter, checks):
        names = list(names)
        for kind, detail in body:
            if kind == "loop":
                with loop(3) as i:
                    emit(detail, names, i, checks)
            elif kind == "when":
                with when(counter < 1):
                    emit(detail, names, counter, False)
                with otherwise():
                    accumulate(names[0], fill(1))
            elif kind == "check" and checks:
                require(at_least(fill(checks[0]), detail % 3), "early")
            elif kind in ("new", "check"):
                names.append(fill(counter + detail))
            elif kind == "rename":
                names.append(shrink(widen(fill(detail))))
            elif kind == "sum":
                names.append(plus(names[-1], names[1 + detail % (len(names) - 1)]))
            else:
                accumulate(names[0], names[1 + detail % (len(names) - 1)])

    def model(body, names, counter, checks):
        names = list(names)
        for kind, detail in body:
            if kind == "loop":
                if not all(model(detail, names, i, checks) for i in range(3)):
                    return False
            elif kind == "when":
                if counter < 1:
                    model(detail, names, counter, False)
                else:
                    names[0] += 1
            elif kind == "check" and checks:
                if checks[0] < detail % 3:
                    return False
            elif kind in ("new", "check"):
                names.append(counter + detail)
            elif kind == "rename":
                names.append(detail)
            elif kind == "sum":
                names.append(names[-1] + names[1 + detail % (len(names) - 1)])
            else:
                names[0] += names[1 + detail % (len(names) - 1)]
        return True

    def schedule(v):
        v.out = caller_output(NARROW)
        v.total, v.one = fill(0), fill(1)
        with retry(5) as attempt:
            emit(body, [v.total, v.one], attempt, [attempt])
        store(v.out, v.total)

    total = np.zeros(1, int)
    next(a for a in range(5) if model(body, [total, 1], a, [a]))
    return schedule, int(total[0])


@given(st.lists(statements, max_size=6))
def test_any_program_computes_in_its_arena_what_plain_python_does(body):
    schedule, total = compile_and_model(body)
    if total < 2**15:
        assert values(run(*planned(schedule))) == [total] * 8


def test_counts_without_a_run_match_a_run():
    def schedule(v):
        v.total = fill(0)
        with loop(3) as i, loop(1, 5) as j:
            with when(4 * i + j < 7):
                accumulate(v.total, fill(j))
            with otherwise():
                plus(v.total, fill(i))

    program, plan = planned(schedule)
    expected = {}
    for call, count in expected_calls(program).items():
        expected[call.kernel.name] = expected.get(call.kernel.name, 0) + count
    assert expected == pytest.approx(dict(run(program, plan).counts))


@pytest.mark.parametrize("victim", ["base", "x"])
def test_scratch_laid_on_an_operand_is_caught(victim):
    program, plan = planned(retrying)
    offsets = {each.id: 64 * n for n, each in enumerate(plan.problem.buffers)}
    apart = dataclasses.replace(plan.placement, offsets=offsets, arena_bytes=1024)
    assert not Run(program, plan.problem, apart, {}).finish().failure
    overlaid = dataclasses.replace(apart, offsets=offsets | {"work": offsets[victim]})
    with pytest.raises(ArenaError, match=f"{victim} was overwritten"):
        Run(program, plan.problem, overlaid, {}).finish()


def test_an_element_that_was_never_written_is_caught_at_its_line():
    def schedule(v):
        v.w = declare(Array(NARROW, 2))
        v.w[0] = fill(1)
        plus(v.w[0], v.w[1])

    line = schedule.__code__.co_firstlineno + 3
    with pytest.raises(ArenaError, match=rf"test_language.py:{line}: .*never written"):
        run(*planned(schedule))


def test_an_output_that_is_not_filled_is_caught():
    def schedule(v):
        v.out = caller_output(Array(NARROW, 2))
        v.out[0] = fill(1)

    with pytest.raises(ArenaError, match="not written in full"):
        run(*planned(schedule))


def python_if(v):
    if at_least(fill(1), 1):  # here
        pass


def counter_in_if(v):
    with loop(3) as i:
        if i == 0:  # here
            pass


def unknown_name(v):
    widen(v.nothing)  # here


def declared_only(v):
    v.w = declare(Array(NARROW, 2))
    plus(v.w[0], v.w[1])  # here


def written_on_one_path(v):
    with loop(3) as i:
        with when(i < 1):
            v.a = fill(1)
        widen(v.a)  # here


def wrong_format(v):
    shrink(fill(1))  # here


def out_of_range(v):
    v.w = declare(Array(NARROW, 2))
    with loop(3) as i:
        v.w[i] = fill(i)  # here


def renamed_then_read(v):
    v.a = fill(1)
    with loop(2):
        widen(v.a)  # here


def rebound_in_loop(v):
    v.a = fill(1)
    with loop(2):
        v.a = plus(v.a, v.a)  # here


def escaped_counter(v):
    with loop(2) as i:
        fill(i)
    fill(i)  # here


def writes_an_input(v):
    accumulate(caller_input(NARROW), fill(1))  # here


def ignored_verdict(v):
    at_least(fill(1), 1)  # here


def aliased(v):
    v.a = fill(1)
    accumulate(v.a, v.a)  # here


def no_result(v):
    v.b = accumulate(fill(1), fill(2))  # here


def not_affine(v):
    with loop(2) as i:
        fill(i * i)  # here


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        (python_if, "run-time value"),
        (counter_in_if, "run-time value"),
        (unknown_name, "read before it is written"),
        (declared_only, "read before it is written"),
        (written_on_one_path, "read before it is written"),
        (wrong_format, "needs 8 × int32"),
        (out_of_range, "runs from 0 to 2"),
        (renamed_then_read, "read again later"),
        (rebound_in_loop, "still read the old a"),
        (escaped_counter, "outside its loop"),
        (writes_an_input, "read-only"),
        (ignored_verdict, "require"),
        (aliased, "overlap"),
        (no_result, "no result"),
        (not_affine, "affine"),
    ],
)
def test_misuse_names_the_line(schedule, message):
    lines, first = inspect.getsourcelines(schedule)
    line = first + next(n for n, text in enumerate(lines) if "# here" in text)
    with pytest.raises(ScheduleError, match=rf"^test_language.py:{line}: .*{message}"):
        allocate(lifetimes(record(schedule)))
