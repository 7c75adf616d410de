"""Migrations of tokenizers and of tables of word vectors."""

from ..._utils.arrays import State


def tokenizer(state: State) -> State:
    """Its rules were four flags, of which each release had one combination."""
    if (flags := state["_declared"].get("rules")) is None:
        return state
    name = "usual" if flags["lowers_titles"] else "titles as written"
    return state | {"_declared": {}, "rule_set": name if flags["folds_variants"] else "plain"}


def word_vectors(state: State) -> State:
    """Every table of word pieces had limits on a text's length, which were mostly None."""
    if "folds_variants" in state:
        state["spelling"] = "folded" if state.pop("folds_variants") else "plain"
    if state["lookup"] == "word pieces":
        limits = dict(state.pop("reading"))
        state["skips_unknown"] = limits.pop("skips_unknown")
        if (limits["most_characters"], limits["most_pieces"]) != (None, None):
            state |= {"lookup": "truncated word pieces", "limits": limits}
    return state
