"""Operands that a kernel may meet: random ones, and ones at their extremes."""

import inspect

import numpy as np

from allocator.program import Array, Bytes, Index
from allocator.program.kernel import Access
from dilithium_lab.kernels import formats as f
from dilithium_lab.kernels.hashing import Message, Sponge
from dilithium_lab.kernels.shortlist import NearList, note_near
from dilithium_lab.multipliers.lanes import LaneTable
from dilithium_lab.spec.packing import hint_bit_pack
from dilithium_lab.spec.parameters import N, Q

STYLES = ("random", "highest", "lowest", "ends", "edges")


def format_of(call, name):
    storage = call.arguments[name].format
    return (
        storage.element if call.elements and name in (call.kernel.in_place, "result") else storage
    )


class Draw:
    """Draws the values of one call's inputs and indices, in one of `STYLES`."""

    def __init__(self, call, p, seed, style="random"):
        self.call, self.p, self.style = call, p, style
        self.kernel = call.kernel.name
        self.rng = np.random.default_rng(seed)

    def values(self):
        values = {}
        for name in self.call.kernel.passed:
            role = self.call.kernel.operands[name]
            if isinstance(role, Index):
                values[name] = int(self.between(0, self._limit(name) - 1, 1)[0])
            elif name in self.call.kernel.inputs:
                values[name] = self.value(name, format_of(self.call, name))
            elif not isinstance(role, Access):
                values[name] = self.call.arguments[name]
        getattr(self, f"_adjust_{self.kernel}", lambda _: None)(values)
        return values

    def _limit(self, index):
        if index != "index":
            return {"row": self.p.k, "i": 32, "j": 32}.get(index, 2**16)
        given = self.call.arguments
        return N // (
            given.get("count") or given.get("product", given.get("v")).format.constants[-1]
        )

    def between(self, least, most, count=N, edges=()):
        if self.style in ("highest", "lowest"):
            return np.full(count, most if self.style == "highest" else least, np.int64)
        if self.style == "random":
            return self.rng.integers(least, most + 1, count)
        near = [e + d for e in (least, 0, most, *edges) for d in (-1, 0, 1)]
        return self.rng.choice([least, most] if self.style == "ends" else near, count).clip(
            least, most
        )

    def value(self, name, storage):
        p = self.p
        match storage:
            case f.Packed():
                least = -storage.top if storage.top == p.eta else storage.top + 1 - 2**storage.bits
                return self.between(least, storage.top)
            case f.Coefficients():
                return self.between(
                    0, Q - 1, edges=[*range(0, Q, p.gamma2), *range(4096, Q, 2**20)]
                )
            case f.Spectrum():
                return self.between(0, Q - 1)
            case f.SpectrumWindow():
                return self.between(0, Q - 1, storage.size // 4)
            case f.Integers():
                most = min(p.tau * 4096, 2 ** (storage.bits - 1) - 1)
                most = {"subtract_from_low": p.beta, "add_scaled": p.tau * 1023}.get(
                    self.kernel, most
                )
                most = Q - 1 if self.kernel == "ntt" else most
                return self.between(-most, most, storage.count)
            case f.Low():
                return np.stack([self.between(-p.gamma2, p.gamma2), self.rng.integers(0, 2, N)])
            case f.Sparse():
                return self._challenge()
            case LaneTable():
                return self.between(-storage.bound, storage.bound)
            case NearList():
                return np.zeros(storage.length + 1, np.int64)
            case Array():
                return [self.value(name, storage.element) for _ in range(storage.count)]
            case Bytes():
                return self._hints() if name == "h" else self.rng.bytes(storage.size)
        return self._opaque(name, storage)

    def _opaque(self, name, storage):
        turn = STYLES.index(self.style)
        if storage == f.SHAKE:
            return Sponge(self.rng.bytes(34 if name == "stream" else (64, 135, 0, 132, 7)[turn]))
        if storage == f.RND:
            return None if turn % 2 else self.rng.bytes(self.p.rnd_bytes)
        if storage != f.MESSAGE:
            return self.rng.bytes(storage.size)
        if turn == 1:
            return Message(self.rng.bytes(self.p.mu_bytes), is_mu=True)
        context, length = {0: (5, 33), 2: (0, 0), 3: (255, 1000), 4: (0, 70)}[turn]
        frame = bytes([0, context]) + self.rng.bytes(context)
        return Message(frame * self.p.version.frames_message + self.rng.bytes(length))

    def _challenge(self):
        tau, c = self.p.tau, np.zeros(N, np.int64)
        positions = self.rng.choice(N, tau, replace=False)
        if self.style != "random" and self.style != "ends":
            positions = (
                np.arange(tau) - {"highest": 0, "lowest": tau, "edges": tau // 2}[self.style]
            )
        c[positions] = self.between(0, 1, tau) * 2 - 1
        return c

    def _hints(self):
        p = self.p
        count = int(self.between(0, p.omega, 1)[0])
        hints = np.zeros(p.k * N, np.int64)
        hints[self.rng.choice(p.k * N, count, replace=False)] = 1
        return hint_bit_pack(p, hints.reshape(p.k, N))

    def _adjust_copy(self, values):
        values["source"] = self.rng.bytes(format_of(self.call, "source").size)

    def _adjust_equal(self, values):
        other = bytearray(values["one"])
        other[int(self.between(0, len(other) - 1, 1)[0])] ^= 0x80 * (self.style != "edges")
        values["other"] = bytes(other)

    def _adjust_norm_below(self, values, name="f"):
        """All inside the bound, and in some styles one coefficient just on it."""
        bound, row = values["bound"], np.atleast_2d(values[name])[0]
        row[:] = self.between(1 - bound, bound - 1, len(row))
        if self.style == "lowest":
            row[self.rng.integers(len(row))] = -bound
        if self.style == "highest" and bound > self.p.eta + 1:
            row[self.rng.integers(len(row))] = bound

    _adjust_packed_norm_below = _adjust_norm_below

    def _adjust_low_norm_below(self, values):
        self._adjust_norm_below(values, "r")

    def _adjust_add_hints(self, values):
        """A few sums lie at the edges of the range that needs no hint."""
        p, r, product = self.p, values["r"], values["product"]
        window = r[0, values["index"] * len(product) :][: len(product)]
        window[:] = self.rng.integers(-p.gamma2 // 2, p.gamma2 // 2, len(product))
        product //= 2 * np.abs(product).max() // p.gamma2 + 2
        for i in self.rng.choice(len(product), 8, replace=False):
            sign = self.rng.choice([-1, 1])
            product[i] = sign * self.rng.integers(2, 100)
            window[i] = sign * p.gamma2 + self.rng.integers(-1, 2) - product[i]

    def _near_row(self, count, window=slice(None)):
        """A row of w in which so many coefficients, all in `window`, lie near ±γ2."""
        p, w = self.p, np.zeros(N, np.int64)
        places = self.rng.permutation(np.arange(N)[window])[:count]
        sizes = p.gamma2 - self.between(0, 2 * p.beta + 1, len(places), edges=[p.beta])
        w[places] = sizes * self.rng.choice([-1, 1], len(places)) % Q
        return w

    def _adjust_note_near(self, values):
        """The list is begun, and the row adds few, or many, or more than there is room for."""
        near, turn = values["near"], STYLES.index(self.style)
        note_near.compute(near, self._near_row(3), 0, self.p)
        if self.style != "random":
            values["w"] = self._near_row((0, N, len(near) - 4, len(near), 8)[turn])

    def _adjust_subtract_from_near(self, values):
        """Some entries lie in the product's window, and some in another window or row."""
        p, count = self.p, len(values["product"])
        values["product"] = self.between(-p.beta, p.beta, count)
        window = slice(values["index"] * count, (values["index"] + 1) * count)
        note_near.compute(values["near"], self._near_row(3), (values["row"] + 1) % p.k, p)
        note_near.compute(values["near"], self._near_row(1), values["row"], p)
        note_near.compute(values["near"], self._near_row(1, window), values["row"], p)

    def _adjust_near_are_below(self, values):
        note_near.compute(values["near"], self._near_row(5), 0, self.p)
        values["near"][0] |= (self.style == "lowest") << 23

    def _adjust_add_to_packed(self, values):
        values["product"] = self.between(-self.p.beta, self.p.beta, len(values["product"]))

    def _adjust_multiply(self, values):
        """The forms must be of a challenge, and of a polynomial within its bound."""
        kernels = inspect.getclosurevars(self.call.kernel.compute).nonlocals["self"]
        method, operands = kernels.method, kernels.operands
        values["f"] = method.forward(self.between(-operands.bound, operands.bound), operands)
        values["c"] = method.forward_challenge(self._challenge(), operands)

    _adjust_ntt_multiply = _adjust_small_ntt_multiply = _adjust_kronecker_multiply = (
        _adjust_multiply
    )
