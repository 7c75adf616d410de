"""Numba kernels: arrays in, arrays out. Callers allocate all memory and check all indices."""
