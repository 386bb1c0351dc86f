"""From text with positions, out of a PDF or out of OCR, to paragraphs, headings and tables in reading order.

text_layer or ocr -> spans -> columns -> lines -> layout (paragraphs) and grids (tables) -> structure -> blocks
"""
