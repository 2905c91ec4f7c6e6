"""Finds the tables among a file's rows: their headers, their captions and the rows that belong to them."""

import re
from collections.abc import Callable, Iterable

from perflake.errors import BadFile
from perflake.ingest.formats.tables import header_rows
from perflake.ingest.formats.tables.block import Block, Row, Stretch, table_of
from perflake.ingest.formats.tables.cell_table import (
    MAX_COLUMNS,
    CellTable,
    tidy_header,
)
from perflake.ingest.formats.tables.cells import are_plain, is_missing, is_number, quantity
from perflake.ingest.formats.tables.listed_times import lists_times

_RULE_CHARACTERS = " \t\n\xa0-=:+_*~|─━═┌┐└┘├┤┬┴┼╭╮╯╰┏┓┡┩┳╇"
_COMMENT = re.compile(r"#(?!\d|[A-Z/0]+[!?]|N/A)|//|% ")
_ROW_PUT_ASIDE = re.compile(r"(?:[\d.]+[\s,;]+){2}\d")  # a row that was made a comment
_IMAGE = "!["  # in Markdown
_MOST_CAPTIONS = 12
_MOST_PENDING_ROWS = 1000


def tables_of(
    rows: Iterable[Row | Stretch], is_known: Callable[[str], bool], printed: bool = False
) -> list[CellTable]:
    """Return the tables among the rows. In a `printed` table, every row has a cell in every column."""
    finder = _Finder(is_known, printed)
    for row in rows:
        if isinstance(row, Stretch):
            finder.add_stretch(row)
        else:
            finder.add(row)
    blocks = finder.finish()
    tables = [table_of(block) for block in blocks]
    for table in tables:
        table.footer = _captions(finder.pending)
    # The first table has the file's title above its own caption, which is as long as the second's.
    if len(tables) > 1 and len(tables[0].captions) > len(tables[1].captions):
        extra = len(tables[0].captions) - max(len(tables[1].captions), 1)
        for table in tables:
            table.title = " ".join(blocks[0].captions[:extra])
        tables[0].captions = tables[0].captions[extra:]
    return tables


