"""Telling numbers from words, with a decimal point or a decimal comma."""

import re

import pyarrow as pa
import pyarrow.compute as pc

GAPS = ("", "na", "n/a", "#n/a", "nan", "null", "<na>")
GAPS_AMONG_NUMBERS = (*GAPS, "none", "?", "-", "–", "—", ".")
GROUPING = {".": ",", ",": "."}
SPACING = " \u00a0\u202f'\u2019"


def is_gap(values: pa.Array, gaps: tuple[str, ...] = GAPS) -> pa.Array:
    return pc.is_in(pc.utf8_lower(values), pa.array(gaps))


def is_number(values: pa.Array, mark: str) -> pa.Array:
    """Which texts are numbers if `mark` is the decimal mark."""
    point = re.escape(mark)
    whole = rf"(\d+|[1-9]\d{{0,2}}([{GROUPING[mark]}{SPACING}]\d{{3}})+)"
    pattern = rf"^[-+−]?(({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+)?|inf|infinity)$"
    return pc.match_substring_regex(values, pattern, ignore_case=True)


def possible_marks(values: pa.Array) -> list[str]:
    """The decimal marks under which every text is a number or a gap.

    >>> [possible_marks(pa.array([text])) for text in ("1,5", "1.234", "0.234", "one")]
    [[','], ['.', ','], ['.'], []]
    """
    filled = values.filter(pc.invert(is_gap(values, GAPS_AMONG_NUMBERS)))
    return [mark for mark in GROUPING if pc.all(is_number(filled, mark), min_count=0).as_py()]


def to_numbers(values: pa.Array, mark: str) -> pa.Array:
    digits = pc.if_else(is_gap(values, GAPS_AMONG_NUMBERS), None, values)
    digits = pc.replace_substring_regex(digits, f"[+{GROUPING[mark]}{SPACING}]", "")
    return pc.replace_substring(pc.replace_substring(digits, mark, "."), "−", "-").cast("float64")


def is_word(values: pa.Array) -> pa.Array:
    numeric = pc.or_(is_number(values, "."), is_number(values, ","))
    return pc.invert(pc.or_(numeric, is_gap(values, GAPS_AMONG_NUMBERS)))
