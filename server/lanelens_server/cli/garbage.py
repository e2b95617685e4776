"""When a batch run collects garbage. The benchmarks do the same."""

import gc

_PROMOTIONS = 5


def collect_seldom() -> None:
    """Parsing makes millions of objects that live on, which the defaults scan again and again.

    A longer wait for the second generation would pause for most of a second.
    """
    gc.set_threshold(50_000, 3, 40)


def collect_leftovers() -> None:
    """For between two files, when little is alive: a long proof leaves hundreds of megabytes."""
    if gc.get_count()[2] >= _PROMOTIONS:
        gc.collect()
