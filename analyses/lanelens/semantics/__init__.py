"""What IR means, stated once for every analysis.

- `operations.py` says what an operation is. `integers.py` and `floats.py` hold one type for each,
  with its value, its poison and UB, and its encoding for Z3. `value` is the one constant folder.
- `annotations.py` says what each attribute, flag, metadata kind and operand bundle means, and
  `promises.py` reads those that speak of a value.
- `calls.py` joins a call site, its callee's header and LLVM's own table into one model.
"""
