"""The file formats of vectors."""
