import struct
from contextlib import suppress
from itertools import accumulate

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from h2o_pipeline.documents import UnsupportedFormatError
from h2o_pipeline.errors import DocumentError
from tests.documents.making import ole, picture, saved
from tests.documents.readers.office.making import lines, reading

STRUCK, RAISED, HIDDEN, DELETED = b"\x37\x08\x01", b"\x48\x2a\x01", b"\x3c\x08\x01", b"\x00\x08\x01"
IN_TABLE = b"\x16\x24\x01"
TEXT_AT = 1024


def plc(positions, values=b""):
    return struct.pack(f"<{len(positions)}I", *positions) + values


def string(text):
    return struct.pack("<H", len(text)) + text.encode("utf-16-le")


def record(kind, data, version=0):
    return struct.pack("<HHI", version, kind, len(data)) + data


def page(offsets, entries, size):
    places, body = b"", bytearray(512)
    at = 510
    for entry in entries:
        at -= len(entry) + len(entry) % 2
        body[at : at + len(entry)] = entry
        places += bytes([at // 2]).ljust(size, b"\0")
    head = plc(offsets, places)
    return head + body[len(head) : 511] + bytes([len(entries)])


def streams(*runs, parts=None, stories=(), data=b""):
    """A run is a text, or that with its properties, or those with its paragraph's style and properties."""
    runs = [(run, b"", 0, b"") if isinstance(run, str) else (*run, 0, b"")[:4] for run in runs]
    texts = [run[0].encode("utf-16-le") for run in runs]
    offsets = list(accumulate(map(len, texts), initial=TEXT_AT))
    count = (offsets[-1] - TEXT_AT) // 2
    marks = [struct.pack("<H", style) + own + bytes(len(own) % 2) for _, _, style, own in runs]
    main = bytearray(TEXT_AT) + b"".join(texts).ljust(512, b"\0")
    main += page(offsets, [bytes([len(run[1])]) + run[1] for run in runs], 1)
    main += page(offsets, [bytes([0, len(mark) // 2]) + mark for mark in marks], 13)
    struct.pack_into("<HH6xH", main, 0, 0xA5EC, 0xC1, 0x1204)
    struct.pack_into(f"<{len(stories) + 1}I", main, 0x4C, count - sum(stories), *stories)
    pages = {index: plc([TEXT_AT, offsets[-1], index - 9]) for index in (12, 13)}
    table = b""
    for index, part in {33: struct.pack("<BIIIHIH", 2, 16, 0, count, 0, TEXT_AT, 0), **pages, **(parts or {})}.items():
        struct.pack_into("<II", main, 0x9A + 8 * index, len(table), len(part))
        table += part
    return {"WordDocument": bytes(main), "1Table": table, "Data": data}


def doc(*runs, **options):
    return ole(streams(*runs, **options))


def row_end(*cells):
    """Each cell is its right edge and its flags."""
    edges = struct.pack(f"<Bh{len(cells)}h", len(cells), 0, *(edge for edge, _ in cells))
    layout = edges + b"".join(struct.pack("<H18x", flags) for _, flags in cells)
    return "\a", b"", 0, IN_TABLE + b"\x17\x24\x01\x08\xd6" + struct.pack("<H", len(layout) + 1) + layout


def form_field(name, offset):
    return f"\x13 {name} ", ("\x01", b"\x06\x08\x01\x03\x6a" + struct.pack("<I", offset)), "\x15"


def form_data(kind, chosen, *entries):
    data = struct.pack("<iH4x", -1, chosen << 2 | kind) + bytes(4 + 2 + 5 * 4)
    data += struct.pack("<hHH", -1, len(entries), 0) + b"".join(map(string, entries))
    return struct.pack("<I64x", 200) + data.ljust(132, b"\0")


def test_struck_raised_deleted_and_hidden_digits_never_join_a_number():
    runs = ("😀 Rent ", ("900", STRUCK), "950, ", ("4", DELETED), "10", ("5", RAISED), (" secret", HIDDEN), "\r")
    found = reading(doc(*runs))
    assert [block.text for block in found.blocks] == ["😀 Rent 950, 10⁵"]
    assert "hidden text" in " ".join(found.warnings)


def test_a_fast_saved_file_has_its_pieces_in_order_and_with_their_later_changes():
    entries = [(TEXT_AT + 8, 0), (TEXT_AT + 2, 1), (2 * TEXT_AT | 1 << 30, 0x100 | 0x68 << 1)]
    pieces = plc([0, 2, 3, 4], b"".join(struct.pack("<HIH", 0, *entry) for entry in entries))
    changes = b"\1\3\0" + STRUCK + struct.pack("<BI", 2, len(pieces)) + pieces
    content = streams("29xx m", parts={33: changes})
    content["WordDocument"] = content["WordDocument"][:0x4C] + b"\4" + content["WordDocument"][0x4D:]
    assert lines(ole(content)) == ["m²"]


def test_a_style_gives_its_heading_its_number_and_its_strike():
    style = struct.pack("<HH6x", 1, 0xFFF1) + string("Titre 1") + b"\0\0\6\0\0\0\x0b\x46\1\0\3\0" + STRUCK + b"\0"
    level = struct.pack("<IB23x", 4, 1) + string("Part \0.")
    parts = {
        1: struct.pack("<HHHHH", 4, 2, 10, 0, len(style)) + style,
        73: struct.pack("<HI22xBx", 1, 77, 1) + level,
        74: struct.pack("<II12xi", 1, 77, -1),
    }
    unstruck = b"\x37\x08\x81"
    found = reading(doc("Old ", ("Rent\r", unstruck, 1, b""), ("Pets\r", unstruck, 1, b""), "Plain\r", parts=parts))
    assert [(block.text, block.is_heading) for block in found.blocks] == [
        ("Part IV. Rent", True),
        ("Part V. Pets", True),
        ("Plain", False),
    ]


def test_a_merged_cell_is_in_each_row_and_column_that_it_covers():
    head, below = ("Site\aItem\aNote\a", b"", 0, IN_TABLE), ("\aDrill\a", b"", 0, IN_TABLE)
    rows = (head, row_end((10, 0x60), (20, 0), (30, 0)), below, row_end((10, 0x20), (30, 0)))
    assert lines(doc(*rows, "End\r")) == ["Site | Item | Note", "Site | Drill | Drill", "End"]


def test_a_form_has_its_ticks_and_choices_and_a_field_has_only_its_result():
    data = form_data(1, 1) + form_data(1, 25) + form_data(2, 1, "Weekly", "Monthly")
    runs = (*form_field("FORMCHECKBOX", 0), "Yes ", *form_field("FORMCHECKBOX", 200), "No ")
    runs += (*form_field("FORMDROPDOWN", 400), " \x13 IF \x13 REF a \x141\x15 = 1 \x14due\x15\r")
    assert lines(doc(*runs, data=data)) == ["☒ Yes ☐ No Monthly due"]


def test_a_symbol_is_its_sign():
    fonts = bytes(4) + bytes([53]) + bytes(39) + "Symbol\0".encode("utf-16-le")
    assert lines(doc("5 ", ("(", b"\x09\x6a\0\0\x6d\xf0"), "g\r", parts={15: fonts})) == ["5 μg"]


def test_notes_comments_and_text_boxes_follow_their_paragraph_and_headers_come_last():
    shape = record(0xF004, record(0xF00A, struct.pack("<I", 9)) + record(0xF00D, b"\0\0\1\0"), 0xF)
    parts = {2: plc([2, 9], b"\1\0"), 3: plc([0, 6, 6]), 11: plc([0] * 7 + [5, 5]), 4: plc([4, 9], bytes(30))}
    parts |= {5: plc([0, 7, 7]), 36: string("Ida"), 40: plc([5, 9], struct.pack("<I22x", 9))}
    parts |= {50: record(0xF002, record(0xF003, shape, 0xF), 0xF), 56: plc([0, 4], bytes(22))}
    content = doc("12\x023\x05\x08\rEnd\r\x02 Net\rHead\r\x05Sure?\rBox\r", parts=parts, stories=(6, 5, 0, 7, 0, 4))
    assert lines(content) == ["12 3", "Footnote: Net", "Comment by Ida: Sure?", "Box", "End", "Head"]


def test_a_picture_waits_for_ocr_and_an_embedded_object_is_warned_of():
    entry = record(
        0xF007,
        bytes(36)
        + record(0xF01E, bytes(17) + saved(picture("Gate code 4471", size=(400, 120)).convert("L"), format="PNG")),
    )
    data = struct.pack("<IH62x", 68 + len(entry), 68) + entry
    found = reading(doc(("\x01", b"\x03\x6a" + bytes(4)), "A\x13 EMBED Excel.Sheet.8 \x14\x01\x15\r", data=data))
    assert found.unread_pages
    assert "embedded objects" in found.warnings[0]


def test_a_file_from_before_1997_has_its_plain_text_with_a_warning_unless_it_was_fast_saved():
    def word_6(flags):
        return ole({"WordDocument": struct.pack("<HH6xH12xII", 0xA5DC, 101, flags, 32, 41) + b"Rent\r950\r"})

    assert lines(word_6(0)) == ["Rent", "950"]
    assert "before Word 97" in reading(word_6(0)).warnings[0]
    with pytest.raises(UnsupportedFormatError, match="Save it as DOCX"):
        reading(word_6(4))


@seed(1)
@settings(max_examples=60, deadline=None, database=None)
@given(st.text("a1(\r\a\f\x01\x08\x13\x14\x15", max_size=30), st.binary(max_size=20), st.binary(max_size=20))
def test_any_marks_and_properties_are_read_or_refused(text, looks, properties):
    with suppress(DocumentError):
        assert lines(doc("Kept\r", (text + "\r", looks, 0, properties)))[0] == "Kept"
