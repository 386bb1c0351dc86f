"""Word 97-2003. It is Word's own model in binary form, so it is translated, and read as a DOCX is.

It has a reader of its own as the libraries lose strikes, raised digits, list numbers or ticks without saying so.
"""

import re
import struct
from dataclasses import dataclass

from lxml.etree import Element as NewElement

from h2o_pipeline.documents.readers.office import doc_file as sprm
from h2o_pipeline.documents.readers.office.doc_file import Properties, WordFile, integer, setting, string
from h2o_pipeline.documents.readers.office.doc_shapes import Shapes
from h2o_pipeline.documents.readers.office.doc_styles import Styles, add_paragraph_properties, font_name, numbering
from h2o_pipeline.documents.readers.office.office_art import PICTURE_ENTRY, TEXT_BOX, WORD_ART, Record, options_of
from h2o_pipeline.documents.readers.office.outline import OfficeOutline
from h2o_pipeline.documents.readers.office.rtf_story import Story, add
from h2o_pipeline.documents.readers.office.symbols import tick_box
from h2o_pipeline.documents.readers.office.wordml import WordParts, add_document
from h2o_pipeline.documents.readers.package import Element, writable

# Parts of the file. A kind of note has one for its marks, whose entries have a size, and the next for its texts.
_NOTES = {"footnote": (2, 2), "comment": (4, 30), "endnote": (46, 2)}
_SECTIONS, _MARGINS, _AUTHORS, _BOXES = 6, 11, 36, {"box": 56, "margin box": 58}
_SEPARATORS = 6  # the lines above notes, which come before the headers
_INLINE, _FLOATING, _BEGIN, _SEPARATE, _END = "\x01\x08\x13\x14\x15"
_TOKEN = re.compile("[\x01\x08\x13-\x15]|[^\x01\x08\x13-\x15]+")
_CHARACTERS = str.maketrans("\v\f\x0e\x1e", "\n\n\n-")
_TICK_BOX, _DROP_DOWN, _AS_DEFAULT = 1, 2, 25
_WORD_6_LIST = "2047"  # stands for a numbering that is kept in an older form


@dataclass
class _Field:
    code: str = ""
    is_in_result: bool = False
    form: bytes = b""

    @property
    def is_object(self) -> bool:
        return self.code.split()[:1] in (["EMBED"], ["CONTROL"], ["HTMLCONTROL"])


def add_file(outline: OfficeOutline, file: WordFile) -> None:
    parts = _Translation(file, outline).parts
    add_document(outline, parts)
    if any(each.get("val") == _WORD_6_LIST for each in parts.body.iter("numId")):
        outline.leave_unread("numbers")
    if any(re.search("[\uf020-\uf0ff]", block.text) for block in outline.blocks):  # of a font that is not known
        outline.leave_unread("symbols")


