"""Sparse features of texts and frames, and the linear SVM that reads them."""