class _Finder:
    """Takes rows one at a time. What a row without numbers is, only the next row with numbers shows."""

    def __init__(self, is_known: Callable[[str], bool], printed: bool) -> None:
        self.is_known = is_known
        self.printed = printed
        self.blocks: list[Block] = []
        self.pending: list[Row] = []  # the rows since the last row of results; an empty one is a gap

    def add(self, row: Row) -> None:
        cells = row.cells
        if self._continues_table(row):
            self._append(row)
        elif not "".join(cells).strip(_RULE_CHARACTERS) or cells[0].startswith("```"):
            if not self.pending or self.pending[-1].cells:
                self.pending.append(Row(row.line, []))
        elif _is_comment(row) or not self._has_results(row):
            self.pending.append(row)
            if len(self.pending) > _MOST_PENDING_ROWS:
                self._keep_runs_without_numbers()
                del self.pending[:-_MOST_CAPTIONS]
        else:
            self._place(row)

    def add_stretch(self, stretch: Stretch) -> None:
        block = self.blocks[-1] if self.blocks and not self.pending else None
        if block and _are_plain_rows(stretch.rows, block):
            block.move_rows_to_columns()
            block.rows = stretch.rows
            block.lines += range(stretch.line, stretch.line + len(stretch.rows))
            return
        for row in stretch.singly():
            self.add(row)

    def _continues_table(self, row: Row) -> bool:
        """Return whether the row is plainly one more of the current table, as nearly all are."""
        if self.pending or not self.blocks or len(row.cells) != self.blocks[-1].width:
            return False
        return self._has_results(row) and not _is_comment(row) and row.cells != self.blocks[-1].header

    def _has_results(self, row: Row) -> bool:
        if len(row.cells) == 1 and self.blocks and self.blocks[-1].width > 1 and not row.is_last:
            return False
        if any(map(is_number, reversed(row.cells))):
            return True
        return bool(self.blocks) and lists_times(self.blocks[-1].header or [], row.cells)

    def _place(self, row: Row) -> None:
        """Put a row with numbers into the current table or a new one, or keep it as a possible header."""
        block = self.blocks[-1] if self.blocks else None
        may_begin = (block is None or bool(self.pending)) and header_rows.may_be_numbered(row.cells)
        repeats_header = block is not None and row.cells[: block.width] == block.header
        start = None if repeats_header else self._header_position(row)
        if self._joins_header(row):
            return
        if start is not None:
            self._begin(start, row)
        elif repeats_header or (may_begin and not self._fits(row)):
            self.pending.append(row)
            return
        elif block is None or self._breaks_shape(row):
            self._flush_numbered()
            self._start_block(None, _width(row.cells), _captions(self.pending))
        elif self.printed and len(row.cells) != block.width and not row.is_last:
            if 2 * sum(map(is_number, row.cells)) > len(row.cells):  # Otherwise it is a line of a log.
                block.unfit.append(row.line)
            self.pending.append(row)
            return
        else:
            self._keep_runs_without_numbers()
            if captions := _captions(self.pending):
                self._start_block(block.header, block.width, captions)
        self.pending = []
        self._append(row)

    def _joins_header(self, row: Row) -> bool:
        """Join a row such as `N,1,2,4` with the row above it, if that is such as `,Time,,`."""
        above = self.pending[-1] if self.pending else None
        if not above or self.printed or not above.cells or any(map(is_number, above.cells)):
            return False
        if above.cells[0] and row.cells[0]:
            return False  # Only one of the two names the first column.
        if joined := header_rows.with_numbers_below(above.cells, row.cells):
            self.pending[-1] = above._replace(cells=joined)
        return joined is not None

    def _fits(self, row: Row) -> bool:
        """Return whether a row that could be a header of numbers is rather one more row of the table."""
        if not self.blocks or not self.blocks[-1].rows:
            return False
        above = self.blocks[-1].rows[-1]
        same_start = is_number(above[0]) == is_number(row.cells[0]) and bool(row.cells[0])
        return len(above) == _width(row.cells) and same_start and row.cells != self.blocks[-1].header

    def _breaks_shape(self, row: Row) -> bool:
        """Return whether a row cannot belong to the current table. A header holds most rows to its width."""
        block = self.blocks[-1]
        if self.pending and _is_scratch_work(row, block):
            return True
        if block.header is not None or row.is_last or _width(row.cells) == block.width:
            return False
        return self.printed or bool(self.pending) or len(block.rows) < 2 or _width(row.cells) > block.width

    def _header_position(self, first: Row) -> int | None:
        """Return which of the pending rows is the header of a table that begins with this row."""
        best, best_score = None, (0, 0)
        for position in range(max(len(self.pending) - _MOST_CAPTIONS, 0), len(self.pending)):
            names = self._names(self.pending[position], first)
            if names is None or header_rows.is_sentence(names) or not self._may_be_header(position, names):
                continue
            filled = [name for name in names if name]
            score = (len({name for name in filled if self.is_known(name)}), len(filled))
            # A full row of names outranks a comment above it, such as `#measure:,time(s),,`.
            is_full = len(filled) == _width(first.cells) > 2 and not _is_comment(self.pending[position])
            if score >= best_score or (is_full and best is not None and _is_a_setting(self.pending[best])):
                best, best_score = position, score
        return best

    def _names(self, row: Row, first: Row) -> list[str] | None:
        """Return a row's cells as the headers of the row `first`, if they can be."""
        if _is_comment(row) and len(row.cells) > 0:
            names = header_rows.from_comment(row.cells, row.separator, _width(first.cells), self.is_known)
            # Of several comments, any may have as many words as there are columns.
            is_last = all(not _is_comment(other) for other in self.pending[self.pending.index(row) + 1 :])
            return names if names and (is_last or any(map(self.is_known, names))) else None
        names = header_rows.with_repetitions([tidy_header(cell) for cell in row.cells], first.cells)
        filled = [name for name in names if name]
        if not filled or header_rows.units_of(names):
            return None
        if any(map(is_number, filled)) and not header_rows.is_numbered(names, first.cells):
            return None
        if self.printed:
            return header_rows.of_width(row.cells, len(first.cells))
        if len(filled) == 1 and not self.is_known(filled[0]) and len(first.cells) > 1:
            return None
        if len(filled) == 1 and len(names) < _width(first.cells):
            return header_rows.of_width(row.cells, _width(first.cells))
        plainly = len(filled) > 1 and any(map(self.is_known, filled))
        return names if plainly or len(names) >= _width(first.cells) - 1 else None

    def _may_be_header(self, position: int, names: list[str]) -> bool:
        """Return whether a pending row is a header, and not a run of the current table that has no values."""
        if not self.blocks or self.blocks[-1].header is None or self.printed:
            return True
        block = self.blocks[-1]
        filled = [name for name in names if name]
        if len(set(filled).intersection(block.header or ())) > (len(filled) > 2) or names == block.header:
            return True
        if any(map(is_missing, filled)) or len(filled) < 2:
            return False
        in_column = any(row[0] == names[0] for row in block.rows[-_MOST_PENDING_ROWS:])
        is_wider = len(filled) > block.width
        return not in_column and (position > 0 or is_wider or any(map(self.is_known, filled)))

    def _begin(self, position: int, first: Row) -> None:
        """Begin the table whose header is this pending row, or go on with one whose header is repeated."""
        header = self._names(self.pending[position], first) or []
        above, below = self.pending[:position], self.pending[position + 1 :]
        for row in below:
            header = header_rows.with_units(header, row.cells)
        if above and (grouped := header_rows.with_groups(header, above[-1].cells)):
            header, above = grouped, above[:-1]
        # After a gap, words above a header are its caption, in however many cells.
        gap = next((at for at, row in enumerate(above) if not row.cells), len(above))
        self.pending = above[:gap]
        self._keep_runs_without_numbers()
        captions = self._preamble(header) + _captions(self.pending + above[gap:])
        self.pending = [row for row in below if not header_rows.units_of(row.cells)]
        width = max(_width(header), _width(first.cells) if len(header) >= len(first.cells) else 0)
        if not self.blocks or self.blocks[-1].header != header[:width] or captions:
            self._start_block(header[:width], width, captions)
        self._keep_runs_without_numbers()
        self.blocks[-1].captions += _captions(self.pending)

    def _preamble(self, header: list[str]) -> list[str]:
        """Take back rows such as `Exported,2025`, which stand above the file's first header."""
        for block in self.blocks:
            is_known = any(map(self.is_known, filter(None, block.header or ())))
            is_table = block.header is not None and (is_known or block.width >= _width(header))
            if is_table or (len(block.rows) > 2 and not _are_pairs(block)):
                return []
        captions = []
        for block in self.blocks:
            rows = [block.header or [], *block.rows]
            captions += [*block.captions, *(" ".join(filter(None, row)) for row in rows if row)]
        self.blocks = []
        return captions[-_MOST_CAPTIONS:]

    def _start_block(self, header: list[str] | None, width: int, captions: list[str]) -> None:
        if width > MAX_COLUMNS:
            raise BadFile(f"the table has more than {MAX_COLUMNS} columns")
        self.blocks.append(Block(header, width, captions))

    def _flush_numbered(self) -> None:
        """Keep the pending rows that looked like a header of numbers, and turned out to be none."""
        rows = [
            row for row in self.pending if not _is_comment(row) and header_rows.may_be_numbered(row.cells)
        ]
        # Among a log's lines they are sentences, unless the file holds nothing else.
        if not rows or (
            self.printed and (len(rows) < 3 or len(rows) < sum(bool(r.cells) for r in self.pending))
        ):
            return
        self.pending = [row for row in self.pending if row not in rows]
        for row in rows:
            if not self.blocks or self.blocks[-1].width != _width(row.cells):
                self._start_block(None, _width(row.cells), _captions(self.pending))
                self.pending = []
            self._append(row)

    def _keep_runs_without_numbers(self) -> None:
        """Move the pending rows that have the current table's cells into it. The others are captions."""
        if not self.blocks:
            return
        block, others = self.blocks[-1], []
        for row in self.pending:
            if self._is_run_without_numbers(row, block):
                self._append(row)
            elif [tidy_header(cell) for cell in row.cells[: block.width]] != block.header:
                others.append(row)
        self.pending = others

    def _is_run_without_numbers(self, row: Row, block: Block) -> bool:
        if not row.cells or _is_comment(row):
            return False
        if [tidy_header(cell) for cell in row.cells[: block.width]] == block.header:
            return False
        if self.printed:
            return len(row.cells) == block.width and any(map(is_missing, row.cells))
        if len(row.filled) > 1 or block.width == 1 or (row.is_last and len(row.cells) > 1):
            return True
        # A lone name is a run without its time only where names stand in that column.
        is_name = bool(block.rows) and not is_number(block.rows[-1][0]) and " " not in row.filled[0]
        return block.width == 2 == len(row.cells) and is_name

    def _append(self, row: Row) -> None:
        block = self.blocks[-1]
        cells = row.cells
        if len(cells) > block.width and any(cells[block.width :]):
            block.too_wide.append(row)
            return
        if row.in_quotes:
            block.losses.append(f"line {row.line} was left out: the file stops inside its quotation marks")
            return
        if row.is_last and (len(cells) < block.width or (row.is_open and len(cells) == block.width)):
            block.open_cell = len(cells) - 1
        if len(cells) < block.width:
            block.lacking[row.line] = block.width - len(cells)
        if len(cells) != block.width:
            cells = cells[: block.width] + [""] * (block.width - len(cells))
        block.lines.append(row.line)
        block.rows.append(cells)

    def finish(self) -> list[Block]:
        if not self.blocks:
            self._flush_numbered()
        if not self.blocks:
            self._begin_without_numbers()
        self._keep_runs_without_numbers()
        return self.blocks

    def _begin_without_numbers(self) -> None:
        """Begin a table that has a known header and no plain number, so that its reader can say why."""
        for position, row in enumerate(self.pending):
            names = [tidy_header(cell) for cell in row.cells]
            below = [other.cells for other in self.pending[position + 1 :] if other.cells]
            has_quantity = bool(below) and len(below[0]) == len(names) and any(map(quantity, below[0]))
            if any(map(self.is_known, filter(None, names))) and (has_quantity or not self.printed):
                self._start_block(names[: _width(names)], _width(names), [])
                self.pending = self.pending[position + 1 :]
                return


