"""When a batch run collects garbage. The benchmarks do the same."""

import gc

_YOUNG = 400_000
_LEFTOVERS = 30_000


def collect_seldom() -> None:
    """What parsing and proofs make lives until their file is done, so an earlier scan is wasted."""
    gc.freeze()
    gc.set_threshold(_YOUNG, 2, 10)


def collect_leftovers() -> None:
    """For the end of a file, when little is alive: a long proof leaves hundreds of megabytes."""
    young, *older = gc.get_count()
    if young > _LEFTOVERS or any(older):
        gc.collect()
