"""SARIF 2.1.0, as GitHub's code scanning reads it."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from lanelens.core.findings import Severity
from lanelens.core.rules import Rule
from lanelens.ir.names import encode
from lanelens.snapshot.registry import RULES
from lanelens_server.cli.entries import Entry, Spot
from lanelens_server.records import Record
from lanelens_server.version import version

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning"}
_REGION = ("startLine", "startColumn", "endLine", "endColumn")
_FINGERPRINT = "primaryLocationLineHash"
# GitHub's limits.
_MAX_DESCRIPTION = 1024
_MAX_RELATED = 999


def result(entry: Entry) -> Record:
    """A related place is shown only if the message links to it."""
    related = list(enumerate(entry.related[:_MAX_RELATED]))
    links = [
        f"[{_escaped((message or 'related').replace(chr(92), chr(92) * 2))}]({number})"
        for number, (_, message) in related
    ]
    return {
        "ruleId": entry.rule,
        "level": _LEVELS.get(entry.severity, "note"),
        "message": {"text": "\n".join([_escaped(entry.message), *links])},
        "locations": [_location(entry.spot)],
        "relatedLocations": [
            {"id": number, "message": {"text": _escaped(message or "related")}} | _location(spot)
            for number, (spot, message) in related
        ],
        "partialFingerprints": {_FINGERPRINT: _digest(entry)},
    }


def log(results: Sequence[Record], *, is_complete: bool) -> Record:
    """`is_complete` is false if some file could not be read or compiled."""
    used = sorted({each["ruleId"] for each in results})
    occurrences: Counter[str] = Counter()
    for each in results:
        digest = each["partialFingerprints"][_FINGERPRINT]
        occurrences[digest] += 1
        each["partialFingerprints"][_FINGERPRINT] = f"{digest}:{occurrences[digest]}"
        each["ruleIndex"] = used.index(each["ruleId"])
    driver = {"name": "LaneLens", "version": version(), "rules": [_rule(RULES[id]) for id in used]}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": is_complete}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Record:
    prose = _escaped(" ".join(rule.page.partition("```")[0].split()))
    return {
        "id": rule.id,
        "shortDescription": {"text": _escaped(rule.summary)},
        "fullDescription": {
            "text": prose if len(prose) <= _MAX_DESCRIPTION else _escaped(rule.summary)
        },
        "help": {"text": rule.page, "markdown": rule.page},
        "defaultConfiguration": {"level": _LEVELS.get(rule.severity, "note")},
    }


def _escaped(text: str) -> str:
    """Braces mark placeholders, and brackets links (sections 3.11.5 and 3.11.6)."""
    return re.sub(r"[\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")


def _digest(entry: Entry) -> str:
    """It outlasts edits elsewhere in the file, and the renumbering of values and metadata."""
    line = re.sub(r"\s+|(?<=[%!#])\d+", "", entry.spot.text or "")
    key = "\n".join([entry.rule, _uri(entry.spot.path), line])
    return hashlib.sha256(encode(key)).hexdigest()[:16]


def _location(spot: Spot) -> Record:
    region = dict(zip(_REGION, spot.range or (1, 1, 1, 2), strict=True))
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(spot.path)}, "region": region}}


@lru_cache(maxsize=256)
def _uri(name: str) -> str:
    """From the root of the repository: that of the working folder, so that a submodule's files
    keep their prefix, or else the file's own."""
    path = Path(name)
    absolute = Path(os.path.realpath(path.parent), path.name)
    for root in (_repository(Path.cwd()), _repository(absolute.parent), Path.cwd()):
        if root and absolute.is_relative_to(root):
            path = absolute.relative_to(root)
            break
    return path.as_uri() if path.is_absolute() else quote(encode(path.as_posix()))


def _repository(folder: Path) -> Path | None:
    return next((f for f in (folder, *folder.parents) if os.path.exists(f / ".git")), None)
