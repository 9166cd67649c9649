"""Keeping the machine's fonts out of what is read."""

import ctypes

import pypdfium2.raw as pdfium

from toolrail.documents.readers.pdf.drawings import Drawn

_NO_WIDTH = 0.01  # points; PDFium leaves narrower text out


def keep_glyphless_text(objects: list[Drawn]) -> None:
    """For a font that is not embedded, PDFium borrows an installed one, and drops text that has
    no glyph there: with Droid Sans Fallback, each cell of one digit. A stroke gives it a width.
    """
    left, right, other = (ctypes.c_float() for _ in range(3))
    for kind, text, _ in objects:
        if kind != pdfium.FPDF_PAGEOBJ_TEXT:
            continue
        pdfium.FPDFPageObj_GetBounds(text, left, other, right, other)
        is_lost = right.value - left.value < _NO_WIDTH
        if is_lost and not pdfium.FPDFFont_GetIsEmbedded(pdfium.FPDFTextObj_GetFont(text)):
            mode = pdfium.FPDFTextObj_GetTextRenderMode(text)
            pdfium.FPDFTextObj_SetTextRenderMode(text, pdfium.FPDF_TEXTRENDERMODE_STROKE)
            pdfium.FPDFPageObj_SetStrokeWidth(text, 1)
            pdfium.FPDFPageObj_Transform(text, 1, 0, 0, 1, 0, 0)  # measures it again
            pdfium.FPDFTextObj_SetTextRenderMode(text, mode)
