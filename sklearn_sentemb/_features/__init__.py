"""Texts, and the columns of frames, as bags of hashed features."""
