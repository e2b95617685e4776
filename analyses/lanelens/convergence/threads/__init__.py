"""Runs the threads of a workgroup, to see which of them meet at each convergent call.

A function and the helpers that it calls become one `Kernel`. Only the `Slice` that decides who
reaches a convergent call is kept; if nothing in it differs between threads, there is nothing to
run. Otherwise the `Machine` runs all threads in lockstep, on a `Launch` and a few sets of `Inputs`.
What it cannot work out is None and never decides a finding, so each finding is a run that happened.
"""