def _is_a_setting(row: Row) -> bool:
    return _is_comment(row) and _width(row.cells) == 2


def _captions(rows: list[Row]) -> list[str]:
    texts = [row.text.lstrip("#/% ").strip(_RULE_CHARACTERS) for row in rows[-_MOST_CAPTIONS:]]
    return [text for text in texts if text and not _ROW_PUT_ASIDE.match(text) and _IMAGE not in text]


def _are_plain_rows(rows: list[list[str]], block: Block) -> bool:
    """Return whether each row has the block's width and a number, and is no comment and no header."""
    if set(map(len, rows)) != {block.width} or block.header in rows:
        return False
    columns = list(zip(*rows, strict=True))
    has_comment = any(_COMMENT.match(cell.strip()) for cell in set(columns[0]))
    return not has_comment and any(map(are_plain, reversed(columns)))


def _is_scratch_work(row: Row, block: Block) -> bool:
    """Return whether a row after a gap is a few numbers below a full table, as sums in a spreadsheet are."""
    above = block.rows[-3:]
    is_full = len(above) == 3 and all(map(all, above))
    return is_full and not row.cells[0] and 2 * len(row.filled) <= block.width


def _is_comment(row: Row) -> bool:
    if not row.cells:
        return False
    # Between spaces, `#2 24 4.7` is a row that was made a comment. Between commas, `#2` numbers a run.
    is_put_aside = row.separator in " \t" and row.cells[0][:1] == "#" and row.cells[0][1:2].isdigit()
    return is_put_aside or _COMMENT.match(row.cells[0]) is not None


def _width(cells: list[str]) -> int:
    """Return the number of cells up to the last that is not empty."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width


def _are_pairs(block: Block) -> bool:
    """Return whether each row is a different name and its value."""
    names = [row[0] for row in block.rows]
    return block.width == 2 and len(set(names)) == len(names) and not any(map(is_number, names))
