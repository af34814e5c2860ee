"""Infer the delimiter and the quoting of delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ampdc.io.options import MAX_ROW_BYTES

_SAMPLE_LINE_COUNT = 60


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str  # Empty if quotation marks are literal characters.
    is_padded: bool  # Whether spaces precede quotes or delimit cells, which Arrow cannot parse.

    def parse_records(
        self, lines: Iterable[str], *, strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield each record's cells, after the number of lines up to its end."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        reader = csv.reader(
            map(str.strip, lines) if self.delimiter == " " else lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            skipinitialspace=self.is_padded,
            strict=strict,
        )
        return ((reader.line_num, cells) for cells in reader)


def infer_dialect(lines: Sequence[str], delimiter: str | None, quote: str | None) -> Dialect:
    """Choose the delimiter that gives the largest fraction of `lines` the same field count."""
    text = "".join(lines)

    def make_dialect(delimiter: str) -> Dialect:
        mark = _infer_quote(text, delimiter) if quote is None else quote
        has_padding = f"{delimiter} {mark}" in text and f'{delimiter} ""' not in text
        return Dialect(delimiter, mark, delimiter == " " or (has_padding and bool(mark)))

    def score_delimiter(delimiter: str) -> tuple[float, int]:
        if delimiter not in text:
            return 0.0, 1
        sample = (line for line in lines[:_SAMPLE_LINE_COUNT] if not line.startswith("#"))
        records = (cells for _, cells in make_dialect(delimiter).parse_records(sample))
        counts = Counter(
            len(cells) for cells in records if len(cells) > 1 or "".join(cells).strip()
        )
        width, count = max(counts.items(), key=lambda item: item[::-1], default=(1, 0))
        return (count / counts.total() if width > 1 else 0.0), width

    if delimiter is None:
        scores = {candidate: score_delimiter(candidate) for candidate in ",\t;|"}
        if not re.search(r"\D,|,\D", text):  # Every comma may be a decimal mark, so it loses a tie.
            scores[","] = (scores[","][0], 0)
        delimiter = max(scores, key=scores.__getitem__)
        has_spaced_numbers = not scores[delimiter][0] and re.search(r"\d +[-.\d]", text)
        if has_spaced_numbers and score_delimiter(" ")[0] == 1:
            delimiter = " "
    return make_dialect(delimiter)


def _infer_quote(text: str, delimiter: str) -> str:
    """Return an apostrophe only if most cells that start with one also end with one."""
    if "'" not in text:
        return '"'
    boundary = re.escape(delimiter)
    opened_count = len(re.findall(rf"(?:^|{boundary}) *'", text, re.M))
    closed_count = len(
        re.findall(rf"(?:^|{boundary}) *'[^'\n]*'(?= *({boundary}|\r|$))", text, re.M)
    )
    return "'" if 2 * closed_count > opened_count and closed_count > text.count('"') else '"'
