"""A run as a tree of calls, loops and straight code, in which each piece of code stands once.

The hook names a *position* for each stretch of straight code on each path of calls, and counts the
moves between positions. Loops are the cycles among those.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, takewhile

import networkx as nx

from dilithium_lab.engine.trace.debug import Inlined, Line
from dilithium_lab.engine.trace.recording import Recording

CODE, CALL, LOOP = "code", "call", "loop"


@dataclass(eq=False)
class Node:
    """`address` is where it stands in the code, and `inlined` the inlined calls around it."""

    kind: str
    address: int
    positions: list[int]
    line: Line | None = None
    inlined: tuple[Inlined, ...] = ()
    callee: str = ""
    turns: float = 0
    """How often a loop's body runs, on average."""
    context: int = 0
    """Of a real call, whose parts are worked out only when they are wanted."""
    parts: "list[Node]" = field(default_factory=list)


class Outline:
    def __init__(self, recording: Recording) -> None:
        state = recording.state
        self._debug, self._decoder = recording.platform.debug, recording.platform.decoder
        self.addresses, self._context_of = state.positions.rows(6)[:, :2].T.tolist()
        self._contexts: list[list[int]] = state.contexts.rows(3).tolist()
        self._own: dict[int, list[int]] = defaultdict(list)
        self._calls: dict[int, list[int]] = defaultdict(list)
        self._edges: dict[int, dict[int, int]] = defaultdict(dict)
        self.visits = [0] * len(self.addresses)
        for position, context in enumerate(self._context_of):
            self._own[context].append(position)
        for context, (_, position, _) in list(enumerate(self._contexts))[1:]:
            self._calls[position].append(context)
        for source, target, _, count in state.edges.rows(4)[1:].tolist():
            self._edges[source][target] = count
            self.visits[target] += count

    @cached_property
    def root(self) -> Node:
        return self._call(1)

    def parts(self, node: Node) -> list[Node]:
        if node.context and not node.parts:
            node.parts = _gather(list(self._order(self._own[node.context])), 0)
        return node.parts

    def callers(self, position: int) -> list[int]:
        """The addresses of the calls that lead to a position, the innermost first."""
        sites = []
        while position:
            _, position, site = self._contexts[self._context_of[position]]
            sites += [site] * bool(position)
        return sites

    @cached_property
    def nested(self) -> set[tuple[int, int]]:
        """The pairs of functions of which the first was running while the second was."""
        outer: list[frozenset[int]] = [frozenset()]
        for function, position, _ in self._contexts[1:]:
            outer.append(outer[self._context_of[position]] | {function})
        return {(a, row[0]) for row, each in zip(self._contexts, outer, strict=True) for a in each}

    def _call(self, context: int) -> Node:
        function, _, site = self._contexts[context]
        positions, waiting = [], [context]
        while waiting:
            own = self._own[waiting.pop()]
            positions += own
            waiting += [inner for position in own for inner in self._calls.get(position, ())]
        node = self._at(CALL, site, sorted(positions))
        node.callee, node.context = self._debug.routine(function).name, context
        return node

    def _at(self, kind: str, address: int, positions: list[int]) -> Node:
        inlined = self._debug.inlined_at(address)
        return Node(kind, address, positions, self._debug.line_at(address), inlined)

    def _order(self, positions: Sequence[int], head: int = 0) -> Iterator[Node]:
        """Each before what follows from it, and otherwise as first run. No edge enters `head`."""
        whole = set(positions)
        inside = whole - {head}
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(positions)
        graph.add_edges_from((a, b) for a in positions for b in self._edges[a] if b in inside)
        cycles = nx.condensation(graph)
        members = {n: sorted(cycles.nodes[n]["members"]) for n in cycles}
        # Code that can only start the loop again, as after a rejection, goes to its end.
        exits = {n for n in cycles for each in members[n] if self._leaves(each, whole)}
        onward = exits.union(*(nx.ancestors(cycles, n) for n in exits))
        ranks = {n: (n not in onward, members[n][0]) for n in cycles}
        for n in nx.lexicographical_topological_sort(cycles, key=ranks.__getitem__):
            first = members[n][0]
            if len(members[n]) > 1 or graph.has_edge(first, first):
                yield self._loop(members[n])
            else:
                yield self._at(CODE, self.addresses[first], [first])
                yield from map(self._call, self._calls.get(first, ()))

    def _loop(self, positions: list[int]) -> Node:
        head, parts = positions[0], list(self._order(positions, positions[0]))
        returns = sum(self._edges[position].get(head, 0) for position in positions)
        node = self._at(LOOP, self.addresses[head], [p for each in parts for p in each.positions])
        # Of the branches that leave it, the outermost and first is the test of its `for`.
        inside = set(positions)
        exits = [each for each in positions if self._leaves(each, inside)]
        tested_first = head in exits and head not in self._edges[head]
        turns = returns if tested_first else self.visits[head]
        node.turns = max(turns / max(self.visits[head] - returns, 1), 1)
        inner = {p for each in parts if each.kind == LOOP for p in each.positions}
        tests = [self._at(CODE, self._end_of(each), []) for each in exits if each not in inner]
        test = min(
            tests, key=lambda t: (len(t.inlined), t.line.number if t.line else 0), default=parts[0]
        )
        around = [test.inlined, *(each.inlined for each in parts if each.kind != CODE)]
        levels = zip(*around, strict=False)
        node.inlined = tuple(same[0] for same in takewhile(lambda s: len(set(s)) == 1, levels))
        node.parts = _gather(parts, len(node.inlined))
        node.line = _line_at_depth(test, len(node.inlined))
        return node

    def _leaves(self, position: int, loop: set[int]) -> bool:
        return not self._edges[position].keys() <= loop

    def _end_of(self, position: int) -> int:
        code = self._decoder.instructions(self.addresses[position], 4096)
        return next((at for at, each in code if each.is_branch), self.addresses[position])


def _line_at_depth(node: Node, depth: int) -> Line | None:
    return node.inlined[depth].line if len(node.inlined) > depth else node.line


def _gather(nodes: list[Node], depth: int) -> list[Node]:
    """Put back together the calls that were inlined `depth` deep."""
    gathered = []
    for calls, run in groupby(nodes, lambda node: node.inlined[depth : depth + 1]):
        parts = list(run)
        if not calls:
            gathered += parts
            continue
        positions = [position for part in parts for position in part.positions]
        call = Node(CALL, parts[0].address, positions, calls[0].line, parts[0].inlined[:depth])
        if len(positions) == 1 and parts[0].kind == CODE:
            call.kind = CODE  # Such a scrap is most often an accessor, or code that was moved.
        else:
            call.callee, call.parts = calls[0].function, _gather(parts, depth + 1)
        gathered.append(call)
    return gathered
