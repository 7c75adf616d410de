"""The deep averaging network."""
