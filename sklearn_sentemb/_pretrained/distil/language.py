"""Tell when a model does not know the texts' language."""

import re
import unicodedata

from ..._text.lookups.pieces import PieceLookup
from ..._utils.warn import warn
from ...exceptions import UnknownTokensWarning
from ..default_model import MULTILINGUAL

_FEWEST_LETTERS = 20
_MOST_PIECES_PER_LETTER = 0.75  # Near 1, the model spells words out. English has about 0.25.


def warn_if_foreign(lookup: PieceLookup, texts: list[str], model: object) -> None:
    words = " ".join(re.findall(r"[^\W\d_]+", " ".join(texts[:500])))
    # An ideograph or a syllable says as much as two letters.
    letters = sum(1 + (unicodedata.east_asian_width(one) == "W") for one in words if one != " ")
    ids = lookup.pieces.prepare([words])().ids
    unknown = int((ids == lookup.pieces.unknown_id).sum())
    is_spelled = letters >= _FEWEST_LETTERS and len(ids) > _MOST_PIECES_PER_LETTER * letters
    if 3 * unknown > len(ids) or is_spelled:
        warn(
            f"{model} does not seem to know the texts' language: it cuts {letters} letters into "
            f"{len(ids)} pieces, of which {unknown} are unknown, so the vectors will mean little. "
            f'Try model="{MULTILINGUAL}".',
            UnknownTokensWarning,
        )
