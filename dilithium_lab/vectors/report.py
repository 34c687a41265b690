"""The outcome of a comparison."""

from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Report:
    """True if everything matched. Otherwise `difference` is the first thing that did not."""

    summary: str
    difference: str | None = None
    cause: str | None = None
    others: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.difference is None

    def __repr__(self) -> str:
        details = {"first difference": self.difference, "likely cause": self.cause}
        lines = [f"  {name}: {text}" for name, text in details.items() if text]
        return "\n".join([self.summary, *lines, *(f"  also: {text}" for text in self.others)])
