"""Pretrained transformers: loading, running, exporting and caching."""
