"""Estimators on PyTorch. Only `nets` and `bert` import it, and they load at `fit`."""
