"""The signature while signing runs: written as its parts are made, lent, or streamed."""

from allocator.errors import InputError
from allocator.program import (
    Array,
    Bytes,
    Format,
    Record,
    Ref,
    assign,
    borrow,
    format_of,
    named,
    write,
)
from dilithium_lab.kernels.formats import Spectrum
from dilithium_lab.kernels.hashing import copy, zero
from dilithium_lab.spec.parameters import Parameters


def room_in_signature(p: Parameters, bits: int) -> tuple[int, int]:
    """How many rows of w the signature buffer can hold at any address, and the bytes left over."""
    row = Spectrum(bits)
    return divmod(p.sig_bytes - (row.alignment - 1), row.size)


class Output:
    """c̃ and the hints of the latest attempt, each in its field of the signature."""

    def __init__(self, sig: Ref) -> None:
        self.sig, self.c_tilde, self.h = sig, sig.c_tilde, sig.h

    def park(self, name: str, result: Ref) -> Ref:
        """Find a place for a kernel's fresh result, which all attempts will read."""
        return named(name, result)

    def set_c_tilde(self, result: Ref) -> None:
        assign(self.c_tilde, result)

    def clear_hints(self) -> None:
        assign(self.h, zero(format_of(self.h)))

    def begin(self) -> None:
        """An attempt has passed every check, and any z that it still owes comes next."""

    def finish(self) -> None:
        """Write what has been held back."""


class _Withheld(Output):
    """c̃ and the hints wait in the arena."""

    def set_c_tilde(self, result: Ref) -> None:
        self.c_tilde = named("c_tilde", result)

    def clear_hints(self) -> None:
        self.h = named("h", zero(format_of(self.sig.h)))


class StreamedOutput(_Withheld):
    """Nothing is written before an attempt has passed every check."""

    def begin(self) -> None:
        write(self.sig.c_tilde, self.c_tilde)

    def finish(self) -> None:
        write(self.sig.h, self.h)


class LentOutput(_Withheld):
    """The buffer holds `rows` of w."""

    def __init__(self, sig: Ref, p: Parameters, rows: int, bits: int) -> None:
        super().__init__(sig)
        most, spare = room_in_signature(p, bits)
        row, count = Spectrum(bits), min(rows, most)
        if not count:
            raise InputError(f"a signature of {p.name} cannot hold a row of w; set w=arena")
        fields: dict[str, Format] = {"w": Array(row, count)}
        spare += (most - count) * row.size
        for name, size in (("mu", p.mu_bytes), ("mask_seed", p.mask_seed_bytes)):
            if size <= spare:
                fields[name], spare = Bytes(size), spare - size
        self._fields, self._memory = fields, borrow(sig, Record("working memory", fields))
        self.rows, self.count = self._memory.w, count

    def park(self, name: str, result: Ref) -> Ref:
        """In the bytes that the rows leave over, if it fits there."""
        if name not in self._fields:
            return super().park(name, result)
        place: Ref = getattr(self._memory, name)
        assign(place, result)
        return place

    def finish(self) -> None:
        self.sig.c_tilde = copy(self.c_tilde)
        self.sig.h = copy(self.h)
