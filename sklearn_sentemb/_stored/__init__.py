"""What users store, and the only place that knows that older formats existed."""
