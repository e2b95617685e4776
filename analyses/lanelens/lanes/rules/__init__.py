"""What can be said of a function's lanes without a twin."""

from lanelens.lanes.rules.identity import actions, identity_shuffle
from lanelens.lanes.rules.indices import index_out_of_range
from lanelens.lanes.rules.screen import wants
from lanelens.lanes.rules.undefined import poison_use
from lanelens.lanes.rules.unused import unused_lanes

__all__ = ["RULES", "actions", "wants"]

RULES = (index_out_of_range, poison_use, identity_shuffle, unused_lanes)
