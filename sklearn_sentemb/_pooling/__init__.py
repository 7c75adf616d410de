"""Embedders that pool a table of word vectors."""
