"""Attempts in batches, and a caller's output as working memory."""

import pytest
from language.toy import NARROW, WIDE, at_least, fill, planned, store, values

from allocator.program import (
    Array,
    Bytes,
    ScheduleError,
    borrow,
    caller_output,
    declare,
    expected_calls,
    loop,
    place_in_batch,
    record,
    require,
    retry,
    run,
    view,
    when,
)


def batched(least, limit=1000, chance=0.25):
    def schedule(v):
        v.out = caller_output(NARROW)
        v.batch = declare(Array(NARROW, 3))
        with retry(limit) as attempt:
            place = place_in_batch(3)
            with when(place < 1), loop(3) as i:
                v.batch[i] = fill(attempt + i)
            require(at_least(v.batch[place], least), "small", chance)
            store(v.out, v.batch[place])

    return schedule


@pytest.mark.parametrize("least", range(7))
def test_each_attempt_finds_what_the_first_of_its_batch_left(least):
    done = run(*planned(batched(least)))
    assert values(done) == [least] * 8
    assert done.counts["fill"] == 3 * (least // 3 + 1)
    assert done.rejections == ["small"] * least


def test_the_limit_holds_in_the_middle_of_a_batch():
    assert run(*planned(batched(4, limit=4))).failure == "too many attempts"
    assert run(*planned(batched(4, limit=5))).failure is None


def test_the_diagram_shows_the_place():
    _, plan = planned(batched(0))
    texts = [step.text for step in plan.problem.steps]
    assert texts[1:3] == ["reject: for attempt = 0, 1, …; place = attempt mod 3", "if place < 1"]


def test_expected_calls_count_whole_batches():
    program = record(batched(0))
    fills, checks, stores = program.calls
    assert expected_calls(program)[fills] == pytest.approx(3 / (1 - 0.75**3))
    assert expected_calls(program, first_try=True)[fills] == 3
    for quantile, attempts in ((0.2, 1), (0.5, 3), (0.6, 4), (0.99, 17)):
        assert 0.75**attempts <= 1 - quantile < 0.75 ** (attempts - 1)
        wanted = {fills: 3 * -(-attempts // 3), checks: attempts, stores: 1}
        assert expected_calls(program, quantile=quantile) == pytest.approx(wanted)


def test_a_place_needs_a_retry_loop_and_one_size():
    def two_sizes(v):
        with retry(9):
            place_in_batch(2), place_in_batch(3)

    with pytest.raises(ScheduleError, match="already has batches of 2"):
        record(two_sizes)
    with pytest.raises(ScheduleError, match="belongs in a retry loop"):
        record(lambda v: place_in_batch(2))


def test_borrowed_memory_takes_no_arena_and_is_secret():
    def schedule(v):
        v.out = caller_output(Array(NARROW, 3))
        work = borrow(v.out, Array(NARROW, 2))
        work[1] = fill(7)
        v.kept = declare(NARROW)
        store(v.kept, view(work[1], NARROW))
        with loop(3) as i:
            store(v.out[i], v.kept)

    program, plan = planned(schedule)
    assert values(run(program, plan)) == [7] * 24
    assert plan.arena_bytes == NARROW.size and plan.problem.buffers[0].secret
    assert program.calls[1].arguments["a"].boundary == 2


def test_borrowed_memory_must_fit_at_every_address():
    record(lambda v: borrow(caller_output(Bytes(WIDE.size + 3)), WIDE))
    with pytest.raises(ScheduleError, match="at every address"):
        record(lambda v: borrow(caller_output(Bytes(WIDE.size + 2)), WIDE))
    with pytest.raises(ScheduleError, match="whole of a caller's output"):
        record(lambda v: borrow(declare(Bytes(99)), WIDE))
