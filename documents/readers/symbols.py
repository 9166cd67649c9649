"""Tick boxes and signs that symbol fonts keep at the codes of other characters."""

_FONTS: dict[str, dict[int, str]] = {
    "wingdings2": {
        **dict.fromkeys([0x2A, 0x30, 0xA3], "☐"),
        **dict.fromkeys([0x51, 0x53, 0x54], "☒"),
        0x52: "☑",
        0x50: "✓",
        0x4F: "✗",
        0xA2: "■",
    },
    "wingdings3": {},
    "wingdings": {
        **dict.fromkeys([0x6F, 0x70, 0x71, 0x72, 0xA8], "☐"),
        **dict.fromkeys([0x78, 0xFD], "☒"),
        0xFE: "☑",
        0xFC: "✓",
        0xFB: "✗",
        0x6E: "■",
    },
    "symbol": {0xA3: "≤", 0xB3: "≥", 0xB1: "±", 0xB4: "×", 0xB0: "°", 0x6D: "μ", 0x2D: "-"},
}
MARKS = "☐☑☒✓✗■□"


def symbol(font: str, code: int) -> str:
    """What a font draws for a code, or nothing if that is not known to mean anything.

    Programs write the code either as it is or with 0xF000 added.
    """
    name = font.lower().replace(" ", "").replace("-", "").rpartition("+")[2]
    for known, signs in _FONTS.items():
        if name.startswith(known):
            return signs.get(code & 0xFF, "")
    return ""
