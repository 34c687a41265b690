"""The bootloader of examples/secure_boot, from a new key to its boots in QEMU."""

import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, need

pytestmark = pytest.mark.slow


def make(folder):
    need("make", "arm-none-eabi-gcc", "qemu-system-arm", modules=["cryptography"])
    command = ["make", f"PYTHON={sys.executable}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)


def test_it_boots_the_signed_image_alone_and_a_planted_fault_shows(tmp_path):
    folder = tmp_path / "copy"
    shutil.copytree(ROOT / "examples/secure_boot", folder, ignore=shutil.ignore_patterns("build"))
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
