"""Tell whether texts need a multilingual model, before any model is downloaded."""

import re

from .._text.containers import Text

_TEXTS_READ, _CHARACTERS_READ = 500, 200
_ENGLISH = re.compile(r"\b(the|and|of|to|is|it|that|with|for|you|this|my|what|how|not|are)\b")
# Frequent words of other languages in Latin letters. English names have few of them.
_OTHER = re.compile(
    r"\b(der|das|und|ist|nicht|ein|eine|ich|sehr|mit"  # German
    r"|les|des|est|une|pas|je|dans|pour|le|et"  # French
    r"|el|que|una|por|muy|es|con|para|uma|muito"  # Spanish and Portuguese
    r"|il|che|di|molto|sono|della"  # Italian
    r"|het|een|niet|ik|zijn|och|att|og|ikke|det"  # Dutch and Scandinavian
    r"|yang|tidak|ini|itu|saya|ang|ng|kwa|ya|nie|jest|bir|ja|ei)\b"
)


def needs_multilingual(texts: list[Text]) -> bool:
    """Whether many of a sample's words lie outside ASCII, or are another language's."""
    sample = " ".join(
        (text if isinstance(text, str) else " ".join(text))[:_CHARACTERS_READ]
        for text in texts[:: len(texts) // _TEXTS_READ + 1]
    ).lower()
    words = re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\d_\u0e00-\u0eff\u3040-\u9fff]+", sample)
    n_accented = sum(not word.isascii() for word in words)
    n_foreign = n_accented + len(_OTHER.findall(sample))
    is_common = 20 * n_foreign > len(words)  # Lists of English titles have few telling words.
    return is_common and 4 * n_foreign > len(_ENGLISH.findall(sample))
