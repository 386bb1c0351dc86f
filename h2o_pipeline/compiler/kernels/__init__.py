"""The CPU kernels of the tuned decoder. Read `compiler/mlir.py` first: it says how Python here becomes machine code.

Activations are rows of 32-bit floats, one row a token, filled out with zeros to `format.padded(width)`.
A row's result never depends on the rows beside it, so a token gets the same logits in a window as in a step.
"""
