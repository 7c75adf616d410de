"""Texts as vectors of their hashed n-grams, with no word vectors."""
