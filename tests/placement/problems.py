"""Random small problems, and their optima by trying every offset."""

from itertools import product
from random import Random

from allocator.errors import InputError
from allocator.placement import validate
from allocator.problem import Buffer, Gap, Memory, Problem, Rename, Step


def small_problem(random, *, most=7, windows=True, pins=True, renames=True, memories=0):
    """Draws again until the renames, pins and alignments do not contradict each other."""
    names = [f"m{number}" for number in range(memories)]
    while True:
        scale = random.choice([1, 1, 2, 3])
        buffers = []
        for number in range(random.randint(2, most)):
            buffers.append(
                _buffer(random, str(number), buffers, scale, windows, pins, renames, names)
            )
        steps = [
            Step(f"step {t}", t, t + 1, touches=tuple(b.id for b in random.sample(buffers, 2)))
            for t in range(3)
        ]
        banks = [
            Memory(name, random.choice([None, 4, 7, 10]), random.choice([None, None, 1, 2]))
            for name in names
        ]
        problem = Problem(tuple(buffers), steps=tuple(steps), memories=tuple(banks))
        try:
            validate(problem)
        except InputError:
            continue
        return problem


def _buffer(random, name, earlier, scale, windows, pins, renames, memories):
    lower, size = random.randint(0, 5), random.choice([0, 1, 1, 2, 2, 3, 3, 4, 5]) * scale
    rename = None
    if renames and earlier and random.random() < 0.2:
        source = random.choice(earlier)
        lower, rename = source.upper, Rename(source.id, random.choice([0, 0, 1, -2]) * scale)
    upper = lower + random.choice([0, 1, 2, 2, 3, 3, 4, 5])
    gaps = ()
    if upper - lower > 1 and random.random() < 0.3:
        start = random.randint(0, size)
        window = (start, random.randint(start, size)) if windows and random.random() < 0.6 else None
        gaps = (Gap(*sorted(random.sample(range(lower, upper + 1), 2)), window),)
        if window and window[0] > 1:
            gaps += (Gap(gaps[0].lower, upper, (0, window[0] - 1)),)
    alignment = random.choice([1, 1, 1, 2, 3, 4])
    offset = alignment * random.randint(0, 3) if pins and random.random() < 0.1 else None
    homes = (random.choice(memories),) if memories and random.random() < 0.3 else ()
    return Buffer(name, lower, upper, size, alignment, gaps, offset, rename, homes)


def cells(buffer, offset):
    """Each (moment, address) that a buffer holds."""
    held = set()
    for moment in range(buffer.lower, buffer.upper):
        windows = [gap.window or (0, 0) for gap in buffer.gaps if gap.lower <= moment < gap.upper]
        for window in windows or [(0, buffer.size)]:
            held |= {(moment, offset + byte) for byte in range(*window)}
    return held


def optimum(problem):
    """The least total of bytes, or None if there is no placement."""
    if not problem.memories:
        return _least_height(problem.buffers)
    totals, known = [], {}
    names = [memory.name for memory in problem.memories]
    for homes in product(*(buffer.memories or names for buffer in problem.buffers)):
        home = {buffer.id: name for buffer, name in zip(problem.buffers, homes, strict=True)}
        if any(b.renames and home[b.renames.source] != home[b.id] for b in problem.buffers):
            continue
        heights = [_height_in(memory, problem, home, known) for memory in problem.memories]
        if None not in heights:
            totals.append(sum(heights))
    return min(totals, default=None)


def _height_in(memory, problem, home, known):
    for step in problem.steps if memory.ports is not None else ():
        if sum(home[name] == memory.name for name in step.touches) > memory.ports:
            return None
    held = tuple(buffer for buffer in problem.buffers if home[buffer.id] == memory.name)
    if held not in known:
        known[held] = _least_height(held)
    too_high = None not in (known[held], memory.capacity) and known[held] > memory.capacity
    return None if too_high else known[held]


def _least_height(buffers):
    """Try each offset of each buffer in turn, giving up on any that is no better than the best."""
    best = ceiling = sum(b.size + 12 + (b.offset or 0) for b in buffers) + 1
    fixed = {b.id: b.offset for b in buffers if b.offset is not None}
    for buffer, _ in product(buffers, buffers):
        for heir in (b for b in buffers if b.renames and b.renames.source == buffer.id):
            if heir.id in fixed:
                fixed[buffer.id] = fixed[heir.id] - heir.renames.shift
    for buffer in buffers:
        if buffer.renames and buffer.renames.source in fixed:
            fixed[buffer.id] = fixed[buffer.renames.source] + buffer.renames.shift
    order = sorted(buffers, key=lambda buffer: buffer.id not in fixed)
    shapes = {buffer.id: _bits(cells(buffer, 0)) for buffer in buffers}

    def extend(offsets, taken, top):
        nonlocal best
        if len(offsets) == len(order):
            best = top
            return
        buffer = order[len(offsets)]
        choices = [fixed[buffer.id]] if buffer.id in fixed else range(ceiling)
        if buffer.renames:
            choices = [offsets[buffer.renames.source] + buffer.renames.shift]
        for offset in choices:
            if max(top, offset + buffer.size) >= best:
                return
            if offset >= 0 and offset % buffer.alignment == 0:
                bits = shapes[buffer.id] << offset * _MOMENTS
                if not bits & taken:
                    extend(
                        {**offsets, buffer.id: offset}, taken | bits, max(top, offset + buffer.size)
                    )

    extend({}, 0, 0)
    return None if best == ceiling else best


_MOMENTS = 64


def _bits(held):
    return sum(1 << (address * _MOMENTS + moment) for moment, address in held)


def tight_problem(random, count, height=64, alignments=(1,)):
    """Fill the lowest ledge with a random rectangle, again and again, up to a level top.

    Every moment has the same load, and without alignment `height` bytes are enough.
    """
    tops, buffers = [0] * max(4, count // 4), []
    while (level := min(tops)) < height:
        lower = upper = tops.index(level)
        while upper < len(tops) and tops[upper] == level:
            upper += 1
        upper = random.randint(lower + 1, upper)
        size = min(random.randint(1, height // 4), height - level)
        tops[lower:upper] = [level + size] * (upper - lower)
        buffers.append(Buffer(str(len(buffers)), lower, upper, size, random.choice(alignments)))
    random.shuffle(buffers)
    return Problem(tuple(buffers))


def crowded_problem(count, alive):
    """One buffer is born at each moment, and lives for up to `alive` of them."""
    random = Random(count)
    return Problem(
        tuple(
            Buffer(str(n), n, n + random.randint(1, alive), random.randint(1, 4096), 1 << n % 4)
            for n in range(count)
        )
    )
