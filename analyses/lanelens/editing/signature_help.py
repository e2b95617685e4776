"""The parameters of the call that is being typed."""

from dataclasses import dataclass

from lanelens.editing.intrinsics import shown_parameters, shown_result
from lanelens.editing.statement import Statement, statement_at
from lanelens.ir.intrinsics import lookup
from lanelens.ir.names import canonical, is_numbered
from lanelens.ir.values import Argument
from lanelens.snapshot.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Callee:
    head: str
    """The result and the name."""
    parameters: list[str]
    active: int


def callee_at(snapshot: Snapshot, offset: int) -> Callee | None:
    statement = statement_at(snapshot, offset)
    return _open_call(statement) if statement else None


def _open_call(statement: Statement) -> Callee | None:
    if statement.opcode not in ("call", "invoke", "callbr"):
        return None
    stop = None
    while bracket := statement.open_bracket(stop):
        stop, commas = bracket
        if statement.tokens[stop] == "(" and stop and statement.tokens[stop - 1][0] == "@":
            return _callee(statement, canonical(statement.tokens[stop - 1]), commas)
    return None


def _callee(statement: Statement, name: str, commas: int) -> Callee | None:
    site = statement.module.find(name)
    if signature := site and statement.module.signature(site):
        head = f"{signature.result} {name}"
        parameters = [*map(_parameter, signature.arguments), *(["..."] * signature.variadic)]
    elif intrinsic := lookup(name):
        head = f"{shown_result(intrinsic)} {name}"
        parameters = shown_parameters(intrinsic)
    else:
        return None
    is_variadic = parameters[-1:] == ["..."]
    return Callee(head, parameters, min(commas, len(parameters) - 1) if is_variadic else commas)


def _parameter(argument: Argument) -> str:
    marks = ["immarg"] * ("immarg" in argument.attributes)
    return " ".join(
        [str(argument.type), *marks, *([] if is_numbered(argument.name) else [argument.name])]
    )
