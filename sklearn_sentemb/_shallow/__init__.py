"""Models that train on the Numba kernels."""
