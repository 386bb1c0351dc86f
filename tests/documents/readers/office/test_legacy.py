import struct

import pytest

from h2o_pipeline.documents import UnsupportedFormatError
from tests.documents.making import ole
from tests.documents.readers.office.making import lines, reading


def atom(kind, data=b"", instance=0):
    return struct.pack("<HHI", instance << 4, kind, len(data)) + data


def container(kind, *children, instance=0):
    return struct.pack("<HHI", instance << 4 | 0xF, kind, sum(map(len, children))) + b"".join(children)


def text(words, kind=4):
    return atom(3999, struct.pack("<I", kind)) + atom(4000, words.encode("utf-16-le"))


def shape(*atoms, more=b""):
    return container(0xF004, more, container(0xF00D, *atoms))


def slides(*contents, listed=b""):
    """One slide, which was saved once for each of its contents."""
    entry = atom(1011, struct.pack("<5I", 2, 0, 0, 256, 0))
    stream, edit = container(1000, container(4080, entry, listed)), 0
    for content in contents:
        slide = len(stream)
        stream += container(1006, atom(1007, bytes(24)), content)
        directory = len(stream)
        stream += atom(6002, struct.pack("<3I", 2 << 20 | 1, 0, slide))
        stream, edit = stream + atom(4085, struct.pack("<7I", 0, 0, edit, directory, 1, 3, 0)), len(stream)
    user = atom(4086, struct.pack("<IIIHH", 20, 0xE391C05F, edit, 0, 0x3F4))
    return ole({"PowerPoint Document": stream, "Current User": user})


def test_a_slide_has_its_last_saved_text_with_its_title_first():
    title = shape(atom(3998, struct.pack("<I", 1)))
    content = slides(shape(text("Old")), shape(text("New")) + title, listed=atom(3999, bytes(4)) + text("Drills", 0))
    assert [(block.place.slide, block.text, block.is_heading) for block in reading(content).blocks] == [
        (1, "Drills", True),
        (1, "New", False),
    ]


def test_a_slide_has_its_numbers_powers_and_comments():
    styles = struct.pack("<IHI", 6, 0, 0) + struct.pack("<II", 2, 0) + struct.pack("<IIh", 1, 0x80000, 30)
    numbering = atom(4012, struct.pack("<IHHH8x", 0x3000000, 1, 9, 3))
    comment = container(12000, atom(4026, "Ida".encode("utf-16-le")), atom(4026, "Sure?".encode("utf-16-le"), 1))
    content = slides(shape(text("105\rx"), atom(4001, styles), more=numbering) + comment)
    assert lines(content) == ["c) 10⁵", "d) x", "Comment by Ida: Sure?"]


def test_the_boxes_of_a_table_become_its_cells():
    boxes = {"A": (0, 0, 1, 1), "B": (1, 0, 2, 1), "C": (2, 0, 3, 1), "E": (1, 1, 3, 2), "D": (0, 1, 1, 2)}
    cells = [shape(text(words), more=atom(0xF00F, struct.pack("<4i", *box))) for words, box in boxes.items()]
    table = container(0xF003, container(0xF004, atom(0xF122, struct.pack("<HI", 0x39F, 1), 1)), *cells)
    assert lines(slides(table)) == ["A | B | C", "D | E | E"]


def test_slides_from_before_1997_say_what_to_do():
    with pytest.raises(UnsupportedFormatError, match="Save it as PPTX"):
        reading(ole({"PowerPoint Document": b"x"}))
