"""Objectives: training examples, and the loss of a batch of them."""
