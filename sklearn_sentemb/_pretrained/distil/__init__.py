"""Distil a transformer into a table. Only the teacher needs PyTorch."""
