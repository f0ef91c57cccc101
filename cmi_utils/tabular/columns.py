"""What a column holds, and how dates and free text become numbers."""

import re
from collections import Counter
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

Kind = Literal["number", "date", "text", "category"]

DATE_START = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}-\d\d$|\d{1,2}[- ][A-Za-z]{3}|[A-Za-z]{3,9} \d"
)
DAY_FORMATS = (
    *("%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%m-%d-%Y", "%d-%m-%Y"),
    *("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y"),
    *("%b %d, %Y", "%B %d, %Y"),
)
TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
DATE_FORMATS = ("ISO8601", *(day + time for time in TIME_FORMATS for day in DAY_FORMATS))
DATE_PARTS = ("days", "month", "day of month", "weekday", "hour")
WORD = re.compile(r"\w+")
VALUES_TO_INSPECT = 300


def as_table(estimator: BaseEstimator, X: Any, reset: bool) -> pd.DataFrame:
    """Check the input of an estimator that takes a data frame of any types, or numbers."""
    if not isinstance(X, pd.DataFrame):
        X = check_array(X, ensure_all_finite=False, estimator=estimator)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    table = pd.DataFrame(X)
    if table.empty:
        raise ValueError(f"Found a table of shape {table.shape}; it needs a row and a column.")
    names = getattr(estimator, "feature_names_in_", [f"x{n}" for n in range(table.shape[1])])
    return table.set_axis(list(names), axis="columns")


def column_kind(column: pd.Series) -> Kind:
    """Free text has several words to a cell and seldom repeats. Other text is a category."""
    if pd.api.types.is_numeric_dtype(column):
        return "number"
    if date_formats(column):
        return "date"
    values = distinct_texts(column)[1]
    words = [len(text.split()) for text in _spread(values)]
    is_text = len(values) > max(20, 0.3 * column.count()) and np.mean(words) >= 3
    return "text" if is_text else "category"


def distinct_texts(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each cell's position among the distinct texts, -1 for a gap, and those texts."""
    positions, values = pd.factorize(column)
    return positions, pd.Index(np.asarray(values, object), dtype=object).map(str).astype(object)


def date_formats(column: pd.Series) -> list[str]:
    """The format that reads the most cells, if it reads nine in ten.

    If the day could come first as well as the month, that format follows.

    >>> date_formats(pd.Series(["01/02/2024", "01/03/2024"]))
    ['%m/%d/%Y', '%d/%m/%Y']
    """
    texts = distinct_texts(column)[1]
    values = _spread(texts)
    if sum(bool(DATE_START.match(text)) for text in values) <= 0.9 * len(values):
        return []
    best, most = None, 0.9
    for candidate in DATE_FORMATS:
        if (share := _parse(values, candidate).notna().mean()) > most:
            best, most = candidate, share
        if most == 1:
            break
    if best is None or not best.startswith("%m"):
        return [best] if best else []
    # A single late day settles the order, so all texts are read.
    orders = [best, f"%d{best[2]}%m{best[5:]}"]
    counts = [_parse(texts, order).notna().sum() for order in orders]
    return [order for order, count in zip(orders, counts, strict=True) if count == max(counts)]


def parse_dates(column: pd.Series, text_format: str) -> tuple[np.ndarray, pd.DatetimeIndex]:
    """Each cell's position among the distinct dates, and those dates, which end with a gap.

    A date in another format is tried as ISO, then is a gap.
    """
    positions, values = distinct_texts(column)
    dates = _parse(values, text_format)
    dates = dates.where(dates.notna(), _parse(values, "ISO8601"))
    return positions, dates.insert(len(dates), pd.NaT)


def date_parts(column: pd.Series, text_format: str) -> np.ndarray:
    """The columns of `DATE_PARTS`."""
    positions, dates = parse_dates(column, text_format)
    days = (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    parts = np.array([days, dates.month, dates.day, dates.day_of_week, dates.hour], float).T
    return parts[positions]


def common_words(column: pd.Series, count: int) -> list[str]:
    """The words that occur in the most distinct texts, and in at least two."""
    texts = _spread(distinct_texts(column)[1], 20_000)
    found = Counter(word for text in texts for word in _words(text))
    return [word for word, times in found.most_common(count) if times > 1]


def word_matrix(column: pd.Series, words: list[str]) -> csr_array:
    """A one wherever a row's text holds one of `words`."""
    positions, texts = distinct_texts(column)
    known = {word: number for number, word in enumerate(words)}
    hits = [[known[word] for word in _words(text) if word in known] for text in [*texts, ""]]
    ends = np.cumsum([0, *map(len, hits)])
    flat = np.array([number for row in hits for number in row], int)
    return csr_array((np.ones(len(flat)), flat, ends), shape=(len(hits), len(words)))[positions]


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(WORD.findall(text.lower())))


def _spread(values: pd.Index, count: int = VALUES_TO_INSPECT) -> pd.Index:
    return values[:: 1 + len(values) // count]


def _parse(values: pd.Index, text_format: str) -> pd.DatetimeIndex:
    return pd.to_datetime(values, format=text_format, errors="coerce", utc=True)
