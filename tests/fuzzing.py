"""Damage a file's bytes."""

from hypothesis import strategies as st

_SNIPPETS = st.binary(max_size=4) | st.sampled_from(
    [b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\0", b'"', b"\n", b"\r", b",", b"\t", b"-1", b"[" * 9999]
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), _SNIPPETS), min_size=1, max_size=3)


def edited(content, edits):
    """An edit that is to remove nothing overwrites, and so keeps the layout."""
    content = bytearray(content)
    for place, n_removed, inserted in edits:
        start = int(place * len(content))
        content[start : start + (n_removed or len(inserted))] = inserted
    return bytes(content)
