"""Glue rectangles that match into larger ones, which leaves a far smaller problem of equal load.

A placement of the blocks places their parts. The converse is false, so blocks prove nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random

from allocator.placement.bounds import lower_bound
from allocator.placement.shapes import Bases, Piece, Shape, granule


def glue(shapes: Sequence[Shape], random: Random, chance: float = 1.0) -> list[Shape]:
    """Stack equal lifetimes and chain equal sizes, for as long as any are left.

    Each shape takes part with the given `chance`, and `random` settles which matches are taken.
    """
    blocks: list[Shape] = []
    others: list[Shape] = []
    for shape in shapes:
        (blocks if shape.is_brick and random.random() < chance else others).append(shape)
    while True:
        count = len(blocks)
        random.shuffle(blocks)
        blocks = _chained(_stacked(blocks))
        if len(blocks) == count:
            return blocks + others


def round_up(shapes: Sequence[Shape], capacity: int) -> Sequence[Shape]:
    """Pad the rectangles to the largest power of two that the capacity leaves room for.

    Sizes that nearly matched then do, and their tops are level.
    """
    roundest = shapes
    finest = granule(shapes)
    for power in range((finest & -finest).bit_length(), capacity.bit_length()):
        padded = [_padded(shape, 1 << power) for shape in shapes]
        if lower_bound(padded) > capacity:
            break
        roundest = padded
    return roundest


def unglue(shapes: Iterable[Shape], bases_of_blocks: Bases) -> Bases:
    offsets = {
        name: base + distance
        for block, base in bases_of_blocks.items()
        for name, distance in block.members.items()
    }
    return {shape: offsets[shape.name] - shape.members[shape.name] for shape in shapes}


def _padded(shape: Shape, unit: int) -> Shape:
    size = shape.size + -shape.size % unit
    padded = replace(shape, size=size, pieces=[Piece(shape.lower, shape.upper, 0, size)])
    return padded if len(shape.pieces) == 1 and padded.is_brick else shape


def _stacked(bricks: list[Shape]) -> list[Shape]:
    stacks = defaultdict(list)
    for brick in bricks:
        stacks[brick.lower, brick.upper, brick.alignment].append(brick)
    return [_stack(stack) if len(stack) > 1 else stack[0] for stack in stacks.values()]


def _stack(bricks: list[Shape]) -> Shape:
    members, size = {}, 0
    for brick in bricks:
        members.update({name: size + distance for name, distance in brick.members.items()})
        size += brick.size
    piece = Piece(bricks[0].lower, bricks[0].upper, 0, size)
    return replace(bricks[0], members=members, pieces=[piece], size=size)


def _chained(bricks: list[Shape]) -> list[Shape]:
    chains: list[list[Shape]] = []
    ending: defaultdict[tuple[int, int, int], list[list[Shape]]] = defaultdict(list)
    for brick in sorted(bricks, key=lambda brick: brick.lower):
        if waiting := ending[brick.lower, brick.size, brick.alignment]:
            chain = waiting.pop()
        else:
            chains.append(chain := [])
        chain.append(brick)
        ending[brick.upper, brick.size, brick.alignment].append(chain)
    return [_chain(chain) if len(chain) > 1 else chain[0] for chain in chains]


def _chain(bricks: list[Shape]) -> Shape:
    members = {name: distance for brick in bricks for name, distance in brick.members.items()}
    piece = Piece(bricks[0].lower, bricks[-1].upper, 0, bricks[0].size)
    return replace(bricks[0], members=members, pieces=[piece])
