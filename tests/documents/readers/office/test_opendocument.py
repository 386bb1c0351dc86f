from tests.documents.readers.office.making import lines, open_text

CLAUSES = """<list-style name="L"><list-level-style-number level="1" num-format="1" num-suffix="." start-value="7"/>
    <list-level-style-number level="2" num-format="a" display-levels="2"/></list-style>"""


def cells(*texts):
    return "".join(f"<table-cell><p>{text}</p></table-cell>" for text in texts)


def test_styles_strike_and_raise_text():
    styles = """<style name="A" family="text"><text-properties text-line-through-style="solid"/></style>
        <style name="B" family="text" parent-style-name="A"/>
        <style name="C" family="text"><text-properties text-position="super 58%"/></style>"""
    body = '<p><span style-name="B">30</span>60 of 10<span style-name="C">5</span></p>'
    assert lines(open_text(body, styles)) == ["60 of 10⁵"]


def test_lists_start_continue_and_restart_as_they_say():
    item = "<list-item><p>x</p></list-item>"
    body = f"""<list id="a" style-name="L"><list-item><p>x</p><list>{item}{item}</list></list-item></list>
        <list style-name="L">{item}<list-item start-value="20"><number>1.</number><p>x</p></list-item></list>
        <list style-name="L" continue-list="a">{item}</list>"""
    assert lines(open_text(body, CLAUSES)) == ["7. x", "7.a x", "7.b x", "7. x", "20. x", "8. x"]


def test_headings_have_the_numbers_of_the_outline():
    styles = CLAUSES.replace("list-style", "outline-style")
    assert lines(open_text('<h outline-level="1">A</h><h outline-level="2">B</h>', styles)) == ["7. A", "7.a B"]


def test_a_form_has_each_value_beside_its_label():
    body = """<forms><form><checkbox id="a" label="Tea" current-state="checked"/><text id="b" current-value="Ida"/>
        <listbox id="c"><option label="Hull"/><option label="York" current-selected="true"/></listbox></form></forms>
        <p><control control="a"/> Name: <control control="b"/> Town: <control control="c"/></p>
        <p><fieldmark type="FORMCHECKBOX"/>Paid on <placeholder>date</placeholder></p>"""
    assert lines(open_text(body)) == ["☒ Tea Name: Ida Town: York", "☐ Paid on ____"]


def test_a_merged_cell_is_in_each_column():
    merged = '<table-cell number-columns-spanned="2"><p>Yes</p></table-cell><covered-table-cell/>'
    rows = f"<table-row>{cells('Plan', 'Mail', 'Phone')}</table-row><table-row>{cells('Pro')}{merged}</table-row>"
    assert lines(open_text(f"<table>{rows}</table>")) == ["Plan | Mail | Phone", "Pro | Yes | Yes"]


def test_an_equation_stands_in_its_line_and_a_chart_after_it():
    share = '<table-cell value="0.71"><p>0.71</p></table-cell>'
    chart = f"""<x><automatic-styles><percentage-style name="N"/><style name="S" family="chart" data-style-name="N"/>
        </automatic-styles><chart><series style-name="S" values-cell-range-address="local-table.$B$2"/>
        <table-row>{cells("", "Full")}</table-row><table-row>{cells("May")}{share}</table-row></chart></x>"""
    content = open_text(
        '<p>Add 2<frame><object href="./a"/></frame> cups<frame><object href="./b"/></frame></p>',
        a="<math><mfrac><mn>1</mn><mn>4</mn></mfrac></math>",
        b=chart,
    )
    assert lines(content) == ["Add 2 1/4 cups", "| Full", "May | 71%"]
