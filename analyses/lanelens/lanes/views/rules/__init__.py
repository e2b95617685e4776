"""What can be said of a function's lanes without a twin."""

from lanelens.lanes.views.rules.identity import identity_shuffle
from lanelens.lanes.views.rules.indices import index_out_of_range
from lanelens.lanes.views.rules.undefined import poison_use
from lanelens.lanes.views.rules.unused import unused_lanes

RULES = (index_out_of_range, poison_use, identity_shuffle, unused_lanes)
