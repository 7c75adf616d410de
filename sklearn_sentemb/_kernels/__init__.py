"""Numba kernels: arrays in, arrays out. Callers allocate, and answer for every index."""
