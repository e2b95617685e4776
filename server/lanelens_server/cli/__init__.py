"""The `lanelens` command."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from lanelens.core.analysis import RequestError
from lanelens.core.prose import printable
from lanelens.core.settings import SettingsError
from lanelens_server.cli.arguments import build_parser
from lanelens_server.cli.inputs import InputError
from lanelens_server.cli.status import BAD_INPUT, INTERRUPTED


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    # Parsing makes millions of objects that live on, and the default settings scan them again
    # and again.
    gc.set_threshold(50_000, 20, 20)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except (InputError, RequestError, SettingsError) as error:
        print(f"lanelens: error: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:  # `| head` has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return status
