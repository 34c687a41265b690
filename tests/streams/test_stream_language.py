"""Readers and writers in the schedule language, with no cryptography."""

import numpy as np
import pytest

import allocator
from allocator.errors import InputError
from allocator.placement import place
from allocator.program import (
    ArenaError,
    Array,
    Bytes,
    Index,
    Reads,
    Returns,
    ScheduleError,
    caller_input,
    caller_reader,
    caller_writer,
    expected_calls,
    kernel,
    lifetimes,
    loop,
    read,
    record,
    require,
    retry,
    run,
    when,
    write,
)
from allocator.program.run import PAUSED, TOO_MANY_ATTEMPTS
from allocator.program.streams import IO_ERROR, traffic

BLOCK = Bytes(4)
BLOCKS = Array(BLOCK, 3)
DATA = b"abcdefghijkl"


@kernel("upper {block}", block=Reads(BLOCK), result=Returns(BLOCK))
def upper(block):
    return block.upper()


@kernel("{attempt} is late", check=True, attempt=Index())
def is_late(attempt):
    return attempt >= 2


def shout(v):
    v.out, v.text = caller_writer(BLOCKS), caller_reader(BLOCKS)
    with retry(9) as attempt:
        require(is_late(attempt), "early", 0.5)
        with loop(3) as i, when(i < 3):
            v.block = read(v.text[i])
            write(v.out[i], upper(v.block))


def execute(schedule, **inputs):
    program = record(schedule)
    problem = lifetimes(program)
    return run(program, allocator.Plan(problem, place(problem)), **inputs)


def test_streams_take_no_memory_and_are_counted():
    problem = lifetimes(record(shout))
    assert place(problem).arena_bytes == 8
    assert "block ← read text[i]" in [step.text for step in problem.steps]
    result = execute(shout, text=DATA)
    assert result.outputs == {"out": DATA.upper()}
    assert (result.streams.bytes_read, result.streams.bytes_written) == (12, 12)
    assert traffic(expected_calls(record(shout), first_try=True)) == (12, 12)


def test_each_read_asks_the_storage_again():
    def twice(v):
        v.out, v.text = caller_writer(Array(BLOCK, 2)), caller_reader(BLOCK)
        with loop(2) as i:
            write(v.out[i], read(v.text))

    answers = iter([b"this", b"that"])
    assert execute(twice, text=lambda offset, size: next(answers)).outputs["out"] == b"thisthat"


@pytest.mark.parametrize("failing", range(6))
def test_a_callback_that_fails_ends_the_run_with_no_retry(failing):
    calls = []

    def callback(*arguments):
        calls.append(arguments)
        if len(calls) > failing:
            raise OSError
        return b"four"

    result = execute(shout, text=callback, out=callback)
    assert (result.failure, len(calls)) == (IO_ERROR, failing + 1)
    assert result.rejections == ["early"] * 2
    assert result.streams.bytes_written == failing // 2 * 4


@pytest.mark.parametrize(
    ("order", "message"),
    [((0, 2, 1), "in order"), ((0, 0, 1, 2), "each byte once"), ((0, 1), "not written in full")],
)
def test_a_writer_takes_each_byte_once_and_in_order(order, message):
    def schedule(v):
        v.out, v.block = caller_writer(BLOCKS), caller_input(BLOCK)
        for n in order:
            write(v.out[n], v.block)

    with pytest.raises(ArenaError, match=message):
        execute(schedule, block=b"four")


def _write_then_check(v):
    with retry(3) as attempt:
        write(v.out, v.block)
        require(is_late(attempt), "early")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda v: upper(v.text), "cannot reach text"),
        (lambda v: v.sink.__setitem__(0, upper(v.block)), "cannot reach sink"),
        (lambda v: write(v.out, v.text), "cannot reach text"),
        (lambda v: read(v.out), "a caller's reader, which out is not"),
        (lambda v: write(v.text, v.block), "a caller's writer, which text is not"),
        (lambda v: write(v.sink, v.block), "cannot take"),
        (_write_then_check, "check, then write"),
    ],
)
def test_misuse_is_refused_while_recording(mistake, message):
    def schedule(v):
        v.out, v.sink = caller_writer(BLOCK), caller_writer(BLOCKS)
        v.text, v.block = caller_reader(BLOCK), caller_input(BLOCK)
        mistake(v)

    with pytest.raises(ScheduleError, match=message):
        record(schedule)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "text is read"),
        ({"text": DATA[1:]}, "needs 12"),
        ({"text": lambda offset, size: b"x"}, "gave 1 bytes"),
        ({"text": lambda offset, size: size}, "must return bytes, not int"),
        ({"text": DATA, "out": DATA}, "out is written"),
    ],
)
def test_wrong_ends_are_refused(inputs, message):
    with pytest.raises(InputError, match=message):
        execute(shout, **inputs)


@pytest.mark.parametrize(
    ("attempts", "failure", "rejected"),
    [
        ((0, 2), PAUSED, 2),
        ((1, 0), PAUSED, 0),
        ((1, 2), None, 1),
        ((2, 1), None, 0),
        ((9, 1), TOO_MANY_ATTEMPTS, 0),
    ],
)
def test_a_retry_loop_makes_the_attempts_that_it_is_asked_for(attempts, failure, rejected):
    def schedule(v):
        v.out, v.block = caller_writer(BLOCK), caller_input(BLOCK)
        with retry(9, pause=True) as attempt:
            require(is_late(attempt), "early")
            write(v.out, v.block)

    result = execute(schedule, block=b"four", attempts=np.array(attempts))
    assert (result.failure, len(result.rejections)) == (failure, rejected)
    assert result.streams.written["out"] == (b"" if failure else b"four")