class _Translation:
    def __init__(self, file: WordFile, outline: OfficeOutline) -> None:
        self._file, self._styles, self._shapes = file, Styles(file), Shapes(file)
        self._pictures: list[Record] = []
        self._marks: dict[int, str] = {}  # the kind of note, by position
        self._section_ends = {end for _, end, _ in file.entries(_SECTIONS, 12)}
        self._boxes = {
            (story, number): self._within(story, start, end)
            for story, index in _BOXES.items()
            for number, (start, end, _) in enumerate(file.entries(index, 22), 1)
        }
        self.parts = WordParts(
            NewElement("body"),
            lambda link: outline.picture(self._shapes.picture(self._pictures[int(link.attrib["index"])])),
            self._styles.elements(),
            [numbering(file)],
        )
        self._add_notes()
        self._fill(self.parts.body, file.stories["body"])
        for start, end, _ in file.entries(_MARGINS)[_SEPARATORS:-1]:
            self.parts.margins.append(self._fill(NewElement("margin"), self._within("margin", start, end)))

    def _within(self, story: str, start: int, end: int) -> range:
        return self._file.stories[story][start:end]

    def _add_notes(self) -> None:
        authors, data, at = [], self._file.part(_AUTHORS), 0
        while at < len(data):
            author, at = string(data, at)
            authors.append(writable(author))
        for kind, (index, size) in _NOTES.items():
            texts = self._file.entries(index + 1)
            for (mark, _, entry), (start, end, _) in zip(self._file.entries(index, size), texts, strict=False):
                note = NewElement(kind, author="".join(authors[integer(entry, 20, 2) :][:1]) * (kind == "comment"))
                self.parts.notes[kind, str(mark)] = self._fill(note, self._within(kind, start, end))
                self._marks[mark] = kind

    def _fill(self, root: Element, positions: range) -> Element:
        stories = [Story(root)]  # and one for each table that is open inside a cell
        fields: list[_Field] = []
        start = positions.start
        for mark in re.compile("[\r\a\f]|.\\Z", re.DOTALL).finditer(self._file.text, start, positions.stop):
            if mark[0] == "\f" and mark.end() not in self._section_ends and mark.end() < positions.stop:
                continue  # only the page ends
            properties = self._file.paragraph(mark.start())
            depth = max(setting(properties, sprm.DEPTH), setting(properties, sprm.IN_TABLE), mark[0] == "\a")
            while len(stories) > max(depth, 1):
                stories.pop().close()
            while len(stories) < min(depth, 9):
                stories.append(Story(stories[-1].cell))
            paragraph = stories[-1].paragraph
            self._add_runs(paragraph, range(start, mark.end()), properties, fields)
            start = mark.end()
            if setting(properties, sprm.ENDS_ROW) or setting(properties, sprm.ENDS_INNER_ROW):
                _end_row(stories[-1], properties)
                continue
            add_paragraph_properties(paragraph, properties)
            for name in self._styles.looks(properties, self._file.character(mark.start())[0]):
                add(paragraph, f"pPr/rPr/{name}")
            stories[-1].obey("pard", 0)
            stories[-1].obey("s", setting(properties, sprm.STYLE))
            if depth:
                stories[-1].obey("intbl", 1)
            stories[-1].obey("cell" if mark[0] == "\a" or setting(properties, sprm.ENDS_INNER_CELL) else "par", 0)
        for field in fields:  # one that never ends was none
            add(stories[-1].paragraph, "r/t").text = writable(field.code * (not field.is_in_result))
        for story in reversed(stories):
            story.close()
        return root

    def _add_runs(self, paragraph: Element, positions: range, properties: Properties, fields: list[_Field]) -> None:
        at = positions.start
        while at < positions.stop:
            own, end = self._file.character(at)
            looks = self._styles.looks(properties, own)
            for token in _TOKEN.finditer(self._file.text, at, at := min(end, positions.stop)):
                run = NewElement("r")
                is_text = _follow_fields(run, token[0], self._form(own), fields)
                if "del" in looks or not all(field.is_in_result and not field.is_object for field in fields):
                    continue
                if is_text:
                    self._add_content(run, token, own)
                for name, attributes in looks.items():
                    add(run, f"rPr/{name}", **attributes)
                paragraph.append(run)

    def _form(self, own: Properties) -> bytes:
        if not setting(own, sprm.IS_FORM_FIELD):
            return b""
        at = setting(own, sprm.DATA)
        return self._file.data[at + 68 : at + integer(self._file.data, at)]

    def _add_content(self, run: Element, token: re.Match[str], own: Properties) -> None:
        if token[0] == _INLINE and sprm.DATA in own:
            for record in self._shapes.inline(setting(own, sprm.DATA)):
                self._add_shape(run, record, "")
                if record.kind == PICTURE_ENTRY:
                    self._add_picture(run, record)
        elif token[0] == _FLOATING:
            for shape in self._shapes.anchored.get(token.start(), []):
                self._add_shape(run, shape, "box" if token.start() in self._file.stories["body"] else "margin box")
                for entry in self._shapes.pictures_of(shape):
                    self._add_picture(run, entry)
        else:
            start = token.start()
            for mark in sorted(self._marks.keys() & range(*token.span())):
                _add_text(run, self._file.text[start:mark])
                add(run, self._marks[mark] + "Reference", id=mark)
                start = mark + 1
            text = self._file.text[start : token.end()]
            if symbol := own.get(sprm.SYMBOL):  # for which the text has a bracket
                for _ in range(text.count("(")):
                    add(run, "sym", font=font_name(self._file, symbol), char=f"{integer(symbol, 2):x}")
                text = text.replace("(", "")
            _add_text(run, text)

    def _add_shape(self, run: Element, shape: Record, story: str) -> None:
        if art := options_of(shape).get(WORD_ART):
            _add_text(add(add(run, "txbxContent"), "p/r"), art.text)
        for box in shape.within(TEXT_BOX):
            if positions := self._boxes.pop((story, box.number(2, 2)), None):  # linked boxes share one text
                self._fill(add(run, "txbxContent"), positions)

    def _add_picture(self, run: Element, entry: Record) -> None:
        add(run, "blip", index=len(self._pictures))
        self._pictures.append(entry)


