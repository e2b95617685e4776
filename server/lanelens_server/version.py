"""The installed version."""


def version() -> str:
    from importlib import metadata  # noqa: PLC0415 - slow, and `check` has no need of it.

    return metadata.version("lanelens")
