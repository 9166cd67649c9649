"""A parsed query, made to mean what it says on typed columns, or else refused."""

import re
from collections.abc import Iterator, Mapping

from sqlglot import exp

from toolrail.documents.tables.catalog import CatalogEntry
from toolrail.documents.tables.columns import Column, dotted_month, in_scale, literal
from toolrail.documents.tables.statements import QueryError
from toolrail.documents.tables.values import certain_date, plain, read_hours

_EQUALITY = (exp.EQ, exp.NEQ, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_ORDER = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Round, exp.Abs)
_CALCULATION = (*_ARITHMETIC, exp.Sum, exp.Avg)
# Their result is of the kind of their argument.
_TRANSPARENT = (exp.Paren, exp.Min, exp.Max, exp.Coalesce, exp.Window, exp.Distinct)
_SAME_SCALE = (*_TRANSPARENT, exp.Sum, exp.Avg, exp.Round, exp.Abs, exp.Add, exp.Sub, exp.Neg)
_DATE = Column("The date", "date", "", "", "")
_DATE_PATTERN = re.compile(r"[\d%_: ]*(-[\d%_][\d%_: ]*)*-?")  # for LIKE, as dates are stored


class Query:
    """The tree, and the tables that it reads by their names in it, in lower case."""

    def __init__(self, tree: exp.Expr, tables: Mapping[str, CatalogEntry]) -> None:
        self.tree, self.tables = tree, tables
        self._columns: dict[str, dict[str, Column]] = {}
        for name, entry in tables.items():
            self._columns[name] = {column.name.lower(): column for column in entry.about.columns}
        self._aliases = {alias.alias.lower(): alias.this for alias in tree.find_all(exp.Alias)}

    def sources(self, select: exp.Select) -> list[exp.Table]:
        """The stored tables in its own FROM and joins."""
        found = (table for table in select.find_all(exp.Table) if table.parent_select is select)
        return [table for table in found if table.name.lower() in self.tables]

    def resolve(self, node: exp.Column) -> tuple[str, Column] | None:
        """The table and the column. One that comes out of a subquery is known by its name."""
        name, select = node.name.lower(), node.parent_select
        candidates = []
        for source in self.sources(select) if select else []:
            if node.table.lower() in ("", source.alias_or_name.lower()):
                candidates.append(source.name.lower())
        if name not in self._aliases:
            candidates += self.tables
        for table in candidates:
            if name in self._columns[table]:
                return table, self._columns[table][name]
        return None

    def used(self) -> Iterator[tuple[exp.Column, Column]]:
        """Each place that names a stored column, with that column."""
        for node in list(self.tree.find_all(exp.Column)):
            found = self.resolve(node)
            if found:
                yield node, found[1]

    def column_in(
        self, node: exp.Expr | None, through: tuple[type[exp.Expr], ...] = _TRANSPARENT
    ) -> Column | None:
        """The column whose values an expression has: `day`, `MAX(day)`, or an alias of either."""
        followed = set()
        while node is not None:
            if isinstance(node, exp.Column):
                name, found = node.name.lower(), self.resolve(node)
                if found:
                    return found[1]
                if name in followed:  # as in `MAX(day) AS day`
                    return self._by_name(name)
                followed.add(name)
                node = self._aliases.get(name)
            elif isinstance(node, exp.Date) or node.name.lower() in ("as_date", "datetime"):
                return _DATE if isinstance(node, exp.Func) else None
            elif isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select):
                node = node.this.expressions[0].unalias()
            elif isinstance(node, through):
                node = node.this
            else:
                return None
        return None

    def _by_name(self, name: str) -> Column | None:
        for columns in self._columns.values():
            if name in columns:
                return columns[name]
        return None

    def comparisons(self) -> Iterator[tuple[exp.Expr, exp.Expr, list[exp.Expr]]]:
        """Each operator, with what it compares and the constants that it compares that with."""
        for node in list(self.tree.find_all(*_EQUALITY, *_ORDER, exp.Like, exp.Case)):
            if isinstance(node, exp.Case):
                subject, others = node.this, [branch.this for branch in node.args["ifs"]]
            elif isinstance(node, exp.Between):
                subject, others = node.this, [node.args["low"], node.args["high"]]
            elif isinstance(node, exp.In):
                subject, others = node.this, list(node.expressions)
            elif self.constant(node.this) is not None:
                subject, others = node.expression, [node.this]
            else:
                subject, others = node.this, [node.expression]
            if subject is not None:
                yield node, subject, [one for one in others if self.constant(one) is not None]

    def constant(self, node: exp.Expr) -> str | None:
        """The text of a constant, or None for anything else.

        Models also put text in double quotes, which SQLite accepts if no column is so named.
        """
        node = node.unnest()
        if isinstance(node, exp.Anonymous) and node.name == "number" and node.expressions:
            node = node.expressions[0]
        if isinstance(node, exp.Column) and node.this.args.get("quoted") and not node.table:
            is_name = self.column_in(node) or node.name.lower() in self._aliases
            return None if is_name else node.name
        return node.name if isinstance(node, exp.Literal) else None


