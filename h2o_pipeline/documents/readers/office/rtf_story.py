"""Builds WordprocessingML from the marks that end paragraphs, cells and rows in RTF and DOC, by their names in RTF."""

from bisect import bisect_right

from lxml.etree import Element as NewElement
from lxml.etree import SubElement

from h2o_pipeline.documents.readers.package import Element

_MERGES = {"clmgf": ("hMerge", "restart"), "clmrg": ("hMerge", ""), "clvmgf": ("vMerge", "restart")}
_MERGES |= {"clvmrg": ("vMerge", "")}


def add(parent: Element, path: str, **attributes: object) -> Element:
    """Makes the last step of the path anew, and those before it where they are missing."""
    *steps, last = path.split("/")
    for step in steps:
        parent = SubElement(parent, step) if (found := parent.find(step)) is None else found
    return SubElement(parent, last, {name: str(value) for name, value in attributes.items()})


class Story:
    """The body, a note, a text box or a header. A table inside a cell becomes that cell's paragraphs."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self.paragraph = NewElement("p")
        self._settings: dict[str, int] = {}  # of paragraphs, until \pard
        self.cell = NewElement("tc")
        self._cells: list[Element] = []
        self._row: list[tuple[int, list[str]]] = []  # each cell's right edge, and its merges
        self._merges: list[str] = []
        self._is_header = False
        self._rows: list[tuple[Element, list[int]]] = []

    def obey(self, word: str, number: int) -> None:
        match word:
            case "pard":
                self._settings = {}
            case "intbl" | "s" | "outlinelevel":
                self._settings[word] = number
            case "par" | "\n" | "\r" | "sect" | "page" | "nestcell":
                self._end_paragraph(self.cell if "intbl" in self._settings else self.root)
            case "cell":
                self._end_paragraph(self.cell)
                self._cells.append(self.cell)
                self.cell = NewElement("tc")
            case "row":
                self._end_row()
            case "trowd":
                self._row, self._merges, self._is_header = [], [], False
            case "trhdr":
                self._is_header = True
            case "cellx":
                self._row.append((number, self._merges))
                self._merges = []
            case _ if word in _MERGES:
                self._merges.append(word)

    def close(self) -> Element:
        self._end_paragraph(self.root)
        return self.root

    def _end_paragraph(self, container: Element) -> None:
        if container is self.root:
            self._end_table()
        for word, name in (("s", "pStyle"), ("outlinelevel", "outlineLvl")):
            if word in self._settings:
                add(self.paragraph, f"pPr/{name}", val=self._settings[word])
        container.append(self.paragraph)
        self.paragraph = NewElement("p")

    def _end_row(self) -> None:
        row = NewElement("tr")
        row.extend(self._cells)
        if self._is_header:
            add(row, "trPr/tblHeader")
        for cell, (_, merges) in zip(self._cells, self._row, strict=False):
            for name, state in map(_MERGES.__getitem__, merges):
                add(cell, f"tcPr/{name}", val=state)
        self._rows.append((row, [edge for edge, _ in self._row]))
        self._cells = []

    def _end_table(self) -> None:
        """A cell spans the columns between its edges."""
        if self._cells:
            self._end_row()
        if self._rows:
            table, grid = add(self.root, "tbl"), sorted({edge for _, edges in self._rows for edge in edges})
            for row, edges in self._rows:
                ends = [bisect_right(grid, edge) for edge in edges]
                for cell, start, end in zip(row.findall("tc"), [0, *ends], ends, strict=False):
                    add(cell, "tcPr/gridSpan", val=end - start)
                table.append(row)
        self.root.extend(self.cell)
        self._rows = []