def _add_text(run: Element, text: str) -> None:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins the pairs
    add(run, "t").text = writable(text.translate(_CHARACTERS).replace("\r", ""))


def _follow_fields(run: Element, token: str, form: bytes, fields: list[_Field]) -> bool:
    """Whether the token is text. At a field's end, the run gets what the field shows without having saved it."""
    if token == _BEGIN:
        fields.append(_Field())
    elif token == _SEPARATE and fields:
        fields[-1].is_in_result = True
    elif token == _END and fields:
        if (field := fields.pop()).is_object:
            add(add(run, "object"), "shape" if "EMBED" in field.code else "control")
        elif re.match(r"\s*FORM(CHECKBOX|DROPDOWN)", field.code):
            _add_choice(run, field.form)
        elif not field.is_in_result:
            add(run, "fldSimple", instr=writable(field.code.encode(errors="replace").decode()))
    elif in_code := [field for field in fields if not field.is_in_result]:
        in_code[-1].code += token
        in_code[-1].form = form or in_code[-1].form
    else:
        return True
    return False


def _add_choice(run: Element, form: bytes) -> None:
    """From an FFData. Each of its strings ends with a zero, but for the entries of a drop-down."""
    chosen, kind = divmod(integer(form, 4, 1) % 128, 4)
    at = string(form, 10)[1] + 2
    chosen, at = integer(form, at, 2) if chosen == _AS_DEFAULT else chosen, at + 2
    if kind == _TICK_BOX:
        add(run, "sym", char=f"{ord(tick_box(bool(chosen)).text):x}")
    elif kind == _DROP_DOWN:
        for _ in range(5):  # its format, two hints and two macros
            at = string(form, at)[1] + 2
        entry, count, at = "", integer(form, at + 2, 2), at + 6
        for _ in range(chosen + 1 if chosen < count else 0):
            entry, at = string(form, at)
        _add_text(run, entry)
    else:
        add(add(run, "object"), "control")


def _end_row(story: Story, properties: Properties) -> None:
    story.paragraph.clear()
    story.obey("trowd", 0)
    if setting(properties, sprm.IS_HEADER):
        story.obey("trhdr", 0)
    cells = properties.get(sprm.CELLS) or bytes(3)
    for at, edge in enumerate(struct.unpack_from(f"<{cells[0]}h", cells, 3)):
        flags = integer(cells, 3 + 2 * cells[0] + 20 * at, 2)
        if flags & 2:
            story.obey("clmrg", 0)
        if flags & 0x60 == 0x20:
            story.obey("clvmrg", 0)
        story.obey("cellx", edge)
    story.obey("row", 0)
