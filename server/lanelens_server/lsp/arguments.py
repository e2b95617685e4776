"""Reads the one object that a command takes."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams

from lanelens_server.lsp.server import Server, failure
from lanelens_server.lsp.store import View
from lanelens_server.lsp.sync import up_to_date

Value = TypeVar("Value")

_WORDING = {str: "a string", int: "a whole number", list: "a list", dict: "an object"}


class Arguments:
    def __init__(self, server: Server, given: Sequence[Any] | None) -> None:
        self._server = server
        if given and (len(given) > 1 or not isinstance(given[0], Mapping)):
            raise JsonRpcInvalidParams("a LaneLens command takes one object")
        self.values: Mapping[str, Any] = given[0] if given else {}

    def optional(self, name: str, kind: type[Value]) -> Value | None:
        value = self.values.get(name)
        if value is not None and type(value) is not kind:
            raise JsonRpcInvalidParams(f"'{name}' must be {_WORDING[kind]}")
        return value

    def required(self, name: str, kind: type[Value]) -> Value:
        value = self.optional(name, kind)
        if value is None:
            raise JsonRpcInvalidParams(f"'{name}' is missing")
        return value

    def view(self) -> View:
        uri = self.required("uri", str)
        if uri not in self._server.views:
            raise failure(f"{uri} is not open; open it in the editor first")
        return up_to_date(self._server, self._server.views[uri])

    def function(self, view: View) -> str | int:
        """A name, or an offset."""
        if (name := self.optional("function", str)) is not None:
            return name
        if (offset := self.position(view, "position")) is None:
            raise JsonRpcInvalidParams("give 'function', or a 'position' with line and character")
        return offset

    def position(self, view: View, name: str) -> int | None:
        if (position := self.optional(name, dict)) is None:
            return None
        numbers: list[Any] = [position.get("line"), position.get("character")]
        if not all(type(each) is int and 0 <= each < 1 << 31 for each in numbers):
            raise JsonRpcInvalidParams(f"'{name}' must have a line and a character")
        return view.positions.offset(lsp.Position(*numbers))

    def paths(self) -> list[list[str]] | None:
        paths = self.optional("paths", list)
        for path in paths or ():
            if not isinstance(path, list) or not all(isinstance(each, str) for each in path):
                raise JsonRpcInvalidParams(
                    "'paths' must hold a list of block names for each thread"
                )
        return paths
