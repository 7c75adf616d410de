"""Find the groups in a pile of texts, and describe them."""
