"""Finding installed fonts for the characters that matplotlib's own lacks."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from sampkit.core.errors import listed
from sampkit.core.log import warn

_DEFAULT = "DejaVu Sans"
_CJK = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH")


def families_for(texts: Iterable[str]) -> list[str]:
    """In the order to try them. A character that none has is named in a note, with a font that has it."""
    from matplotlib import font_manager

    def lacking(characters: set[str], path: str) -> set[str]:
        font = font_manager.get_font(path)
        return {each for each in characters if not font.get_char_index(ord(each))}

    families = [_DEFAULT]
    left = lacking({each for each in "".join(texts) if each.isprintable()}, font_manager.findfont(_DEFAULT))
    # The list that matplotlib keeps is cached, and lacks a font that was installed after its first run.
    paths = font_manager.findSystemFonts() if left else []
    for path in sorted(paths, key=lambda path: ("Regular" not in path, "Sans" not in path, path)):
        with suppress(OSError, RuntimeError, NotImplementedError):  # A font of bitmaps, for one, cannot be used.
            if left and (rest := lacking(left, path)) != left:
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                left = rest
    if left:
        fonts = " and ".join(sorted(set(map(_font_with, left))))
        warn(f"`plot`: no installed font has {listed(sorted(left))}. Install {fonts}, or use `format='html'`.")
    return families


def _font_with(character: str) -> str:
    script = unicodedata.name(character, "SYMBOL").replace("-", " ").split()[0]
    if script in _CJK:
        return "Noto Sans CJK"
    return "Noto Emoji" if unicodedata.category(character).startswith("S") else f"Noto Sans {script.title()}"
