"""Texts as bags of hashed n-grams."""
