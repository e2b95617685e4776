"""Names, as both graphs read and write them."""

from lanelens.convergence.operations import Operation
from lanelens.core.facts import FunctionFacts
from lanelens.ir.names import canonical, spell


def describe(fn: FunctionFacts, operation: Operation) -> str:
    """A call in short, such as `%sum = @wave_sum [%trip]`."""
    result = f"{operation.call.name} = " if operation.call.name else ""
    callee = operation.role.value if operation.role else operation.name
    token = f" [{fn.function.source(operation.operand.span)}]" if operation.operand else ""
    return f"{result}{callee}{token}"


def local_name(fn: FunctionFacts, written: str) -> str:
    """The name that a user means, who may leave out the `%` and the quotes."""
    bare = written.strip().removeprefix("%")
    is_quoted = len(bare) > 1 and bare[0] == bare[-1] == '"'
    as_written = canonical(f"%{bare}") if is_quoted else f"%{bare}"
    return as_written if as_written in fn.function.locals else spell("%", bare)
