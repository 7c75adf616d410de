"""Pretrained transformers as plain data, and their ONNX graph. Nothing here imports PyTorch."""
