"""Tables of word vectors, and their files."""
