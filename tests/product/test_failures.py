"""When the system is in the way, nothing is lost and no traceback is shown."""

import errno
import importlib
import json
import subprocess
import sys

import click
import pytest

from allocator import InputError, locking
from allocator.files import LEDGER, write_files
from dilithium_lab.cli import _cli

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell and its limits")

# Each rename pauses, so that two writers without a lock would surely interleave.
WRITER = """
import contextlib, pathlib, sys, time
from allocator import files
folder, name, lock = sys.argv[1:]
if lock == "file":
    sys.modules["fcntl"] = None
if lock == "none":
    files.locked = contextlib.nullcontext
replace = pathlib.Path.replace
pathlib.Path.replace = lambda old, new: (time.sleep(0.02), replace(old, new))
print(flush=True)
input()
names = [f"{n}.c" for n in range(6)][:: 1 if name == "a" else -1]
files.write_files(folder, dict.fromkeys([*names, name + ".c"], name), prune=True)
"""


@pytest.mark.parametrize("lock", ["flock", "file", "none"])
def test_writers_at_once_leave_one_whole_set(tmp_path, lock):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name, lock], **pipes, bufsize=0)
        for name in "abc"
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
    errors = [writer.communicate()[1] for writer in writers]
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    ledger = json.loads(found.pop(LEDGER))["sha256"]
    whole = len(found) == 7 and len(set(found.values())) == 1 and ledger.keys() == found.keys()
    assert (whole and not any(errors)) == (lock != "none")


def test_a_lock_that_was_left_behind_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fcntl", None)
    monkeypatch.setattr(locking, "PATIENCE", 0.05)
    (tmp_path / locking.LOCK).touch()
    with pytest.raises(InputError, match=f"delete {locking.LOCK}"):
        write_files(tmp_path, {"a": "1"})
    assert [path.name for path in tmp_path.iterdir()] == [locking.LOCK]


def shell(line, folder):
    script = f'lab() {{ "{sys.executable}" -Bu -m dilithium_lab "$@"; }}; {line}'
    return subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True, text=True)


@posix
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ulimit -f 1; lab vectors kat ML-DSA-44 --count 1 > kat.rsp", "ulimit -f"),
        ("ulimit -f 1; lab plan ML-DSA-44 verify --out old", "ulimit -f"),
        ("lab vectors check - <&-", "standard input is closed"),
    ],
)
def test_a_limit_or_a_closed_input_gets_one_line(tmp_path, line, cause):
    # Else Matplotlib would meet the limit too, as it stores its list of fonts.
    importlib.import_module("matplotlib.font_manager")
    write_files(tmp_path / "old", {"plan.json": "kept"})
    done = shell(line, tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and cause in done.stderr
    files = [path for path in (tmp_path / "old").rglob("*") if path.is_file()]
    assert [path.read_text() for path in files if path.name != LEDGER] == ["kept"]


@posix
def test_closed_outputs_do_not_stop_the_work(tmp_path):
    assert shell("lab reproduce zhao22 --out new <&- >&- 2>&-", tmp_path).returncode == 0
    assert (tmp_path / "new/reproduction.csv").exists()


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (PermissionError(errno.EACCES, "Permission denied", "a\nb"), "permissions"),
        (OSError(errno.EIO, "Input/output error"), "Input/output"),
        (OSError("no\nerrno"), "no errno"),
    ],
)
def test_any_refusal_in_any_command_gets_one_line(cli, monkeypatch, error, cause):
    def refuse(*_):
        raise error

    monkeypatch.setattr(type(_cli), "get_command", lambda *_: click.Command("x", callback=refuse))
    done = cli("x")
    assert (done.status, done.err.count("\n")) == (2, 1) and cause in done.err


def test_a_size_limit_leaves_no_cut_bytecode_behind():
    program = (
        "import resource, sys\n"
        "from dilithium_lab.cli import main\n"
        "sys.dont_write_bytecode = False\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))\n"
        "main(['--version'])\n"
        "sys.exit(not sys.dont_write_bytecode)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
