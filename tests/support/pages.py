"""Reads the code blocks of a Markdown page, and follows a page as a reader would."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

from paths import BUILD, CACHE, LIBRARY, SOURCE

BLOCK = re.compile(r"^(?P<indent> *)```(?P<language>\w*)\n(?P<text>.*?)^(?P=indent)```", re.DOTALL | re.MULTILINE)


def blocks(text, language):
    return [block["text"] for block in BLOCK.finditer(text) if block["language"] == language]


def configurations(page):
    """The whole ones, which have a version at the top."""
    return [json.loads(text) for text in blocks(page.read_text(), "json") if re.search(r'"version"\s*:', text)]


@contextlib.contextmanager
def reader_in(folder):
    variables = {
        "PATH": os.pathsep.join([str(BUILD), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(SOURCE / "hosts/python"), os.environ.get("PYTHONPATH")])),
        "PYTHONDONTWRITEBYTECODE": "1",
        "NEUROBATCH_LIBRARY": str(LIBRARY),
        "XDG_CACHE_HOME": str(CACHE),
    }
    before = os.getcwd()
    os.chdir(folder)
    try:
        with mock.patch.dict(os.environ, variables):
            yield
    finally:
        os.chdir(before)


def follow(text, folder):
    """Saves the files that the text names, and runs its commands and snippets. Gives their variables and `printed`."""
    names = {"printed": ""}
    with reader_in(folder):
        for block in BLOCK.finditer(text):
            saved = re.search(r"Save this as `(.*)`:\s*\Z", text[: block.start()])
            if saved:
                Path(saved[1]).write_text(block["text"])
            elif block["language"] == "sh":
                done = subprocess.run(["sh", "-ec", block["text"]], capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
                names["printed"] += done.stdout
            elif block["language"] == "python":
                exec(block["text"], names)
    return names
