"""Writes a list item's number in one of Word's numbering formats, by whose names the other formats' go too."""

_ALPHABETS = {
    "lowerLetter": "abcdefghijklmnopqrstuvwxyz",
    "α": "αβγδεζηθικλμνξοπρστυφχψω",
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "arabicAbjad": "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ",
    "hebrew2": "אבגדהוזחטיכלמנסעפצקרשת",
    "ganada": "가나다라마바사아자차카타파하",
    "aiueoFullWidth": "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
}
_ALIKE = {
    "upperLetter": "lowerLetter",
    "upperRoman": "lowerRoman",
    "Α": "α",
    "russianUpper": "russianLower",
    "decimalEnclosedCircleChinese": "decimalEnclosedCircle",
}
_WIDTHS = {"decimal": 1, "decimalHalfWidth": 1, "decimalFullWidth": 1, "decimalZero": 2, "001": 3, "0001": 4}
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10}
_ROMAN |= {"ix": 9, "v": 5, "iv": 4, "i": 1}
_WORDS = {
    "cardinalText": "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen Fourteen Fifteen "
    "Sixteen Seventeen Eighteen Nineteen Twenty",
    "ordinalText": "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh Twelfth Thirteenth "
    "Fourteenth Fifteenth Sixteenth Seventeenth Eighteenth Nineteenth Twentieth",
}
_HAN = ("", *"一二三四五六七八九")
_MOST = 4000


def numeral(value: int, style: str) -> str:
    """In a format that is not known, or past its end, it is the same number in digits."""
    if style in _ALIKE:
        return numeral(value, _ALIKE[style]).upper()
    if style in ("none", "bullet"):
        return ""
    if style in _WIDTHS or not 0 < value < _MOST:
        return str(value).zfill(_WIDTHS.get(style, 1))
    if style == "lowerRoman":
        letters = next(letters for letters, worth in _ROMAN.items() if worth <= value)
        return letters + (numeral(rest, style) if (rest := value - _ROMAN[letters]) else "")
    if (alphabet := _ALPHABETS.get(style)) and (value <= len(alphabet) or alphabet[0].islower()):
        rounds, at = divmod(value - 1, len(alphabet))
        return alphabet[at] * (rounds + 1)
    if value <= len(words := _WORDS.get(style, "").split()):
        return words[value - 1]
    tens, ones = divmod(value, 10)
    if style == "ordinal":
        return str(value) + ("th" if tens % 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(ones, "th"))
    if style.startswith(("chineseCounting", "japaneseCounting", "taiwaneseCounting")) and tens < len(_HAN):
        return _HAN[tens] * (tens > 1) + "十" * (tens > 0) + _HAN[ones]
    return str(value)
