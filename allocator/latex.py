"""Any text as LaTeX that pdflatex sets with its own fonts, and with no package."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from anyascii import anyascii

from allocator.text import printable

PREAMBLE = (
    "% Text that pdflatex has no font for is set in Latin letters. With a font for it,\n"
    "% define \\NonLatin to give its first argument.\n"
    "\\providecommand\\NonLatin[2]{#2}%\n"
)
"""What must come before text in which `latex` has used \\NonLatin."""


def _commands(characters: str, names: str) -> dict[str, str]:
    return {c: f"\\{name}" for c, name in zip(characters, names.split(), strict=True)}


_MATH = (
    _commands("αβγδεζηθικ", "alpha beta gamma delta varepsilon zeta eta theta iota kappa")
    | _commands("λμνξπρςστυφχψ", "lambda mu nu xi pi rho varsigma sigma tau upsilon varphi chi psi")
    | _commands("ωΓΔΘΛΞΠΣΥΦΨΩ", "omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega")
    | _commands("·×÷±≤≥≠≈←→↑↓", "cdot times div pm le ge ne approx gets to uparrow downarrow")
    | _commands("∞∘µℓ‖∈⊕⌊⌋⌈⌉", "infty circ mu ell | in oplus lfloor rfloor lceil rceil")
    | _commands("\\{}$§", "backslash { } $ S")
    | {"<": "<", ">": ">", "|": "|", "−": "-", "′": "'", "″": "''", "°": r"^\circ", "ο": "o"}
)
_TEXT = (
    {c: f"\\{c}" for c in "&%#_"}
    # Braces keep these from being read as arguments of \\, or from joining into a ligature.
    | {c: f"{{{c}}}" for c in "[]*-'!?"}
    | _commands("ßæÆœŒøØłŁ…", "ss{} ae{} AE{} oe{} OE{} o{} O{} l{} L{} ldots{}")
    | {"~": r"\~{}", "^": r"\^{}", "`": r"\`{}", '"': r"{\ttfamily\char34}"}
    | {"–": "{--}", "—": "{---}", "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}"}
    | {c: f"({number})" for number, c in enumerate("①②③④⑤⑥⑦⑧⑨⑩", 1)}
)
_ACCENTS = _commands(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
    "` ' ^ ~ = u . \" r H v d c",
)
_MATH_ACCENTS = _commands("\u0301\u0302\u0303\u0304\u0307", "acute hat tilde bar dot")
_SCRIPTS = {c: ("_", plain) for c, plain in zip("₀₁₂₃₄₅₆₇₈₉₊₋ᵢⱼ", "0123456789+-ij", strict=True)}
_SCRIPTS |= {c: ("^", plain) for c, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᵈⁿ", "0123456789+-dn", strict=True)}
_BREAK = r"\hspace{0pt}"


def latex(text: str, *, breakable: bool = False) -> str:
    """`text`, in which nothing is a command. If `breakable`, a line may end inside a word."""
    return " ".join((_BREAK * breakable).join(_pieces(word)) for word in printable(text).split(" "))


def latin(text: str) -> str:
    """`text` as it reads when `latex` has set it: other scripts are in Latin letters."""
    if text.isascii():
        return text
    letters = _letters(printable(text))
    return "".join(each if each == " " or _set(each) else _romanised(each) for each in letters)


def _pieces(word: str) -> Iterator[str]:
    for script, run in groupby(_letters(word), lambda letter: _SCRIPTS.get(letter, " ")[0]):
        if script != " ":
            yield f"${script}{{{''.join(_SCRIPTS[letter][1] for letter in run)}}}$"
            continue
        for letter in run:
            # The original holds no ASCII but a letter that bears a mark, so it is no command.
            original = re.sub(r"[^\w\x80-\U0010ffff]|_", "", letter)
            yield _set(letter) or rf"\NonLatin{{{original}}}{{{latex(_romanised(letter))}}}"


def _letters(text: str) -> list[str]:
    """Each character, with the combining marks that follow it."""
    letters: list[str] = []
    for character in unicodedata.normalize("NFC", text):
        if letters and letters[-1] != " " and unicodedata.combining(character):
            letters[-1] += character
        else:
            letters.append(character)
    return letters


def _set(letter: str) -> str | None:
    """The LaTeX of one letter, if TeX's own fonts have it."""
    if letter in _MATH or letter in _SCRIPTS:
        return f"${_MATH[letter]}$" if letter in _MATH else letter
    if letter in _TEXT or letter.isascii():
        return _TEXT.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        dotless = base in "ij" and marks[0] not in "\u0323\u0327"
        return _ACCENTS[marks[0]] + (f"{{\\{base}}}" if dotless else f"{{{base}}}")
    if base in _MATH and base.isalpha() and len(marks) == 1 and marks[0] in _MATH_ACCENTS:
        return f"${_MATH_ACCENTS[marks[0]]}{{{_MATH[base]}}}$"
    return None


def _romanised(letter: str) -> str:
    return anyascii(letter) or "".join(f"U+{ord(character):04X}" for character in letter)
