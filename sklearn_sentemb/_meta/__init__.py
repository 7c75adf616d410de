"""Classifiers and encoders that are built from other estimators."""
