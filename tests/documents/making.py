"""Makes the files that the tests read."""

import io
import struct
import zipfile

from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

PAGE = (600, 800)


def text_of(reading):
    return "\n\n".join(block.text for block in reading.blocks)


def tables_of(reading):
    return [block.table for block in reading.blocks if block.table]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def saved(thing, **options):
    buffer = io.BytesIO()
    thing.save(buffer, **options)
    return buffer.getvalue()


def picture(*lines, size=(1000, 300)):
    image = Image.new("RGB", size, "white")
    for index, line in enumerate(lines):
        ImageDraw.Draw(image).text((40, 40 + 60 * index), line, fill="black", font=ImageFont.load_default(40))
    return image


def pdf(*pages, **options):
    """A page is a list of (x, y from the top, text[, font, size]), of pictures, or of functions that draw."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer, pagesize=PAGE, **options)
    for page in pages:
        for item in page:
            if callable(item):
                item(canvas)
            elif isinstance(item, Image.Image):
                canvas.drawImage(ImageReader(item), 0, 50, *(side * 0.6 for side in item.size))
            else:
                x, y, text, *font = item
                canvas.setFont(*(font or ("Helvetica", 10)))
                canvas.drawString(x, PAGE[1] - y, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def lines_at(x, y, lines):
    return [(x, y + 12 * index, line) for index, line in enumerate(lines)]


def ole(tree):
    """A compound file from nested dicts of bytes, with every stream of under 4,096 bytes in its mini stream."""
    end, none = 0xFFFFFFFE, 0xFFFFFFFF
    entries, mini, mini_table = [], bytearray(), []

    def chain(start, count):
        return [*range(start + 1, start + count), end]

    def add(name, node, kind):
        entry = {"name": name, "kind": kind, "next": none, "child": none, "start": end, "size": 0}
        entries.append(entry)
        index = len(entries) - 1
        if isinstance(node, dict):
            for child_name, child in node.items():
                added = add(child_name, child, 1 if isinstance(child, dict) else 2)
                entries[added]["next"], entry["child"] = entry["child"], added
        elif node:
            count = -(-len(node) // 64)
            entry.update(start=len(mini_table), size=len(node))
            mini_table.extend(chain(len(mini_table), count))
            mini.extend(node.ljust(count * 64, b"\0"))
        return index

    def packed(entry):
        name = entry["name"].encode("utf-16-le")
        links = (none, entry["next"], entry["child"])
        return struct.pack(
            "<64sHBB3I36xIQ", name, len(name) + 2, entry["kind"], 1, *links, entry["start"], entry["size"]
        )

    add("Root Entry", tree, 5)
    entries[0].update(start=1, size=len(mini))
    table, starts, body = [0xFFFFFFFD], [], b""
    for part in (bytes(mini), struct.pack(f"<{len(mini_table)}I", *mini_table), b"".join(map(packed, entries))):
        count = -(-len(part) // 512)
        starts.append((len(table), count))
        table += chain(len(table), count)
        body += part.ljust(count * 512, b"\0")
    fields = (0x3E, 3, 0xFFFE, 9, 6, 0, 1, starts[2][0], 0, 4096, *starts[1], end, 0, 0)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x10I", *fields)
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + body
