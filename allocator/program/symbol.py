"""Numbers that pseudocode shows by name."""

from typing import Self


class Symbol(int):
    """An integer with a name, such as `Symbol(5, "ℓ")`. Only pseudocode shows the name.

    The name lasts through the arithmetic that bounds and indices need. Any other gives a plain
    integer.
    """

    name: str

    def __new__(cls, value: int, name: str) -> Self:
        symbol = super().__new__(cls, value)
        symbol.name = name
        return symbol

    def __reduce__(self) -> tuple[type[Self], tuple[int, str]]:
        return type(self), (int(self), self.name)

    def __add__(self, other: int) -> int:
        if type(other) is int and other in (0, 1):
            return Symbol(int(self) + 1, f"{self.name} + 1") if other else self
        return super().__add__(other)

    def __sub__(self, other: int) -> int:
        if isinstance(other, Symbol) and other != self:
            return Symbol(int(self) - int(other), f"{self.name} − {other.operand}")
        return self if type(other) is int and other == 0 else super().__sub__(other)

    def __mul__(self, other: int) -> int:
        if isinstance(other, Symbol):
            return Symbol(int(self) * int(other), f"{self.operand}·{other.operand}")
        return self if type(other) is int and other == 1 else super().__mul__(other)

    def __divmod__(self, other: int) -> tuple[int, int]:
        if isinstance(other, Symbol) and self.operand.endswith(factor := f"·{other.operand}"):
            return Symbol(int(self) // other, self.name.removesuffix(factor)), 0
        return (self, 0) if type(other) is int and other == 1 else super().__divmod__(other)

    __radd__ = __add__
    __rmul__ = __mul__

    @property
    def operand(self) -> str:
        """Its name, in brackets if it is a sum or a difference."""
        return f"({self.name})" if " " in self.name else self.name
