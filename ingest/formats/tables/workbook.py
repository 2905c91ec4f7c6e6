"""The tables on the sheets of an xlsx or OpenDocument workbook."""

import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta

from perflake.errors import BadFile
from perflake.ingest.formats.tables import strips
from perflake.ingest.formats.tables.block import Row
from perflake.ingest.formats.tables.cell_table import MAX_COLUMNS, CellTable

MAGIC = b"PK\x03\x04"
SUFFIXES = (".xlsx", ".xlsm", ".ods")
_MOST_UNPACKED_BYTES = 256 << 20


def read(data: bytes, is_known: Callable[[str], bool]) -> list[CellTable]:
    """Return the tables of all sheets. A table's title begins with the name of its sheet."""
    tables = []
    for name, rows in _sheets(data):
        for table in strips.tables_of(rows, is_known):
            table.title = f"{name}; {table.title}".strip("; ")
            tables.append(table)
    return tables


def _sheets(data: bytes) -> list[tuple[str, list[Row]]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        if sum(size for name, size in sizes.items() if name.endswith("xml")) > _MOST_UNPACKED_BYTES:
            raise BadFile("the workbook holds more than 256 MiB of cells. Save its sheets as CSV")
        return _ods_sheets(data) if "content.xml" in sizes else _xlsx_sheets(data)
    except BadFile:
        raise
    except Exception as error:  # The libraries pass on whatever their zip and XML readers raise.
        raise BadFile(f"it is not a whole workbook ({str(error)[:100]}). Save or copy it again") from None


def _xlsx_sheets(data: bytes) -> list[tuple[str, list[Row]]]:
    """calamine reads these too, but refuses some that Excel has saved, for the dates of their zip entries."""
    import openpyxl  # Importing it takes 200 ms.

    with warnings.catch_warnings(action="ignore"):  # They are about styles that it does not know.
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state a wrong size.
        return [(sheet.title, list(_rows(sheet.iter_rows(values_only=True)))) for sheet in book.worksheets]


def _ods_sheets(data: bytes) -> list[tuple[str, list[Row]]]:
    from python_calamine import CalamineWorkbook  # Few ingests need it.

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    return [(sheet.name, list(_rows(sheet.to_python(skip_empty_area=False)))) for sheet in sheets]


def _rows(lines: Iterable[Sequence[object]]) -> Iterator[Row]:
    """Yield the rows that are not empty, and one empty row for each gap between them."""
    after_gap = True
    for line, values in enumerate(lines, 1):
        cells = [_text(value) for value in values[:MAX_COLUMNS]]
        if any(cells) or not after_gap:
            yield Row(line, cells)
        after_gap = not any(cells)


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        text = f"{value:.15g}"
        # A fourth decimal shows that the point groups no digits.
        return text + "0" if len(text.partition(".")[2]) == 3 else text
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.6f} s"
    if isinstance(value, datetime | time):
        return value.isoformat()
    return str(value).strip()
