"""The `sentemb` command: files in, the Python API, files out."""
