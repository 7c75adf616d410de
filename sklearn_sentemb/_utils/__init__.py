"""Plumbing that knows nothing of text or vectors."""
