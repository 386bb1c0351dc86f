"""Rich Text Format. It is Word's own model in another syntax, so it is translated, and read as a DOCX is."""

import re
from dataclasses import dataclass, field, replace

from lxml.etree import Element as NewElement
from striprtf.striprtf import charset_map, destinations, specialchars

from h2o_pipeline.documents.encoding import decode
from h2o_pipeline.documents.readers.office.outline import OfficeOutline
from h2o_pipeline.documents.readers.office.rtf_groups import Group, Word, parse
from h2o_pipeline.documents.readers.office.rtf_story import Story, add
from h2o_pipeline.documents.readers.office.symbols import bullet
from h2o_pipeline.documents.readers.office.word_fields import plain_text
from h2o_pipeline.documents.readers.office.wordml import WordParts, add_document
from h2o_pipeline.documents.readers.package import Element, attribute, find, writable
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Reading

_SWITCHES = {"strike": "strike", "striked": "dstrike", "v": "vanish", "deleted": "deleted"}
_SHIFTS = {"super": "superscript", "sub": "subscript", "nosupersub": "baseline"}
_CHARACTERS = {name: sign for name, sign in specialchars.items() if name in ("line", "tab") or sign.strip("\r\n|")}
_CODE_PAGES = {"mac": "mac_roman", "pc": "cp437", "pca": "cp850"}
_OPENED = {"shppict", "ud", "mmath", "result"}  # of the groups that a reader may skip
_AS_DEFAULT = 25  # as the state of a form field


@dataclass
class _State:
    """What a group inherits, and gives back at its end."""

    story: Story
    font: int | None = None
    stand_ins: int = 1  # the characters after \u that are for readers without Unicode
    looks: dict[str, object] = field(default_factory=dict)  # as WordprocessingML has them


def read(source: Source) -> Reading:
    outline = OfficeOutline(source)
    add_document(outline, _Translation(parse(source.read()), outline).parts)
    return outline.reading()


