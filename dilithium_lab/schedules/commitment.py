"""The commitment w = A·y: its high bits go into c̃, and the low bits of some rows are kept."""

from collections.abc import Iterator
from functools import partial

from allocator.program import (
    Affine,
    Array,
    Ref,
    declare,
    format_of,
    loop,
    named,
    place_in_batch,
    when,
)
from dilithium_lab.kernels import formats
from dilithium_lab.kernels.arithmetic import ntt
from dilithium_lab.kernels.hashing import zero
from dilithium_lab.kernels.rounding import store_low_bits
from dilithium_lab.kernels.sharing import Batch
from dilithium_lab.schedules.mask import Mask
from dilithium_lab.schedules.matrix import Matrix, Totals, groups
from dilithium_lab.schedules.options import Options, kept_rows
from dilithium_lab.schedules.output import LentOutput, Output
from dilithium_lab.schedules.shortlist import NoList, Shortlist
from dilithium_lab.schedules.slots import Group, OwnRows, Slots
from dilithium_lab.schedules.slots import Rows as Rows
from dilithium_lab.schedules.transcript import HashedAtOnce, ParkedInSignature, Transcript
from dilithium_lab.spec.parameters import Parameters


class Commitment:
    """The rows of w for one attempt after another. A subclass says where they are accumulated.

    The first `dropped` rows are not kept, so that they can use the others' memory first.
    """

    def __init__(
        self, p: Parameters, options: Options, matrix: Matrix, mu: Ref, output: Output
    ) -> None:
        self._p, self._options, self._matrix = p, options, matrix
        self._mu, self._output = mu, output
        compact = options.w0 == "compact" or options.w_bits == 23
        self._low = formats.compact_low(p) if compact else formats.Low(options.w_bits)
        self.dropped = p.k - kept_rows(p, options)
        listed = self.dropped and options.shortlist == "on"
        self.shortlist = Shortlist(p, self.dropped) if listed else NoList()

    def commit(self, y: Mask) -> list[Rows]:
        """Compute all rows, give c̃ to the output, and return the rows that are kept."""
        transcript = self._transcript()
        self.shortlist.clear()
        for first, count in groups(0, self.dropped, self._options.rows):
            for group in self._multiply(y, first, count):
                group.drop(transcript.open(), self.shortlist.note)
        kept = self._keep(y, transcript, self.dropped)
        self._output.set_c_tilde(transcript.finish())
        return kept

    def recompute(self, y: Mask) -> Iterator[list[Rows]]:
        """The rows that were dropped, a group at a time."""
        for first, count in groups(0, self.dropped, self._options.rows):
            yield [group.keep(self._p.gamma2) for group in self._multiply(y, first, count)]

    def _multiply(self, y: Mask, first: Affine, count: int) -> list[Group]:
        """Some rows of A·y, in one pass over y."""
        raise NotImplementedError

    def _keep(self, y: Mask, transcript: Transcript, first: int) -> list[Rows]:
        """The rows from `first` to the last, which stay where they are accumulated."""
        last = self._multiply(y, Affine(first), self._p.k - first) if first < self._p.k else []
        return [group.keep(self._p.gamma2, transcript.open()) for group in last]

    def _transcript(self) -> Transcript:
        if self._options.w1 == "signature":
            return ParkedInSignature(self._p, self._mu, self._output.sig.z)
        return HashedAtOnce(self._p, self._mu, single_group=self._is_single_group)

    @property
    def _is_single_group(self) -> bool:
        return not self.dropped

    def _own_rows(self, totals: Totals) -> OwnRows:
        return OwnRows(self._matrix.inverse(totals.rows, "w"), totals.first, totals.size, self._low)


class InArena(Commitment):
    """The option `rows` says how many are accumulated at a time, and `keep` how many are kept."""

    def _multiply(self, y: Mask, first: Affine, count: int) -> list[Group]:
        totals = self._matrix.zero(first, count, "w")
        self._matrix.add_products([totals], y.vector)
        return [self._own_rows(totals)]

    def _keep(self, y: Mask, transcript: Transcript, first: int) -> list[Rows]:
        """Kept rows before the last group are moved to an array, to make room for the next."""
        size = self._options.rows
        last_group = max(first, self._p.k - size)
        if last_group == first:
            return super()._keep(y, transcript, first)
        w0 = named("w0", declare(Array(self._low, last_group - first)))

        def store(w: Ref, row: Affine) -> None:
            store_low_bits(w0[row - first], w, self._p.gamma2)

        for row, count in groups(first, last_group, size):
            for group in self._multiply(y, row, count):
                group.drop(transcript.open(), store)
        stored = Rows(w0, Affine(first), last_group - first)
        return [stored, *super()._keep(y, transcript, last_group)]

    @property
    def _is_single_group(self) -> bool:
        return bool(self._options.rows == self._p.k and self.dropped in (0, self._p.k))


class InSignature(Commitment):
    """As many rows of a group as fit are accumulated in the signature buffer."""

    _output: LentOutput

    def _multiply(self, y: Mask, first: Affine, count: int) -> list[Group]:
        slots, inside = self._output.rows, min(count, self._output.count)
        outside = count - inside
        with loop(inside) as i:
            slots[i] = zero(format_of(slots[i]))
        own = [self._matrix.zero(first, outside, "w")] if outside else []
        self._matrix.add_products([*own, Totals(slots, first + outside, inside)], y.vector)
        # Beside rows in the arena, a row at 32 bits would set the peak.
        lent = Slots(slots.__getitem__, first + outside, inside, wide=not own)
        return [*map(self._own_rows, own), lent]


class Batched(Commitment):
    """The first attempt of each batch computes ŵ for all of them, in one pass over A."""

    def __init__(
        self, p: Parameters, options: Options, matrix: Matrix, mu: Ref, output: Output
    ) -> None:
        super().__init__(p, options, matrix, mu, output)
        self._batch = Batch(options.w_bits, options.batch)
        self._totals = named("batch", declare(Array(self._batch, p.k)))

    def _multiply(self, y: Mask, first: Affine, count: int) -> list[Group]:
        place = place_in_batch(self._batch.count)
        with when(place < 1):
            self._fill(y)
        return [Slots(partial(self._slot, place), first, count)]

    def _slot(self, place: Affine, row: Affine) -> Ref:
        return self._totals[row][place]

    def _fill(self, y: Mask) -> None:
        size = self._batch.count
        with loop(self._p.k) as i:
            self._totals[i] = zero(self._batch)
        with loop(self._p.l, name="j") as j:
            masks = named("y", declare(Array(formats.POLY, size)))
            with loop(size, name="n") as n:
                masks[n] = y.ahead(n, j)
            self._matrix.add_column_to_batch(self._totals, j, named("y_hat", ntt(masks)))


def commitment_kind(options: Options) -> type[Commitment]:
    if options.batch > 1:
        return Batched
    return InSignature if options.w == "signature" else InArena
