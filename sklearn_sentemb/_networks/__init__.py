"""The PyTorch encoders. Only `nets/` imports PyTorch, and only when it is needed."""
