"""The real server, with one more request that tells a test about its insides."""

import gc
import sys
from collections import Counter
from unittest.mock import Mock

from lanelens.snapshot import snapshot
from lanelens_server import lsp
from lanelens_server.lsp import sync

register = sync.register


def register_probe(server):
    register(server)
    full_collections = gc.get_stats()[2]["collections"]

    @server.feature("probe/collections")
    def collections(_):
        return gc.get_stats()[2]["collections"] - full_collections

    @server.feature("probe/objects")
    def objects(_):
        """Those that are alive, by type."""
        gc.collect()
        return list(Counter(type(each).__name__ for each in gc.get_objects()).items())

    @server.feature("probe/drawings")
    def drawings(_):
        """How many graphs have been drawn to the end."""
        return snapshot.write_dot.call_count

    @server.feature("probe/running")
    def running(_):
        """The functions that some thread is in."""
        names = set()
        for top in sys._current_frames().values():
            frame = top
            while frame:
                names.add(frame.f_code.co_qualname)
                frame = frame.f_back
        return sorted(names)


if __name__ == "__main__":
    sync.register = register_probe
    snapshot.write_dot = Mock(wraps=snapshot.write_dot)
    lsp.run()
