"""The worker process: runs the functions that its parent names, one at a time."""

import os
import pickle
import signal
import sys
import traceback
from collections.abc import Generator
from queue import SimpleQueue
from threading import Thread
from typing import Any, BinaryIO


def _listen(requests: BinaryIO, inbox: "SimpleQueue[bytes]") -> None:
    """The pipe closes however the parent ends, so no worker outlives it, even in mid-call."""
    while header := requests.read(8):
        inbox.put(requests.read(int.from_bytes(header)))
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)  # With any `llvm-as` that a job has started.
    os._exit(0)


def _cap_memory(megabytes: int) -> None:
    if sys.platform == "linux":  # Elsewhere the limit is missing or not enforced.
        import resource  # noqa: PLC0415

        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        cap = megabytes << 20
        resource.setrlimit(resource.RLIMIT_AS, (cap if ceiling < 0 else min(cap, ceiling), ceiling))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def limit_cpu(seconds: float) -> None:
    """Ends this process with SIGPROF once it has computed for that long. Zero lifts the limit."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


def cpu_left() -> float:
    return 0 if sys.platform == "win32" else signal.getitimer(signal.ITIMER_PROF)[0]


def main() -> None:
    # LLVM prints where it likes, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    inbox: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(os.fdopen(os.dup(0), "rb"), inbox), daemon=True).start()

    def reply(kind: str, value: Any = None) -> None:
        pickle.dump((kind, value), replies)
        replies.flush()

    while True:
        request = inbox.get()
        try:
            function, arguments, seconds, megabytes = pickle.loads(request)
            del request
            _cap_memory(megabytes)
            reply("started")
            limit_cpu(seconds)
            result = function(*arguments)
            for item in result if isinstance(result, Generator) else [result]:
                reply("item", item)
            limit_cpu(0)
            reply("done")
        except MemoryError:
            reply("failed", "ran out of memory")
        except Exception as error:  # noqa: BLE001 - the parent reports it.
            traceback.print_exc()
            reply("failed", f"failed with {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
