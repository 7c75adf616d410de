"""Encoders: modules from a padded batch of words to one vector for each text."""
