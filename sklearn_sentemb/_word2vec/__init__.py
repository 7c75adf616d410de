"""word2vec, doc2vec and their trainer."""
