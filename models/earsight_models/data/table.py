"""Reads a CSV file as spreadsheets save it, and adds rows to one."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from earsight_server.errors import BadInput

DELIMITERS = ",;\t|"


class Table:
    """The header is the first line that names all the wanted columns, in any order and case. That
    line also shows the delimiter. Cells are stripped, and empty rows are left out."""

    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        try:
            self._text = path.read_text(encoding="utf-8-sig")
        except UnicodeError as error:
            raise BadInput(f'{path} is not UTF-8 text: save it as "CSV UTF-8"') from error
        self._path = path
        for self._delimiter in DELIMITERS:
            rows = self._rows()
            header = next((row for _, row in rows if set(wanted) <= set(_names(row))), None)
            if header:
                break
        else:
            raise BadInput(f"{path} has no line that names the columns {', '.join(wanted)}")
        self._columns = _names(header)
        if twice := [name for name in wanted if self._columns.count(name) > 1]:
            raise BadInput(f"{path} has two columns named {twice[0]!r}")
        self.lines: list[int] = []
        self.rows: list[dict[str, str]] = []
        for line, row in rows:
            if any(row[len(header) :]):
                cause = f"a cell that holds {self._delimiter!r} needs quotes"
                raise BadInput(f"{path}, line {line}, has more cells than the header: {cause}")
            if any(row) and _names(row) != self._columns:
                self.lines.append(line)
                self.rows.append(dict(zip(self._columns, row + [""] * len(header), strict=False)))

    def _rows(self) -> Iterable[tuple[int, list[str]]]:
        file = io.StringIO(self._text)
        reader = csv.reader(file, delimiter=self._delimiter, skipinitialspace=True)
        try:
            for row in reader:
                yield reader.line_num, [cell.strip() for cell in row]
        except csv.Error as error:
            raise BadInput(f"{self._path}, line {reader.line_num}: {error}") from error

    def append(self, rows: Iterable[Mapping[str, object]]) -> None:
        """Leaves all that the file holds as it is."""
        with self._path.open("a", encoding="utf-8", newline="") as file:
            file.write("" if self._text.endswith("\n") else "\r\n")
            writer = csv.writer(file, delimiter=self._delimiter)
            writer.writerows([row.get(name, "") for name in self._columns] for row in rows)


def _names(row: Sequence[str]) -> list[str]:
    return [cell.casefold() for cell in row]
