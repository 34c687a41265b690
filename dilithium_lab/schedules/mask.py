"""The mask y of one signing attempt, and the response z = y + c·s1 that is made from it."""

from collections.abc import Callable
from typing import Any

from allocator.program import (
    Affine,
    Array,
    Format,
    Kernel,
    Ref,
    declare,
    format_of,
    is_stream,
    loop,
    named,
    require,
    write,
)
from dilithium_lab.kernels.arithmetic import (
    add,
    add_to_packed,
    norm_below,
    pack,
    packed_norm_below,
    unpack,
)
from dilithium_lab.kernels.formats import POLY, packed_z
from dilithium_lab.kernels.hashing import copy
from dilithium_lab.kernels.sampling import add_mask, sample_mask, sample_packed_mask
from dilithium_lab.kernels.sharing import unpack_in_place
from dilithium_lab.schedules.challenge import Challenge, Factor
from dilithium_lab.schedules.matrix import Vector
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import N, Parameters


class Mask:
    """y, wherever the option `y` keeps it: making a `Mask` gives the subclass for that place.

    `seed()` records the steps that give the mask seed, and `z` is the signature's field.
    """

    def __new__(cls, p: Parameters, options: Options, *_: Any) -> "Mask":
        return super().__new__(_PLACES[options.y] if cls is Mask else cls)

    def __init__(
        self, p: Parameters, options: Options, seed: Callable[[], Ref], attempt: Affine, z: Ref
    ) -> None:
        self._p, self._seed, self._kappa, self._z = p, seed, attempt * p.l, z
        self._bound = p.gamma1 - p.beta
        self._narrow = options.y_bits < 32
        self._z_is_lent = options.w == "signature"
        self._owes = False
        self._start()
        self.vector = Vector(
            "y", self._packed, self._plain, options.vector_cache, options.cache_bits, options.y_bits
        )

    def ahead(self, attempts: Affine, j: Affine) -> Ref:
        """Polynomial j of the mask that comes so many attempts after this one."""
        return sample_mask(self._seed(), self._kappa + attempts * self._p.l + j, self._p)

    def check_response(self, c: Challenge, s1: Factor, chance: float, *, y_is_needed: bool) -> None:
        """Check each polynomial of z, and only then let it into the signature."""
        self._owes = self._z_is_lent or is_stream(self._z)
        c.prepare(s1)
        with loop(self._p.l, name="j") as j:
            z = self._response(c, s1, j)
            self._check(z, chance)
            if not self._owes:
                self._write(z, j)

    def finish(self, c: Challenge, s1: Factor) -> None:
        """Write the z that `check_response` could not, as its place was in use or is a stream."""
        if self._z_is_lent:
            self._hold_seed()
        c.prepare(s1)
        with loop(self._p.l, name="j") as j:
            self._write(self._response(c, s1, j), j)

    @property
    def owes_response(self) -> bool:
        """Whether `finish` has anything to do."""
        return self._owes

    def _start(self) -> None:
        """Sample what is kept."""

    def _hold_seed(self) -> None:
        """Before z is written, take what y is made from out of the signature buffer."""

    def _packed(self, j: Affine) -> Ref:
        raise NotImplementedError

    def _plain(self, j: Affine) -> Ref:
        return unpack(self._packed(j))

    def _packed_copy(self, j: Affine) -> Ref:
        return copy(self._packed(j))

    def _response(self, c: Challenge, s1: Factor, j: Affine) -> Ref:
        """Polynomial j of z, in the arena: packed, or at 32 bits."""
        z = named("z", self._packed_copy(j))
        _add_product(z, c, s1, j)
        return z

    def _check(self, z: Ref, chance: float) -> None:
        below = norm_below if format_of(z) == POLY else packed_norm_below
        require(below(z, self._bound), "z", chance)

    def _write(self, z: Ref, j: Affine) -> None:
        if is_stream(self._z):
            write(self._z[j], self._packed_response(z))
        elif format_of(z) == POLY:
            pack(self._z[j], z)
        else:
            self._z[j] = copy(z)

    def _packed_response(self, z: Ref) -> Ref:
        if format_of(z) != POLY:
            return z
        packed = named("z", declare(packed_z(self._p)))
        pack(packed, z)
        return packed

    def _sample_into(self, y: Ref, seed: Ref, sample: Kernel) -> Ref:
        with loop(self._p.l, name="j") as j:
            y[j] = sample(seed, self._kappa + j, self._p)
        return y

    def _sample_vector(self, storage: Format, sample: Kernel) -> Ref:
        seed = self._seed()
        return self._sample_into(named("y", declare(Array(storage, self._p.l))), seed, sample)


