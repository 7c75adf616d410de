"""Each command adds its arguments to a parser, and runs with them."""
