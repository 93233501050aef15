"""The manual's code blocks, and a shell in which they run as they are written."""

import gzip
import itertools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import beam_online
from support.datasets import FLIGHTS, ROOT
from support.servers import PATIENCE


def blocks(text, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def sections(page):
    """Each heading's text, up to the next heading."""
    parts = re.split(r"(?<=\n\n)#+ (.*)\n", "\n\n" + (ROOT / page).read_text("utf-8"))
    return dict(zip(parts[1::2], parts[2::2]))


class Shell:
    """Its `python` and `beam-online` are those under test. Its folder has the flights or, with `rows`, the first."""

    def __init__(self, folder, rows=None, env=os.environ):
        self.folder = folder
        self.env = {**env, "PATH": f"{folder}/bin:{env['PATH']}"}
        (folder / "bin").mkdir()
        python = ["env", f"PYTHONPATH={Path(beam_online.__file__).parents[1]}", sys.executable]
        self.provide("python", *python)
        self.provide("beam-online", *python, "-m", "beam_online.cli")
        with gzip.open(FLIGHTS) as lines:
            self.flights = b"".join(itertools.islice(lines, rows and rows + 1))
        (folder / "data").mkdir()
        (folder / "data" / FLIGHTS.name).write_bytes(gzip.compress(self.flights, 1))

    def provide(self, name, *command):
        script = self.folder / "bin" / name
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        script.chmod(0o755)

    def run(self, script):
        """What it prints. Every command must succeed."""
        command = ["bash", "-e", "-c", script]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
