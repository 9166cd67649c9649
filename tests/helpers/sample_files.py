"""Small PDF, Word and Excel files, and toy embeddings, for tests."""

import io

from langchain_core.embeddings import Embeddings


def saved(save):
    stream = io.BytesIO()
    save(stream)
    return stream.getvalue()


def pdf(*pages, password=None):
    """Text in any script: the font's codes are mapped straight to Unicode."""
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
    for text in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = entries(Font=entries(F=font))
        lines = "".join(f"<{line.encode('utf-16-be').hex()}> Tj T* " for line in text.splitlines())
        content = StreamObject()
        content.set_data(f"BT /F 12 Tf 16 TL 50 750 Td {lines} ET".encode())
        page.replace_contents(content)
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
