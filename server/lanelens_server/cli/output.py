"""JSON on standard output, and modules in a folder."""

import json
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from textwrap import indent

from lanelens.ir.names import encode
from lanelens_server.cli.status import InputError


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


class JsonArray:
    """Printed as it grows, so that memory does not."""

    def __init__(self) -> None:
        self._is_empty = True

    def extend(self, values: Iterable[object]) -> None:
        for value in values:
            sys.stdout.write("[\n" if self._is_empty else ",\n")
            sys.stdout.write(indent(json.dumps(value, indent=2), "  "))
            self._is_empty = False

    def close(self) -> None:
        print("[]" if self._is_empty else "\n]")


def write_module(folder: Path, title: str, text: str, suffix: str = ".ll") -> Path:
    """Never over another file: the folder may be the one that holds the inputs."""
    stem = re.sub(r"[^-\w.]+", "_", title, flags=re.ASCII).lstrip(".-")[:150]
    data, path, copies = encode(text), folder / f"{stem}{suffix}", 1
    try:
        folder.mkdir(parents=True, exist_ok=True)
        while os.path.lexists(path) and not (path.is_file() and path.read_bytes() == data):
            copies += 1
            path = folder / f"{stem}.{copies}{suffix}"
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write '{path}': {error.strerror}") from None
    return path
