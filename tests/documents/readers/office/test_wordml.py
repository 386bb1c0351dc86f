import pytest

from tests.documents.making import picture, saved
from tests.documents.readers.office.making import lines, paragraph, reading, run, word

RAISED = '<vertAlign val="superscript"/>'


def cell(text, properties=""):
    return f"<tc><tcPr>{properties}</tcPr>{paragraph(text)}</tc>"


def table(*rows):
    return f"<tbl>{''.join('<tr>' + ''.join(row) + '</tr>' for row in rows)}</tbl>"


def field(data="", instruction="", result=""):
    start = f'<r><fldChar fldCharType="begin">{data}</fldChar></r><r><instrText>{instruction}</instrText></r>'
    middle = result and f'<r><fldChar fldCharType="separate"/></r>{run(result)}'
    return f'{start}{middle}<r><fldChar fldCharType="end"/></r>'


def test_struck_and_raised_text_never_joins_a_number():
    styles = '<style styleId="Gone"><rPr><dstrike/></rPr></style><style styleId="Old"><basedOn val="Gone"/></style>'
    body = paragraph(run("30", '<rStyle val="Old"/>'), run("60", '<strike val="0"/>'), " of 10", run("5", RAISED))
    found = reading(word(body + paragraph("10", run("6", '<position val="8"/>')), styles=styles))
    assert [block.text for block in found.blocks] == ["60 of 10⁵", "10⁶"]
    assert found.warnings == ("Struck-out text was left out: “30”.",)


def test_a_footnote_mark_is_no_digit_and_no_power():
    own_mark = f'<r><rPr>{RAISED}</rPr><footnoteReference customMarkFollows="1" id="1"/><t>2</t></r>'
    content = word(
        paragraph("420", own_mark, " or 7", '<r><footnoteReference id="9"/></r>', "5"),
        footnotes=f'<footnote id="1">{paragraph("Net.")}</footnote>',
    )
    assert lines(content) == ["420 or 7 5", "Footnote: Net."]


def test_hidden_text_is_left_out_with_a_warning():
    found = reading(word(paragraph("Fee 4", run("00", "<vanish/>"))))
    assert (found.blocks[0].text, "hidden text" in found.warnings[0]) == ("Fee 4", True)


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (field('<ffData><checkBox><default val="1"/></checkBox></ffData>'), "☒ Tea"),
        (field('<ffData><checkBox><default val="1"/><checked val="0"/></checkBox></ffData>'), "☐ Tea"),
        ('<sdt><sdtPr><checkbox><checked val="1"/></checkbox></sdtPr>' + run("R") + "</sdt>", "☒ Tea"),
        ('<r><sym font="Wingdings" char="F0FE"/></r>', "☒ Tea"),
        (run("£", '<rFonts ascii="Wingdings 2"/>'), "☐ Tea"),
        (field(instruction=r'SYMBOL 168 \f "Wingdings"'), "☐ Tea"),
        (run("5 m", '<rFonts ascii="Symbol"/>'), "5 μTea"),
        (field('<ffData><ddList><result val="1"/><listEntry/><listEntry val="Mint "/></ddList></ffData>'), "Mint Tea"),
        (field("<ffData><textInput/></ffData>", "FORMTEXT", "\u2002" * 5), "____Tea"),
        (f"<sdt><sdtPr><showingPlcHdr/></sdtPr>{run('Click here')}</sdt>", "____Tea"),
        (run("2") + field(instruction=r"EQ \f(1,4)"), "2 1/4Tea"),
    ],
)
def test_a_control_or_a_symbol_reads_as_it_shows(markup, shown):
    assert lines(word(paragraph(markup, "Tea"))) == [shown]


def test_a_value_that_a_program_put_in_place_of_a_prompt_is_kept():
    prompts = f'<docPart><docPartPr><name val="a"/></docPartPr>{paragraph("Your town")}</docPart>'
    settings = '<sdtPr><placeholder><docPart val="a"/></placeholder><showingPlcHdr/></sdtPr>'
    body = "".join(f"<sdt>{settings}{paragraph(text)}</sdt>" for text in ("Hull", "Your town"))
    assert lines(word(body, glossaryDocument=prompts)) == ["Hull", "____"]


def test_ticks_and_crosses_that_mean_yes_and_no_stay_apart():
    assert lines(word(paragraph("☑ Parking ☒ Pets"))) == ["☑ Parking ☒ Pets"]


def test_a_merged_cell_is_in_each_column_but_an_amount_counts_once():
    wide = '<gridSpan val="2"/>'
    content = word(
        table(
            [cell("Plans", '<gridSpan val="3"/>')],
            [cell("Plan"), cell("Mail"), cell("Phone")],
            [cell("Pro"), cell("Included", wide)],
            [cell("Plus"), cell("50", wide + '<vMerge val="restart"/>')],
            [cell("Max"), cell("", wide + "<vMerge/>")],
        )
    )
    assert lines(content) == [
        "Plans",
        "Plan | Mail | Phone",
        "Pro | Included | Included",
        "Plus | 50 | 50",
        "Max | 50 | 50",
    ]
    assert reading(content).blocks[1].table.rows[1:] == (("Plus", 50, None), ("Max", None, None))


def test_borders_that_do_not_line_up_make_no_column():
    wide = '<gridSpan val="2"/>'
    assert lines(word(table([cell("A", wide), cell("B")], [cell("C"), cell("D", wide)]))) == ["A | B", "C | D"]


def test_a_picture_waits_for_ocr_and_an_object_is_warned_of():
    body = paragraph("See", '<r><drawing><blip r:embed="image"/></drawing></r>', "<r><object/></r>")
    found = reading(word(body, image=saved(picture("Account 55821"), format="PNG")))
    assert (found.unread_pages, "embedded objects" in found.warnings[0]) == ((1,), True)


@pytest.mark.long
def test_a_picture_is_read_at_its_place():
    body = paragraph("See", '<r><drawing><blip r:embed="image"/></drawing></r>') + paragraph("End")
    first, middle, last = lines(word(body, image=saved(picture("Account 55821"), format="PNG")), ocr=True)
    assert (first, "Account 55821" in middle, last) == ("See", True, "End")
