"""Which GPU a function is meant for."""

from lanelens.core.facts import FunctionFacts

TARGET_CPU = '"target-cpu"'


def chosen_cpu(fn: FunctionFacts) -> str:
    """As in `llc`, the function's own attribute outranks `-mcpu`. Empty if nothing says."""
    return fn.attributes.get(TARGET_CPU) or fn.scope.target.cpu
