"""What a comparison may assume: the settings, joined with `; lanelens: assume` comments."""

import re

from lanelens.core.facts import Scope
from lanelens.core.settings import Grant, with_implied

_ASSUME = re.compile(r"assume\b(.*)")
_BY_WORD = {grant.value: grant for grant in Grant}


def grants_of(*scopes: Scope) -> frozenset[Grant]:
    grants = set(scopes[0].settings.compare.grants)
    for scope in scopes:
        for found in filter(None, map(_ASSUME.match, scope.directives)):
            words = found[1].replace(",", " ").split()
            grants.update(_BY_WORD[word] for word in words if word in _BY_WORD)
    return with_implied(grants)
