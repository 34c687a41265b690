"""Show warnings to the user of a command as plain lines."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Each warning is shown once. ACVP's files try every weak pre-hash, so only the first is."""
    from dilithium_lab.reading import InputWarning
    from dilithium_lab.spec import WeakPrehashWarning

    shown: set[object] = set()

    def show(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        kind = category if category is WeakPrehashWarning else str(message)
        if kind not in shown:
            shown.add(kind)
            click.echo(f"warning: {message}", err=True)

    with warnings.catch_warnings():
        warnings.simplefilter("always", InputWarning)
        warnings.simplefilter("always", WeakPrehashWarning)
        warnings.showwarning = show
        yield
