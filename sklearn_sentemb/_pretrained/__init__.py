"""Embedders that start from a pretrained model."""
