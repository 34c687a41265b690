import os
import subprocess
import sys
import zipfile
from pathlib import Path

import click
import pytest
from support import ROOT

from dilithium_lab.cli import _cli

COMMAND = [sys.executable, "-m", "dilithium_lab"]


def commands(group=_cli, path=()):
    yield path
    context = click.Context(group)
    for name in group.list_commands(context) if isinstance(group, click.Group) else ():
        yield from commands(group.get_command(context, name), (*path, name))


@pytest.mark.parametrize("path", list(commands()), ids=" ".join)
def test_each_help_has_an_example(cli, path):
    done = cli(*path, "--help")
    assert done.status == 0 and "Example" in done.out


def test_help_loads_nothing_heavy():
    code = "import sys; from dilithium_lab.cli import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "click" in loaded.split()
    assert not {"numpy", "matplotlib", "sympy", "networkx"} & set(loaded.split())


def test_an_ascii_terminal():
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    arguments = [*COMMAND, "plan", "ML-DSA-44", "sign"]
    done = subprocess.run(arguments, env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"Arena" in done.stdout and done.stdout.isascii()


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*COMMAND, "vectors", "kat", "ML-DSA-44", "--count", "3"]
    done = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")
def test_a_full_disk():
    with Path("/dev/full").open("wb") as full:
        arguments = [*COMMAND, "vectors", "kat", "ML-DSA-44", "--count", "1"]
        done = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and done.stderr.endswith("the output is incomplete\n")


@pytest.mark.slow
def test_a_wheel_holds_the_c_and_the_costs_and_works_outside_the_checkout(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def run(*arguments):
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, *arguments], check=True, **options).stdout

    assert str(tmp_path) in run("-c", "import dilithium_lab; print(dilithium_lab.__file__)")
    run("-m", "dilithium_lab", "export", "ML-DSA-44", "--only=verify", "--ram=2048", "--out=c")
    assert "lab_keccak_f" in (tmp_path / "c" / "lab_kernels.c").read_text()
