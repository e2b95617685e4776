"""LLVM's own verdict on a module. llvmlite is only ever imported in a worker process."""
