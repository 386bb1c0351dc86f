import pytest

from h2o_pipeline.documents.readers.office.numerals import numeral
from tests.documents.readers.office.making import lines, run, word


def level(at, text, style="decimal", start=1, more=""):
    return f'<lvl ilvl="{at}"><start val="{start}"/><numFmt val="{style}"/><lvlText val="{text}"/>{more}</lvl>'


def item(key, depth=0, text="x", more=""):
    return f'<p><pPr><numPr><ilvl val="{depth}"/><numId val="{key}"/></numPr>{more}</pPr>{run(text)}</p>'


def numbers(body, levels, *overrides, **parts):
    lists = (f'<num numId="{key}"><abstractNumId val="0"/>{own}</num>' for key, own in enumerate(["", *overrides], 1))
    numbering = f'<abstractNum abstractNumId="0">{levels}</abstractNum>{"".join(lists)}'
    return [line.removesuffix(" x") for line in lines(word(body, numbering=numbering, **parts))]


CLAUSES = level(0, "%1.") + level(1, "%1.%2")


def test_a_pasted_list_counts_on_unless_it_overrides_the_start():
    restart = '<lvlOverride ilvl="0"><startOverride val="7"/></lvlOverride>'
    body = item(1) + item(2) + item(3) + item(3, 1) + item(3)
    assert numbers(body, CLAUSES, "", restart) == ["1.", "2.", "7.", "7.1", "8."]


def test_a_list_may_replace_a_level():
    own = f'<lvlOverride ilvl="1">{level(1, "(%2)", "lowerRoman", 4)}</lvlOverride>'
    assert numbers(item(2) + item(2, 1), CLAUSES, own) == ["1.", "(iv)"]


def test_legal_style_writes_roman_numbers_in_digits():
    levels = level(0, "Article %1", "upperRoman", 4) + level(1, "%1.%2", "decimalZero", more="<isLgl/>")
    assert numbers(item(1) + item(1, 1), levels) == ["Article IV", "4.01"]


def test_a_level_restarts_after_a_higher_one_unless_told_not_to():
    body = item(1, 1) + item(1) + item(1, 1)
    assert numbers(body, CLAUSES) == ["1.1", "2.", "2.1"]
    assert numbers(body, level(0, "%1.") + level(1, "%2)", more='<lvlRestart val="0"/>')) == ["1)", "2.", "2)"]


def test_a_style_gives_the_level_that_names_it():
    styles = '<style styleId="A"><pPr><numPr><numId val="1"/></numPr></pPr></style>'
    styles += '<style styleId="B"><basedOn val="A"/></style>'
    body = "".join(f'<p><pPr><pStyle val="{name}"/></pPr>{run("x")}</p>' for name in "ABB")
    levels = level(0, "%1.") + level(1, "%1.%2", more='<pStyle val="B"/>')
    assert numbers(body + item(0, more='<pStyle val="A"/>'), levels, styles=styles) == ["1.", "1.1", "1.2", "x"]


def test_cells_and_empty_paragraphs_use_up_numbers_and_deleted_ones_do_not():
    row = f"<tbl><tr><tc>{item(1, text='')}</tc><tc><p>{run('Pets')}</p></tc></tr></tbl>"
    body = item(1, text="") + item(1, text="", more="<rPr><del/></rPr>") + row + item(1)
    assert numbers(body, CLAUSES) == ["2. | Pets", "3."]


def test_a_text_box_does_not_move_the_numbers_of_the_body():
    box = f"<p><r><txbxContent>{item(1)}</txbxContent></r></p>"
    assert numbers(item(1) + box + item(1), CLAUSES) == ["1.", "1.", "2."]


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (1949, "upperRoman", "MCMXLIX"),
        (28, "lowerLetter", "bb"),
        (112, "ordinal", "112th"),
        (21, "chineseCounting", "二十一"),
        (5, "unknown", "5"),
    ],
)
def test_a_number_is_written_in_its_format(value, style, shown):
    assert numeral(value, style) == shown
