"""From text with positions, out of a PDF or out of OCR, to paragraphs, headings and tables in reading order.

page: graphics, annotations and text_layer (with notation, forms and fonts), or scans and ocr -> spans
layout: spans -> ruled (tables), then columns -> lines -> paragraphs and tables
structure: all pages -> blocks
"""
