"""Look-ups turn texts into the row numbers of a table. Each kind has a file."""
