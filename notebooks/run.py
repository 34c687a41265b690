"""Execute the notebooks, and refresh their outputs in place.

Example: python notebooks/run.py --check notebooks/01-plan.ipynb
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import click
import nbformat
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError

CELL_SECONDS = 300
WIDGET = "application/vnd.jupyter.widget-view+json"


def execute(path: Path) -> Any:
    notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    manager = AsyncKernelManager()
    # With no folders to search, the only kernel is that of this interpreter.
    manager.kernel_spec_manager.kernel_dirs = []
    client = NotebookClient(
        notebook, manager, timeout=CELL_SECONDS, record_timing=False, coalesce_streams=True
    )
    # To imitate an output widget, nbclient writes to the socket that it is waiting on. It then
    # misses the kernel's reply, and idles until the cell's time is up.
    client.comm_open_handlers["jupyter.widget"] = lambda _: None
    with tempfile.TemporaryDirectory() as folder:
        if os.name == "posix":  # A private socket, so that no port is opened.
            manager.transport, manager.ip = "ipc", str(Path(folder) / "kernel")
        client.execute(cwd=folder, env=os.environ | {"TQDM_DISABLE": "1"}, cleanup_kc=True)
    return notebook


def tidy(notebook: Any) -> None:
    """Drop whatever would differ between runs or machines."""
    notebook.metadata.language_info = {"name": "python"}
    notebook.metadata.pop("widgets", None)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata.pop("execution", None)
        # A widget has a random id, and it and what it showed are dead without their kernel.
        if any(WIDGET in each.get("data", {}) for each in cell.get("outputs", [])):
            cell.outputs = []


def refresh(path: Path, notebook: Any) -> None:
    tidy(notebook)
    draft = path.with_suffix(".part")
    text = nbformat.writes(notebook)  # type: ignore[no-untyped-call]
    draft.write_bytes(f"{text}\n".encode())
    draft.replace(path)


def passes(path: Path, *, check: bool) -> bool:
    start = time.monotonic()
    try:
        notebook = execute(path)
    except (CellExecutionError, CellTimeoutError) as error:
        click.echo(f"{path.name} failed\n{error}", err=True)
        return False
    if not check:
        refresh(path, notebook)
    click.echo(f"{path.name} took {time.monotonic() - start:.0f} s", err=True)
    return True


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Only execute them, and change no file.")
def main(paths: tuple[Path, ...], check: bool) -> None:
    chosen = paths or sorted(Path(__file__).parent.glob("*.ipynb"))
    with ProcessPoolExecutor() as pool:
        outcomes = list(pool.map(partial(passes, check=check), chosen))
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
