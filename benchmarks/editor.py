"""Times the server as an editor sees it, and weighs it with its workers.

    python benchmarks/editor.py [LINES ...]      (default: 10000 100000 1000000)

Each file holds 200-line vector functions. A keystroke turns one operand in the middle into an
undefined name, and the clock stops when that line's diagnostic is published. Needs psutil.
"""

import contextlib
import json
import queue
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import psutil

URI = "untitled:benchmark"
ROUTINE = (
    "codeAction",
    "codeLens",
    "documentHighlight",
    "documentSymbol",
    "foldingRange",
    "inlayHint",
    "semanticTokens/range",
)
Message = dict[str, Any]


def function(number: int, length: int) -> list[str]:
    lines = [f"define <4 x i32> @f{number}(<4 x i32> %v0) {{"]
    for n in range(length - 3):
        shuffle = (
            f"shufflevector <4 x i32> %v{n}, <4 x i32> %v0, <4 x i32> <i32 1, i32 4, i32 3, i32 6>"
        )
        lines.append(f"  %v{n + 1} = " + (f"add <4 x i32> %v{n}, %v0" if n % 4 else shuffle))
    return [*lines, f"  ret <4 x i32> %v{length - 3}", "}"]


class Editor:
    def __init__(self, lines: list[str]) -> None:
        command = [sys.executable, "-m", "lanelens_server", "serve"]
        self.server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.inbox: queue.Queue[Message] = queue.Queue()
        self.received: Message = {}
        self.lines, self.version, self.peak = lines, 1, 0
        threading.Thread(target=self.listen, daemon=True).start()
        threading.Thread(target=self.weigh, daemon=True).start()
        self.request("initialize", {"capabilities": {}})

    def listen(self) -> None:
        assert self.server.stdout
        while header := self.server.stdout.readline():
            while self.server.stdout.readline().strip():
                pass
            self.inbox.put(json.loads(self.server.stdout.read(int(header.split(b":")[1]))))

    def family(self) -> list[psutil.Process]:
        server = psutil.Process(self.server.pid)
        return [server, *server.children()]

    def weigh(self) -> None:
        while self.server.poll() is None:
            with contextlib.suppress(psutil.Error):
                self.peak = max(self.peak, sum(each.memory_info().rss for each in self.family()))
            time.sleep(0.1)

    def send(self, method: str, params: object, **fields: object) -> float:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        started = time.perf_counter()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()
        return started

    def wait(self, started: float, wanted: Callable[[Message], bool]) -> float:
        """Milliseconds."""
        while not wanted(message := self.inbox.get(timeout=120)):
            pass
        self.received = message
        return 1000 * (time.perf_counter() - started)

    def request(self, method: str, params: object) -> float:
        return self.wait(self.send(method, params, id=1), lambda message: message.get("id") == 1)

    def is_published(self, message: Message, count: int) -> bool:
        params = message.get("params") or {}
        errors = [each for each in params.get("diagnostics", ()) if each["severity"] == 1]
        return params.get("version") == self.version and len(errors) == count

    def open(self) -> float:
        document = {"uri": URI, "languageId": "llvm", "version": 1, "text": "\n".join(self.lines)}
        started = self.send("textDocument/didOpen", {"textDocument": document})
        return self.wait(started, lambda message: self.is_published(message, 0))

    def type(self, line: int, text: str) -> float:
        """Inserts `text` into the line's `%v0`, or with no text takes it out again."""
        column = self.lines[line].index("%v0") + 1
        ends = [{"line": line, "character": column + step} for step in (0, not text)]
        self.version += 1
        change = {"range": dict(zip(("start", "end"), ends, strict=True)), "text": text}
        document = {"uri": URI, "version": self.version}
        return self.send(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}
        )

    def ask_as_vs_code(self, line: int) -> None:
        """Sends what VS Code does after an edit, and waits for no answer."""
        start, end = ({"line": line + step, "character": 0} for step in (-40, 40))
        params = {
            "textDocument": {"uri": URI},
            "position": {"line": line, "character": 4},
            "range": {"start": start, "end": end},
            "context": {"diagnostics": []},
        }
        for method in ROUTINE:
            self.send(f"textDocument/{method}", params, id=f"{method} {self.version}")

    def keystrokes(self, gap: float, *, with_requests: bool = False) -> list[float]:
        times = []
        for stroke in range(15):
            line = len(self.lines) // 400 * 200 + 50 + stroke
            for text in ("x", ""):
                started = self.type(line, text)
                times.append(self.wait(started, partial(self.is_published, count=len(text))))
                if with_requests:
                    self.ask_as_vs_code(line)
                time.sleep(gap)
        return times

    def settle(self) -> float:
        """Seconds until the server and its workers fall idle."""
        started, used = time.perf_counter(), -1.0
        while True:
            time.sleep(0.5)
            with contextlib.suppress(psutil.Error):
                before, used = used, sum(sum(each.cpu_times()[:4]) for each in self.family())
                if 0 <= used - before < 0.02:
                    return time.perf_counter() - started - 0.5


def many_functions(size: int) -> None:
    lines = [line for number in range(size // 200) for line in function(number, 200)]
    editor = Editor(lines)
    with editor.server:
        opened, burst = editor.open(), editor.keystrokes(0)
        paced = editor.keystrokes(0.1)
        editor.server.kill()
    quiet = Editor(lines)
    with quiet.server:
        quiet.open()
        settled = quiet.settle()
        time.sleep(4)
        busy = quiet.keystrokes(0.3, with_requests=True)
        quiet.server.kill()
    print(
        f"{size:9,} lines: first diagnostics {opened:5.0f} ms, whole first pass {settled:4.1f} s, "
        f"keystroke {statistics.median(burst):4.1f} ms back to back, "
        f"{statistics.median(paced):4.1f} ms (worst {max(paced):3.0f}) at 10 a second, "
        f"{statistics.median(busy):4.1f} ms (worst {max(busy):3.0f}) amid requests, "
        f"peak {max(editor.peak, quiet.peak) >> 20} MB"
    )


def one_function(size: int) -> None:
    editor = Editor(function(0, size) + function(1, 10))
    with editor.server:
        editor.open()
        editor.settle()
        edits = editor.keystrokes(0.1)
        busy = editor.keystrokes(0.3, with_requests=True)
        hovers = []
        for text in ("x", "") * 5:
            editor.type(size // 2, text)
            time.sleep(0.03)
            place = {"textDocument": {"uri": URI}, "position": {"line": size + 3, "character": 4}}
            hovers.append(editor.request("textDocument/hover", place))
            editor.settle()
        editor.server.kill()
    print(
        f"one {size:,}-line function: keystroke {statistics.median(edits):.0f} ms (worst "
        f"{max(edits):.0f}), {statistics.median(busy):.0f} ms (worst {max(busy):.0f}) amid "
        f"requests; a hover elsewhere meanwhile {statistics.median(hovers):.0f} ms"
    )


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or ["10000", "100000", "1000000"]):
        many_functions(count)
    one_function(10_000)
