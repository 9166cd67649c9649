"""PDF files and pictures. They hold only placed characters, so structure is worked out from places.

characters (text_layer, or ocr) -> words -> lines and tables -> headings and paragraphs
"""
