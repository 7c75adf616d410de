"""Texts that are near each other: by cosines, by keywords, and as copies."""