def exact_sql(query: Query) -> str | None:
    """Changes the tree, and returns it as SQL. None if it was right as it was written."""
    before = query.tree.sql("sqlite")
    first = query.tree.find(exp.Select) or exp.Select()
    headings = [output.sql("sqlite") for output in first.expressions]

    _refuse_text(query)
    for node, subject, values in query.comparisons():
        _compare(query, node, subject, values)
    for node, column in query.used():
        if column.kind == "time" and isinstance(_operator(node), _CALCULATION):
            _wrap(node, "hours")
    for cast in list(query.tree.find_all(exp.Cast)):
        if cast.is_type("date", "datetime", "timestamp"):  # SQLite would keep only the year
            cast.replace(cast.this)
    for division in list(query.tree.find_all(exp.Div)):  # or else 7 / 2 is 3
        division.set("this", exp.Mul(this=division.this, expression=exp.Literal.number("1.0")))

    _keep_headings(first, headings)
    after = query.tree.sql("sqlite")
    return None if after == before else after


def _keep_headings(select: exp.Select, headings: list[str]) -> None:
    """Name each changed column of the result as the model wrote it."""
    for output, heading in zip(list(select.expressions), headings, strict=True):
        if output.sql("sqlite") != heading and not isinstance(output, exp.Alias):
            output.replace(exp.alias_(output, heading, quoted=True))


def advice(column: Column) -> str:
    """How to calculate with a column that stayed text."""
    if "date" in column.doubt:
        return (
            f"Ask the user for the order, then use as_date({column.name}, 'dmy'), 'mdy' or 'ymd'."
        )
    if "units" in column.doubt:
        return f"Take one unit at a time: filter with LIKE, and use number({column.name})."
    return f"number({column.name}) reads it as plain decimals; ask the user if that is right."


def _refuse_text(query: Query) -> None:
    """Refuse to calculate with text. SQLite puts '900' above '1200', and reads '1,200' as 1."""
    for node, column in query.used():
        operator = _operator(node)
        is_text = column.kind == "text"
        is_ranked = isinstance(operator, (*_ORDER, exp.Min, exp.Max))
        is_calculated = isinstance(operator, _CALCULATION)
        if is_text and column.doubt and (is_ranked or is_calculated):
            raise QueryError(f"{column.name}: {column.doubt}. {advice(column)}")
        if column.kind == "date" and is_calculated:
            raise QueryError(f"{column.name} is a date. For days, use julianday({column.name}).")
        if is_text and column.typical != "empty" and isinstance(operator, _ARITHMETIC):
            raise QueryError(
                f"{column.name} is text, such as {column.typical}. number({column.name}) reads"
                " the cells that are numbers and skips the rest; tell the user."
            )


def _compare(query: Query, node: exp.Expr, subject: exp.Expr, values: list[exp.Expr]) -> None:
    """Read each value as its column's cells were: '¥1,200' as 1200, '2024/3/5' as '2024-03-05'."""
    column = _compared_column(query, subject)
    texts = [query.constant(value) or "" for value in values]
    if not column or not any(texts):
        return
    if column.kind == "text":
        _compare_text(node, column, values)
        return
    if isinstance(node, exp.Like):
        _compare_pattern(subject, column, texts[0])
        return
    readings = [_read(text, column) for text in texts]
    read = [reading for reading in readings if reading is not None]
    if len(read) < len(readings):
        _compare_unread(node, subject, column, texts, readings)
        return
    if column.kind == "date":
        read = _compare_periods(node, subject, read)
    for value, text in zip(values, read, strict=True):
        if column.kind != "number":
            value.replace(exp.Literal.string(text))
        elif not value.is_number:
            value.replace(exp.Literal.number(text))


def _compared_column(query: Query, subject: exp.Expr) -> Column | None:
    """The column that says how to read a value. A sum of amounts is in the amounts' scale."""
    column = query.column_in(subject)
    if column:
        return column
    amount = query.column_in(subject, _SAME_SCALE)
    if amount and amount.kind != "text":
        return amount._replace(kind="number", odd_in="")
    return None


