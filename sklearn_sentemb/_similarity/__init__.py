"""Estimators that compare texts, built on any embedder."""
