"""Inference of a graph's labels, which its edges couple.

The blocks' updates are JAX, and see only sums over each community. The loops over nodes and edges
are Numba, and see only the arrays of `Terms`. Neither knows which blocks the model has.
"""
