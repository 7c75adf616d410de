"""The five trainable encoders. Their networks and objectives are in `_torch`."""