class _Translation:
    def __init__(self, document: Group, outline: OfficeOutline) -> None:
        self._outline, self._author = outline, ""
        words = document.words
        self._default_font = words.get("deff")
        named = (
            [f"cp{words['ansicpg']}"] if words.get("ansicpg") else [_CODE_PAGES[w] for w in words if w in _CODE_PAGES]
        )
        self._code_page = next(iter(named), "")
        self._fonts = {font.words.get("f"): font for table in document.within("fonttbl") for font in _fonts_of(table)}
        story = Story(NewElement("body"))
        self.parts = WordParts(story.root, lambda link: outline.picture(_from_hex(link.text or "")))
        for style in (each for sheet in document.within("stylesheet") for each in sheet if isinstance(each, Group)):
            if style.name == "s":
                self.parts.styles[str(style.words["s"])] = entry = NewElement("style")
                add(entry, "name", val=writable(style.text.decode("latin-1").strip(" ;")))
        self._walk(document, _State(story))
        story.close()
        if any(find(each, "pPr/listText") is None for each in story.root.iterfind(".//p[@listed]")):
            outline.leave_unread("numbers")

    def _walk(self, group: Group, outer: _State) -> None:
        state, skip, wide = replace(outer, looks=dict(outer.looks)), 0, ""
        for item in [*group, Word("")]:
            if isinstance(item, bytearray):
                item, skip = item[skip:], max(skip - len(item), 0)
                if not item:
                    continue
            elif isinstance(item, Word) and item.name in ("u", "uc"):
                if item.name == "u":
                    wide, skip = wide + chr((item.number or 0) % 0x10000), state.stand_ins
                else:
                    state.stand_ins = max(item.number or 0, 0)
                continue
            self._write(wide.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), state)  # joins the pairs
            wide = ""
            if isinstance(item, Group):
                self._enter(item, state)
            elif isinstance(item, Word):
                self._obey(item, state)
            else:
                self._write(self._decoded(bytes(item), state), state)
            skip = 0

    def _obey(self, word: Word, state: _State) -> None:
        name, number = word
        if name in _CHARACTERS:
            self._write(_CHARACTERS[name], state)
        elif name in _SWITCHES:
            state.looks[_SWITCHES[name]] = int(number != 0)
        elif name in _SHIFTS:
            state.looks["vertAlign"] = "baseline" if number == 0 else _SHIFTS[name]
        elif name in ("up", "dn"):
            state.looks["position"] = (6 if number is None else number) * (1 if name == "up" else -1)
        elif name == "plain":
            state.looks, state.font = {}, None
        elif name == "f":
            state.font = number
        elif name == "ls":
            state.story.paragraph.set("listed", "")
        else:
            state.story.obey(name, number or 0)

    def _enter(self, group: Group, state: _State) -> None:
        paragraph = state.story.paragraph
        match name := group.name:
            case "footnote" | "annotation":
                kind = "comment" if name == "annotation" else "endnote" if "ftnalt" in group.words else name
                note = self._story(group, state, NewElement(kind, author=self._author * (kind == "comment")))
                self.parts.notes[kind, key := str(len(self.parts.notes))] = note
                add(add(paragraph, "r"), kind + "Reference", id=key)
            case "atnauthor":
                self._author = self._text(group, state)
            case "listtext" | "pntext":
                label = self._story(group, state, NewElement("label"))
                text, font = plain_text(label), attribute(label.find(".//rFonts"), "ascii")
                is_number = len(text) > 1 or text.isdecimal() or (text.isupper() and bullet(text, font) == "- ")
                add(paragraph, "pPr/listText", val=text and (f"{text} " if is_number else bullet(text, font)))
            case "shp" | "shpgrp" | "do":
                for inner in group.within("shptxt", "dptxbxtext", "pict", "shprslt"):
                    if inner.name == "pict":
                        self._enter(inner, state)
                    elif inner.name != "shprslt":
                        self._story(inner, state, add(paragraph, "txbxContent"))
            case "pict":
                add(paragraph, "blip").text = writable(group.text.decode("latin-1"))
            case "object":
                add(paragraph, "object")
            case "field":
                self._field(group, state)
            case "moMath" | "moMathPara":
                self._math(group, state, paragraph)
            case "upr":
                for inner in group.within("ud"):
                    self._walk(inner, state)
            case _ if re.fullmatch("(head|foot)er[lrf]?", name):
                self.parts.margins.append(self._story(group, state, NewElement("margin")))
            case _ if name in _OPENED or not (name in destinations or group[:1] == [Word("*")] or name == "nonshppict"):
                self._walk(group, state)

    def _story(self, group: Group, state: _State, root: Element) -> Element:
        story = Story(root)
        self._walk(group, replace(state, story=story, looks={}))
        return story.close()

    def _text(self, group: Group, state: _State) -> str:
        return plain_text(self._story(group, state, NewElement("text")))

    def _field(self, group: Group, state: _State) -> None:
        instruction = next(group.within("fldinst"), Group())
        result = next(group.within("fldrslt"), Group())
        code = self._text(instruction, state)
        form = next(instruction.within("formfield"), Group())
        settings = {name: n for each in (form, *form) if isinstance(each, Group) for name, n in each.words.items()}
        chosen = settings.get("ffres", _AS_DEFAULT)
        chosen = (settings.get("ffdefres") if chosen == _AS_DEFAULT else chosen) or 0
        if code.startswith("FORMCHECKBOX"):
            self._write("☒" if chosen else "☐", replace(state, font=None))
        elif entries := [self._text(entry, state) for entry in form.within("ffl")]:
            self._write("".join(entries[chosen : chosen + 1]), state)
        elif re.match(r"SYMBOL|EQ\s|AUTONUM|LISTNUM", code):
            add(state.story.paragraph, "fldSimple", instr=code)
        else:
            self._walk(result, state)
            if (link := re.match(r'HYPERLINK\s+"([^"]+)"', code)) and link[1] not in self._text(result, state):
                self._write(f" ({link[1]})", state)

    def _math(self, group: Group, state: _State, parent: Element) -> None:
        """Its groups are OMML's elements, with an m before their names."""
        if group.name == "mr":
            add(parent, "t").text = self._text(group, state)
            return
        if (group.name.startswith("m") and group.name in destinations) or group.name in ("mlimLow", "mlimUpp"):
            parent = add(parent, group.name[1:])
        own = self._text(Group(item for item in group if not isinstance(item, Group)), state)
        if group.name and parent.getparent().tag.endswith("Pr"):
            parent.set("val", own)
        elif own:
            add(parent, "t").text = own
        for inner in group:
            if isinstance(inner, Group):
                self._math(inner, state, parent)

    def _font(self, state: _State) -> Group:
        return self._fonts.get(self._default_font if state.font is None else state.font, _NO_FONT)

    def _decoded(self, data: bytes, state: _State) -> str:
        if data.isascii():
            return data.decode()
        charset = self._font(state).words.get("fcharset")
        code_page = "latin-1" if charset == 2 else charset_map.get(charset) if charset else None
        try:
            return data.decode(code_page or self._code_page or "cp1252", "replace")
        except LookupError:
            return decode(data)

    def _write(self, text: str, state: _State) -> None:
        if text and not state.looks.get("deleted"):
            run = add(state.story.paragraph, "r")
            for name, setting in state.looks.items():
                add(run, f"rPr/{name}", val=setting)
            add(run, "rPr/rFonts", ascii=writable(self._font(state).text.decode("latin-1").strip(" ;")))
            add(run, "t").text = writable(text)


_NO_FONT = Group()


def _fonts_of(table: Group) -> list[Group]:
    """Each is a group, or they follow one another without braces."""
    fonts = [item for item in table if isinstance(item, Group)]
    for item in table:
        if isinstance(item, Word) and item.name == "f":
            fonts.append(Group())
        if fonts and not isinstance(item, Group) and "f" in table.words:
            fonts[-1].append(item)
    return fonts


def _from_hex(text: str) -> bytes:
    digits = re.sub("[^0-9a-fA-F]", "", text)
    return bytes.fromhex(digits[: len(digits) // 2 * 2])