class _WideMask(Mask):
    """A y that comes at 32 bits, and so is added to a whole product before z is packed."""

    def _added_to(self, cs1: Ref, j: Affine) -> Ref:
        raise NotImplementedError

    def _response(self, c: Challenge, s1: Factor, j: Affine) -> Ref:
        if s1.window < N:
            return super()._response(c, s1, j)
        [(cs1, _)] = c.times(s1, j)
        return named("z", self._added_to(cs1, j))


class _Streamed(_WideMask):
    """Each polynomial is sampled again whenever it is needed."""

    def _hold_seed(self) -> None:
        seed = named("mask_seed", copy(self._seed()))
        self._seed = lambda: seed

    def _packed(self, j: Affine) -> Ref:
        return named("y", self._packed_copy(j))

    def _plain(self, j: Affine) -> Ref:
        if self._narrow:
            return named("y", unpack_in_place(self._packed(j)))
        return sample_mask(self._seed(), self._kappa + j, self._p)

    def _packed_copy(self, j: Affine) -> Ref:
        return sample_packed_mask(self._seed(), self._kappa + j, self._p)

    def _added_to(self, cs1: Ref, j: Affine) -> Ref:
        return add_mask(cs1, self._seed(), self._kappa + j, self._p)


class _Stored(_WideMask):
    """In the arena, at 32 bits."""

    def _start(self) -> None:
        self._y = self._sample_vector(POLY, sample_mask)

    def _plain(self, j: Affine) -> Ref:
        return copy(self._y[j])

    def _packed_copy(self, j: Affine) -> Ref:
        packed = declare(packed_z(self._p))
        pack(packed, self._y[j])
        return packed

    def _added_to(self, cs1: Ref, j: Affine) -> Ref:
        return add(cs1, self._y[j])


class _Packed(Mask):
    """In the arena, packed as z is."""

    def _start(self) -> None:
        self._y = self._sample_vector(packed_z(self._p), sample_packed_mask)

    def _packed(self, j: Affine) -> Ref:
        return self._y[j]


class _InSignature(Mask):
    """In the signature's z, where it turns into z once nothing needs it."""

    def _start(self) -> None:
        self._sample_into(self._z, self._seed(), sample_packed_mask)

    def _packed(self, j: Affine) -> Ref:
        return self._z[j]

    def check_response(self, c: Challenge, s1: Factor, chance: float, *, y_is_needed: bool) -> None:
        """While `y_is_needed`, each z is checked in a copy and thrown away."""
        self._owes = y_is_needed
        c.prepare(s1)
        with loop(self._p.l, name="j") as j:
            z = named("z", self._packed_copy(j)) if y_is_needed else self._z[j]
            _add_product(z, c, s1, j)
            self._check(z, chance)

    def finish(self, c: Challenge, s1: Factor) -> None:
        c.prepare(s1)
        with loop(self._p.l, name="j") as j:
            _add_product(self._z[j], c, s1, j)


def _add_product(z: Ref, c: Challenge, s1: Factor, j: Affine) -> None:
    for cs1, n in c.times(s1, j):
        add_to_packed(z, cs1, n)


_PLACES: dict[str, type[Mask]] = {
    "stream": _Streamed,
    "stored": _Stored,
    "packed": _Packed,
    "signature": _InSignature,
}
