"""Whether the same threads meet at each convergent call of `src` and `tgt`.

This is half of a pair's verdict. The lane prover judges the other half, each thread's own values
and calls, and the snapshot joins the two.
"""
