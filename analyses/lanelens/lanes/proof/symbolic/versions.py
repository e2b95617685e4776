"""Names the memory at each cut, where the two sides have the same."""

from collections.abc import Iterable, Sequence

from lanelens.lanes.graph.alias import UnderlyingObjects
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.symbolic.context import Context


class Version:
    """The memory of `parent`, but for what the stores and calls of `src` in `writers` may do."""

    def __init__(self, parent: "Version | None" = None, writers: Iterable[Node] = ()) -> None:
        self.parent, self.writers = parent, frozenset(writers)
        self.depth: int = parent.depth + 1 if parent else 0
        self._oldest: dict[tuple[UnderlyingObjects, bool], Version] = {}

    def after(self, writers: Iterable[Node]) -> "Version":
        changed = Version(self, writers)
        return changed if changed.writers else self

    def oldest(self, context: Context, objects: UnderlyingObjects, *, frees: bool) -> "Version":
        """The first version since which the objects have not been written, or else freed."""
        key, path, version = (objects, frees), [], self
        while key not in version._oldest:
            path.append(version)
            if version.parent is None or any(
                context.may_write(context.src, each, objects, frees=frees)
                for each in version.writers
            ):
                version._oldest[key] = version
            else:
                version = version.parent
        for each in path:
            each._oldest[key] = version._oldest[key]
        return version._oldest[key]

    def is_within(self, header: "Version") -> bool:
        """Whether only the writers of a loop's version have run since it, or since its parent."""
        version: Version | None = self
        while version and version not in (header, header.parent):
            if not version.writers <= header.writers:
                return False
            version = version.parent
        return version is header or (version is not None and bool(header.writers))


def common(versions: Sequence[Version]) -> Version:
    """One that stands for each of them."""
    open_, writers = set(versions), set[Node]()
    while len(open_) > 1:
        deepest = max(open_, key=lambda each: each.depth)
        assert deepest.parent is not None
        writers |= deepest.writers
        open_ = open_ - {deepest} | {deepest.parent}
    return open_.pop().after(writers)
