"""Vector loops as a reader knows them: by steps and data flow, never by names, and with no twin.

A *round* is one iteration of the scalar loop, so a pass through a vector loop takes several.
"""
