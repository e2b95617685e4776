"""Makes a module of one function's text, by declaring whatever it mentions."""

import re

from lanelens.amx.intrinsics import FORMS, Kind
from lanelens.core.facts import Scope
from lanelens.ir.attributes import Attributes
from lanelens.ir.entities import Function, Signature
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.keywords import FUNCTION_ATTRIBUTES
from lanelens.ir.names import canonical
from lanelens.ir.types import METADATA, VOID

_STRING = r'"[^"]*"'
_ATTACHMENTS = re.compile(rf"({_STRING})|;[^\n]*|,\s*![-a-zA-Z$._].*", re.DOTALL)
_PART_TYPES = {"t": "x86_amx", "p": "ptr", "s": "i64", "m": "i16", "n": "i16"}


def bare(function: Function, instruction: Instruction) -> str:
    """On one line and with its name, but without metadata. Empty if metadata is all it conveys."""
    is_void_call = isinstance(instruction, Call) and instruction.type == VOID
    if is_void_call and any(each.type == METADATA for each in instruction.operands):
        return ""
    text = function.source(instruction.span)
    if ";" in text or "!" in text or "\n" in text:
        text = _ATTACHMENTS.sub(lambda found: found[1] or "", text)
        text = re.sub(rf"({_STRING})|\s*\n\s*", lambda found: found[1] or " ", text)
    return (
        f"{instruction.name} = {text}" if instruction.name and not instruction.name_span else text
    )


def module_around(scope: Scope, name: str, function: str, triple: str, prefix: str) -> str:
    """Names that begin with `prefix` are the plan's own locals."""
    header = [f'target datalayout = "{scope.layout.text}"'] if scope.layout.text else []
    header.append(f'target triple = "{triple}"')
    entities: dict[str, str] = {name: ""}
    texts = [function]
    for text in texts:
        for mention in _mentions(text, prefix if text is function else None):
            if (key := canonical(mention)) not in entities:
                entities[key] = _declaration(scope, key)
                texts.append(entities[key])
    # Numbered types and globals must stand in order.
    ordered = sorted(entities, key=lambda key: int(key[1:]) if key[1:].isdigit() else -1)
    types, symbols, groups = (
        [entities[key] for key in ordered if key[0] == sigil and entities[key]] for sigil in "%@#"
    )
    parts = (header, types, [function], symbols, groups)
    return "\n\n".join("\n".join(part) for part in parts if part) + "\n"


def _mentions(text: str, own: str | None) -> list[str]:
    """The names and attribute groups, except the locals that begin with `own`."""
    name = rf"(?:[-\w$.]+|{_STRING})"
    sigil = f"%(?!{re.escape(own[1:])})" if own else "%"
    found = re.findall(rf"{sigil}{name}|@{name}|#\d+|{_STRING}|;[^\n]*", text)
    return [each for each in dict.fromkeys(found) if each[0] in "%@#"]


def _declaration(scope: Scope, name: str) -> str:
    """Empty for a local name."""
    if name.startswith(("#", "%")):
        source = scope.source(name) or ""
        return re.sub(rf"({_STRING})|;[^\n]*", lambda found: found[1] or "", source).strip()
    if signature := scope.signature(name):
        types = tuple(each.type for each in signature.arguments)
        parameters = [*map(str, types), *(["..."] if signature.variadic else [])]
        return f"declare {convention(signature)}{signature.result} {name}({', '.join(parameters)})"
    if name in FORMS and FORMS[name][0].kind in (Kind.CONFIGURE, Kind.LOAD, Kind.STORE):
        intrinsic, parts = FORMS[name]
        result = "x86_amx" if intrinsic.kind is Kind.LOAD else "void"
        return f"declare {result} {name}({', '.join(map(_PART_TYPES.__getitem__, parts))})"
    if name.startswith("@llvm."):
        return ""  # LLVM declares it from its use.
    variable = scope.variable(name)
    if variable is None or variable.kind not in ("global", "constant"):
        return f"{name} = external global i8"
    local = "thread_local " if "thread_local" in variable.attributes else ""
    space = variable.attributes.get("addrspace")
    where = f"addrspace({space}) " if space else ""
    return f"{name} = external {local}{where}{variable.kind} {variable.value_type}"


def convention(signature: Signature) -> str:
    return "".join(
        f"{each} " for each in signature.result_attributes.entries if each[1:].endswith("cc")
    )


def attribute_text(attributes: Attributes) -> str:
    """The string attributes and the bare keywords, which is all that llc needs."""
    return " ".join(
        f'{key}="{value}"' if value else key
        for key, value in attributes.entries.items()
        if key.startswith('"') or (key in FUNCTION_ATTRIBUTES and not value)
    )
