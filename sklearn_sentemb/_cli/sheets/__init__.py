"""Read and write the user's data files, as Arrow tables."""
