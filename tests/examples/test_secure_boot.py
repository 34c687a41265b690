"""The bootloader of examples/secure_boot, from a new key to its boots in QEMU."""

import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, need

EXAMPLE = ROOT / "examples/secure_boot"


def make(folder):
    need("make", "arm-none-eabi-gcc", "qemu-system-arm", modules=["cryptography"])
    command = ["make", f"PYTHON={sys.executable}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)


@pytest.mark.slow
def test_it_boots_the_signed_image_alone_and_a_planted_fault_shows(tmp_path):
    folder = tmp_path / "copy"
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("build"))
    done = make(folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (done.stdout.count("image: running"), done.stdout.count("boot: refused")) == (1, 6)
    flash, data, ram = map(int, re.search(r"(?m)^ *(\d+)\s+(\d+)\s+(\d+)\s", done.stdout).groups())
    assert flash + data <= 8192 and data + ram <= 4096
    assert (folder / "build/image.bin").stat().st_size == 200 * 1024

    source = folder / "boot.c"
    source.write_text(source.read_text().replace("(status != LAB_OK) {", "(status > LAB_OK) {"))
    done = make(folder)
    assert done.returncode and done.stdout.count("WRONG") == 7


def test_a_new_key_never_replaces_a_public_key(tmp_path):
    need(modules=["cryptography"])
    private, public = tmp_path / "private.pem", tmp_path / "public.pem"
    public.write_text("mine")
    command = [sys.executable, EXAMPLE / "owner.py", "key", private, public]
    assert "move it away" in subprocess.run(command, capture_output=True, text=True).stderr
    assert public.read_text() == "mine" and not private.exists()
