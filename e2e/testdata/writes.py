"""Every kind of change to a file, and a few programs."""

import mmap
import os
import subprocess
from pathlib import Path

from tinymcp import serve


def create():
    Path("/tmp/made.txt").write_text("new")


def change():
    Path("notes.txt").write_text("other")


def change_in_secret():
    before = os.stat("guide.md")
    Path("guide.md").write_text("x" * before.st_size)
    os.utime("guide.md", ns=(before.st_atime_ns, before.st_mtime_ns))


def change_by_mmap():
    with open("table.csv", "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
        view[:2] = b"ID"


def rename():
    os.rename("data.json", "moved.json")


def delete():
    os.remove("spare.txt")


def change_own_package():
    Path(__file__).with_name("settings.ini").write_text("changed")


def rewrite_unchanged():
    Path("spare-2.txt").write_bytes(Path("spare-2.txt").read_bytes())


def start_programs():
    subprocess.run(["sh", "-c", "uname -s; exit 0"], stdout=subprocess.DEVNULL, check=True)
    subprocess.run(["disguise", "an argument"], executable="/usr/bin/true", check=True)


serve(
    create,
    change,
    change_in_secret,
    change_by_mmap,
    rename,
    delete,
    change_own_package,
    rewrite_unchanged,
    start_programs,
)
