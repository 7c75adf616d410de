"""From containers of text to arrays of token ids."""
