"""A table as a reader hands it over."""

from dataclasses import dataclass, field

from toolrail.documents.tables.layout import Grid


@dataclass
class Table:
    """Text in rows and columns.

    Attributes:
        cells: The rows as the file has them, or a Grid if the reader knows their layout. A cell
            that is merged down is repeated in each row, and one that is merged across is followed
            by empty cells.
        caption: Its own title, or else the nearest heading. It goes into the table's name.
        place: What its passages have in their metadata: a "heading", "page" or "sheet".
        semicolons: It comes from a file with semicolons, where a comma may be a decimal mark.
        above: The headings over its caption, which tell two tables with one caption apart.
        notes: The lines just over it, which may state its scale and currency.
    """

    cells: list[list[str]] | Grid
    caption: str = ""
    place: dict[str, str | int] = field(default_factory=dict)
    semicolons: bool = False
    above: list[str] = field(default_factory=list)
    notes: str = ""