def _compare_pattern(subject: exp.Expr, column: Column, pattern: str) -> None:
    """LIKE on a typed column: words can match only its odd cells, and dates have one form."""
    if column.odd_in and not _has_digit(pattern):
        _with_odd_cells(subject, column)
    elif column.kind == "date" and not _DATE_PATTERN.fullmatch(pattern):
        raise QueryError(f"{column.name} has dates such as {column.typical}. Use = or BETWEEN.")


def _compare_unread(
    node: exp.Expr, subject: exp.Expr, column: Column, texts: list[str], readings: list[str | None]
) -> None:
    """For values that are not of the column's kind: look among its odd cells, or refuse."""
    none_is_read = not any(readings)
    are_words = none_is_read and not _has_digit("".join(texts))
    if column.odd_in and are_words and isinstance(node, (*_EQUALITY, exp.Case)):
        _with_odd_cells(subject, column)
        return
    if none_is_read and column.kind != "date" and isinstance(node, _EQUALITY):
        return  # no row has it, and the result says so
    unread = literal(texts[readings.index(None)])
    example = f", like {column.typical}" if column.typical else ""
    raise QueryError(f"{unread} is not clearly a {column.kind}. Write it as one{example}.")


def _compare_periods(node: exp.Expr, subject: exp.Expr, dates: list[str]) -> list[str]:
    """Let a year, a month or a day stand for all of it. Returns the dates to compare with."""
    lengths = {len(date) for date in dates}
    is_range = isinstance(node, exp.Between)
    if len(lengths) > 1 and not is_range:
        raise QueryError("Give only years, only months or only days in one list, or use OR.")
    _wrap(subject, "date_start", exp.Literal.number(max(lengths)))
    if is_range and len(dates[-1]) < max(lengths):
        return [*dates[:-1], dates[-1] + "~"]  # sorts after every date that starts so
    return dates


def _compare_text(node: exp.Expr, column: Column, values: list[exp.Expr]) -> None:
    for value in values:
        if value.is_number and isinstance(node, _ORDER):
            raise QueryError(
                f"{column.name} is text, such as {column.typical}. To compare numbers, use"
                f" number({column.name}), which skips the other cells; tell the user."
            )
        if value.is_number:  # SQLite would look for 1.10 as '1.1'
            value.replace(exp.Literal.string(value.name))


def _read(text: str, column: Column) -> str | None:
    """A value as the column stores it. None if it is not of the column's kind."""
    if column.kind == "date":
        return _read_period(text)
    hours = read_hours(text)
    if column.kind == "time":
        is_time = hours is not None or in_scale(text, 0) is not None
        return text if is_time else None
    number = hours if ":" in text else in_scale(text, column.scale)
    if number is None and re.fullmatch(r"[\d.]+e[-+]?\d+", text, re.IGNORECASE):
        number = float(text)
    return None if number is None else plain(float(number))


def _read_period(text: str) -> str | None:
    """A year, a month, a day or a moment, as the start of "2024-03-05 08:00:00"."""
    text = text.removesuffix("年")
    text = re.sub(r"^(\d{4})[-/](\d)$", r"\1-0\2", text)  # 2024/3
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)  # 20240305
    if len(text) == 4 and text.isdecimal():
        return text
    date = certain_date(text) or dotted_month(text)
    if date and ":" in text:  # midnight was asked for, and not the whole day
        return f"{date} 00:00:00"[:19]
    return date


def _has_digit(text: str) -> bool:
    return any(character.isdecimal() for character in text)


def _with_odd_cells(subject: exp.Expr, column: Column) -> None:
    """Compare the cells that are kept beside the numbers too, so `Amount = 'TBD'` finds one."""
    if isinstance(subject, exp.Column):
        odd = exp.column(column.odd_in, subject.table or None, quoted=True)
        both = exp.Coalesce(this=odd, expressions=[subject.copy()])
        subject.replace(exp.Collate(this=both, expression=exp.var("NOCASE")))


def _operator(node: exp.Expr) -> exp.Expr | None:
    """What works on this value."""
    parent = node.parent
    while isinstance(parent, exp.Paren | exp.Distinct | exp.Coalesce | exp.Cast):
        parent = parent.parent
    if isinstance(parent, exp.If | exp.Case) and node.arg_key != "this":
        return _operator(parent.parent if isinstance(parent.parent, exp.Case) else parent)
    return parent


def _wrap(node: exp.Expr, function: str, *arguments: exp.Expr) -> None:
    """Put a call in the node's place, with the node as its first argument."""
    call = exp.Anonymous(this=function)
    node.replace(call)
    call.set("expressions", [node, *arguments])
