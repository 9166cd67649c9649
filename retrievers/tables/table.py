"""A table as a reader hands it over."""

from dataclasses import dataclass, field


@dataclass
class Table:
    """Text in rows and columns.

    Attributes:
        cells: The rows as the file has them. A cell that is merged down is repeated in each row,
            and one that is merged across is followed by empty cells.
        caption: Its own title, or else the nearest heading. It goes into the table's name.
        place: What its passages have in their metadata: a "heading", "page" or "sheet".
        tidy: The first row is the header and every other row a record, so no title, second
            header or total is looked for.
    """

    cells: list[list[str]]
    caption: str = ""
    place: dict[str, str | int] = field(default_factory=dict)
    tidy: bool = False
