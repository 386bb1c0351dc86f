"""Small pieces of the sentences that are shown to people."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal

SIGNS = "$€£¥₹"
_WIDE = Context(prec=400, rounding=ROUND_HALF_UP)


def one_line(text: str) -> str:
    return " ".join(text.split())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    *others, last = names if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(others)} and {last}" if others else last


def clock_time(seconds: float) -> str:
    """As a player shows it: 4:07, or 1:04:07."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def figure(value: float | Decimal, unit: str = "", is_exact: bool = False) -> str:
    """To two places, or to six if it `is_exact`, but never to fewer than four digits."""
    # The last digits of a long sum of floats are noise.
    number = Decimal(f"{value:.14g}") if isinstance(value, float) else Decimal(value)
    if not number.is_finite():
        return "too large a number"
    places = max(6 if is_exact else 2, 3 - number.adjusted())
    whole, _, fraction = f"{abs(number).quantize(Decimal(1).scaleb(-places), context=_WIDE):,f}".partition(".")
    is_money, fraction = unit[:1] in tuple(SIGNS), fraction.rstrip("0")
    text = f"{whole}.{fraction:0<{2 * is_money}}" if fraction else whole
    text = f"{unit[0]}{text} {unit[1:].strip()}".strip() if is_money else f"{text}{' ' * (unit not in ('', '%'))}{unit}"
    return f"-{text}" if number < 0 else text
