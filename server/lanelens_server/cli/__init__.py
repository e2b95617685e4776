"""The `lanelens` command."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from lanelens.core.analysis import RequestError
from lanelens.core.settings import SettingsError
from lanelens.validate.commands import BuildError
from lanelens_server.cli.arguments import parse_arguments
from lanelens_server.cli.garbage import collect_seldom
from lanelens_server.cli.signals import Signalled, endings_raised
from lanelens_server.cli.status import BAD_INPUT, SIGNALLED, InputError, complain


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse_arguments(sys.argv[1:] if arguments is None else arguments)
    collect_seldom()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with endings_raised() if options.command != "serve" else nullcontext():
            try:
                status: int = options.run(options)
            except (BuildError, InputError, RequestError, SettingsError) as error:
                complain(str(error))
                status = BAD_INPUT
            sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # Else `| head` has seen enough.
            what = f"'{error.filename}'" if error.filename else "the results"
            complain(f"cannot write {what}: {error.strerror}")
        return BAD_INPUT
    except Signalled as ending:
        return SIGNALLED + ending.number
    except KeyboardInterrupt:
        return SIGNALLED + signal.SIGINT
    return status
