"""Child processes for work that can crash, hang or exhaust memory: LLVM and the solver."""
