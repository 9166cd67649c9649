"""Small PDF, Word and Excel files, and toy embeddings, for tests."""

import io

from langchain_core.embeddings import Embeddings


def texts(passages):
    assert isinstance(passages, list), passages
    return [passage.page_content for passage in passages]


def saved(save):
    stream = io.BytesIO()
    save(stream)
    return stream.getvalue()


def pdf(*pages, password=None):
    """Each page's lines, one under another."""
    return drawn(*(paragraph(text, 750, size=12) for text in pages), password=password)


def put(text, x, y, size=10, font="F"):
    """Font F takes any script, and is one em wide. H is Helvetica, and B its bold."""
    codes = text.encode("utf-16-be" if font == "F" else "cp1252").hex()
    return f"BT /{font} {size} Tf {x} {y} Td <{codes}> Tj ET "


def paragraph(text, y, x=50, size=10, font="F"):
    lines = enumerate(text.splitlines())
    return "".join(put(line, x, y - 1.4 * size * at, size, font) for at, line in lines)


def table(rows, y, width=110, ruled=True, font="F"):
    """Rows 30 points high, drawn column by column. A cell may have two lines."""
    xs = [50 + width * at for at in range(len(rows[0]) + 1)]
    ys = [y - 30 * at for at in range(len(rows) + 1)]
    rules = [f"{x} {ys[0]} m {x} {ys[-1]} l S " for x in xs]
    rules += [f"{xs[0]} {y} {xs[-1] - xs[0]} 0.5 re f " for y in ys]
    cells = [
        paragraph(row[column], ys[at] - 11, xs[column] + 3, font=font)
        for column in reversed(range(len(rows[0])))
        for at, row in enumerate(rows)
    ]
    return "".join(rules * ruled + cells)


def drawn(*pages, password=None, change=lambda writer: None):
    """A PDF from each page's drawing operators. Font X has no map to Unicode."""
    from pypdf import PdfWriter
    from pypdf.generic import ArrayObject, DictionaryObject, NameObject, StreamObject

    def entries(**values):
        return DictionaryObject(
            {
                NameObject(f"/{key}"): NameObject(f"/{value}") if isinstance(value, str) else value
                for key, value in values.items()
            }
        )

    writer = PdfWriter()
    glyphs = entries(Type="Font", Subtype="CIDFontType0", BaseFont="STSong-Light")
    font = entries(
        Type="Font",
        Subtype="Type0",
        BaseFont="STSong-Light",
        Encoding="UniGB-UTF16-H",
        DescendantFonts=ArrayObject([glyphs]),
    )
    fonts = entries(
        F=font,
        H=entries(Type="Font", Subtype="Type1", BaseFont="Helvetica"),
        B=entries(Type="Font", Subtype="Type1", BaseFont="Helvetica-Bold"),
        X=DictionaryObject(font | entries(Encoding="Identity-H")),
    )
    for operators in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = entries(Font=fonts)
        content = StreamObject()
        content.set_data(operators.encode())
        page.replace_contents(content)
    change(writer)
    if password is not None:
        writer.encrypt(password, owner_password="owner", algorithm="AES-128")
    return saved(writer.write)


def xlsx(rows, title="Sheet", change=lambda sheet: None):
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.active.title = title
    for row in rows:
        workbook.active.append(row)
    change(workbook.active)
    return saved(workbook.save)


class TopicEmbeddings(Embeddings):
    """One dimension for each topic, in either language. Records what it was asked to embed."""

    TOPICS = (("leave", "holiday", "年假"), ("hotel", "lodging", "住宿"), ("model", "模型"))

    def __init__(self, reverse=False):
        self.topics = self.TOPICS[::-1] if reverse else self.TOPICS
        self.embedded = []

    def embed_documents(self, texts):
        self.embedded += texts
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        return [float(any(word in text.lower() for word in topic)) for topic in self.topics]
