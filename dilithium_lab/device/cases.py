"""Finds the `LAB_CASE` lines of the C library that a build can reach.

A template that chooses among routines by its constant arguments has a line for each:

    LAB_CASE(bits == 24 && secret == 0) lab_inverse_ntt_24_public(f);

The compiler would drop the dead ones, but not their text, tables or assembly. So whole numbers are
followed here from call to call. A line is kept unless they rule it out at every call.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

_CASE = re.compile(r"^ +LAB_CASE\((.*?)\).*\n", re.MULTILINE)
_MENTION = re.compile(r"\b((?:lab|LAB)_\w+)(?=(?:\(((?:[^()]|\([^()]*\))*)\))?)")
_HEAD = re.compile(r"LAB_INLINE [^(]*?(\w+)\(([^()]*)\)\s*\{")

_Known = tuple[tuple[str, int], ...]


def reachable(wanted: str, code_of: Callable[[str], str | None]) -> set[tuple[str, str]]:
    """(function, condition) of each line that `wanted` may run. Texts have no comments."""
    found: set[tuple[str, str]] = set()
    seen: set[tuple[str, _Known]] = set()

    def visit(function: str, code: str, known: _Known) -> None:
        values = dict(known)
        code = prune(code, lambda condition: _may_hold(condition, values))
        found.update((function, condition) for condition in _CASE.findall(code))
        for name, arguments in _mentions(code):
            if name != function and (callee := code_of(name)):
                bound = tuple(_bind(_constant_parameters(callee), arguments, values))
                if (name, bound) not in seen:
                    seen.add((name, bound))
                    visit(name, callee, bound)

    visit("", wanted, ())
    return found


def prune(text: str, keep: Callable[[str], bool]) -> str:
    """The text without the lines whose condition `keep` refuses."""
    if "LAB_CASE" not in text:
        return text
    return _CASE.sub(lambda line: line[0] if keep(line[1]) else "", text)


def _may_hold(condition: str, values: dict[str, int]) -> bool:
    terms = (term.split(" == ") for term in condition.split(" && "))
    return all(values.get(name, int(number)) == int(number) for name, number in terms)


@lru_cache(1024)
def _mentions(code: str) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """Each name, with its arguments if it is called and they nest no deeper than once."""
    return tuple(
        (name, tuple(each.strip() for each in re.sub(r"\([^()]*\)", "?", inside).split(",")))
        for name, inside in dict.fromkeys(_MENTION.findall(code))
    )


@lru_cache(1024)
def _constant_parameters(code: str) -> tuple[str | None, ...]:
    """A template's parameters, with None for any that its body may change or hide."""
    if not (head := _HEAD.search(code)):
        return ()
    body = code[head.end() :]
    names = re.findall(r"(\w+)\s*(?:,|$)", head[2])
    change = r"\b{0}\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--|&|LAB_EACH\(){0}\b"
    return tuple(None if re.search(change.format(name), body) else name for name in names)


def _bind(
    parameters: tuple[str | None, ...], arguments: tuple[str, ...], values: dict[str, int]
) -> Iterator[tuple[str, int]]:
    if len(parameters) == len(arguments):
        for name, argument in zip(parameters, arguments, strict=True):
            if name and argument in values:
                yield name, values[argument]
            elif name and re.fullmatch(r"0|[1-9]\d*", argument):
                yield name, int(argument)
