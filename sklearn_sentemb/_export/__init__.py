"""Models as ONNX graphs, in a folder that runs without this library."""
