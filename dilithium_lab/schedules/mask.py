"""The mask y of one signing attempt, and the response z = y + c·s1 that is made from it."""

from collections.abc import Callable

from allocator.program import Affine, Array, Ref, declare, loop, named, require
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
from dilithium_lab.schedules.challenge import Challenge, Factor
from dilithium_lab.schedules.matrix import Vector
from dilithium_lab.schedules.options import Options
from dilithium_lab.spec.parameters import N, Parameters


class Mask:
    """`seed()` records the steps that give the mask seed, and `z` is the signature's field."""

    def __init__(
        self, p: Parameters, options: Options, seed: Callable[[], Ref], attempt: Affine, z: Ref
    ) -> None:
        self._p, self._seed, self._kappa, self._z = p, seed, attempt * p.l, z
        self._kind = options.y
        if self._kind != "stream":
            self._y = self._sample_all()
        self.vector = Vector(
            "y", self._packed, self._plain, options.vector_cache, options.cache_bits
        )

    def check_response(self, c: Challenge, s1: Factor, chance: float, *, y_is_needed: bool) -> None:
        """Check each polynomial of z, and only then let it into the signature.

        If y lies there and `y_is_needed` later, z is thrown away, and `finish` makes it again.
        """
        bound = self._p.gamma1 - self._p.beta
        in_place = self._kind == "signature" and not y_is_needed
        c.prepare(s1)
        with loop(self._p.l, name="j") as j:
            if self._kind in ("stream", "stored") and s1.window == N:
                z = self._whole_response(c, s1, j)
                require(norm_below(z, bound), "z", chance)
                pack(self._z[j], z)
            else:
                z = self._z[j] if in_place else named("z", self._packed_copy(j))
                self._add_product(z, c, s1, j)
                require(packed_norm_below(z, bound), "z", chance)
                if self._kind != "signature":
                    self._z[j] = copy(z)

    def finish(self, c: Challenge, s1: Factor) -> None:
        """Turn the y in the signature into z."""
        c.prepare(s1)
        with loop(self._p.l, name="j") as j:
            self._add_product(self._z[j], c, s1, j)

    def _sample_all(self) -> Ref:
        p, seed = self._p, self._seed()
        stored = self._kind == "stored"
        y = self._z
        if self._kind != "signature":
            y = named("y", declare(Array(POLY if stored else packed_z(p), p.l)))
        with loop(p.l, name="j") as j:
            y[j] = (sample_mask if stored else sample_packed_mask)(seed, self._kappa + j, p)
        return y

    def _plain(self, j: Affine) -> Ref:
        if self._kind == "stream":
            return sample_mask(self._seed(), self._kappa + j, self._p)
        return copy(self._y[j]) if self._kind == "stored" else unpack(self._y[j])

    def _packed(self, j: Affine) -> Ref:
        return named("y", self._packed_copy(j)) if self._kind == "stream" else self._y[j]

    def _packed_copy(self, j: Affine) -> Ref:
        if self._kind == "stream":
            return sample_packed_mask(self._seed(), self._kappa + j, self._p)
        if self._kind != "stored":
            return copy(self._y[j])
        packed = declare(packed_z(self._p))
        pack(packed, self._y[j])
        return packed

    def _whole_response(self, c: Challenge, s1: Factor, j: Affine) -> Ref:
        [(cs1, _)] = c.times(s1, j)
        if self._kind == "stored":
            return named("z", add(cs1, self._y[j]))
        return named("z", add_mask(cs1, self._seed(), self._kappa + j, self._p))

    def _add_product(self, z: Ref, c: Challenge, s1: Factor, j: Affine) -> None:
        for cs1, n in c.times(s1, j):
            add_to_packed(z, cs1, n)
