import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from h2o_pipeline.documents.encoding import decode
from tests.documents.making import tables_of, text_of

SENTENCES = {
    "Der Preis für zwei Brötchen beträgt 1,50 €.": ["cp1252", "mac_roman"],
    "Le café coûte moins cher à Noël, c’est sûr.": ["cp1252", "mac_roman"],
    "A informação não está disponível. ¿Mañana?": ["cp1252"],
    "Blåbærsyltetøy på brødskiva.": ["cp1252"],
    "It’s a “simple” plan – £5.": ["cp1252"],
    "Паром отходит из гавани в семь часов и возвращается до вечернего прилива.": ["cp1251", "koi8_r", "cp866"],
    "Prom odpływa z portu o siódmej i wraca późno, gdy słońce już zachodzi nad zatoką.": ["cp1250", "iso8859_2"],
    "A komp hétkor indul a kikötőből, és még az esti dagály előtt visszatér.": ["cp1250"],
    "Keltas išplaukia iš uosto septintą valandą ir grįžta prieš vakarą.": ["cp1257"],
    "Trajekt odplouvá z přístavu v sedm hodin a vrací se před večerním přílivem, když může.": ["cp1250"],
    "Feribot saat yedide limandan ayrılır ve akşam güneş batmadan önce geri döndüğünü söyler.": ["cp1254"],
    "Το πλοίο φεύγει από το λιμάνι στις επτά και επιστρέφει πριν από το βράδυ.": ["cp1253"],
    "تغادر العبارة الميناء في الساعة السابعة وتعود قبل المساء.": ["cp1256"],
    "המעבורת יוצאת מהנמל בשעה שבע וחוזרת לפני הערב.": ["cp1255"],
    "渡轮早上七点离开港口，在傍晚涨潮之前返回，我们可以在船上吃饭。": ["gbk", "utf-16-le"],
    "渡輪早上七點離開港口，在傍晚漲潮之前返回，我們可以在船上吃飯。": ["big5"],
    "フェリーは七時に港を出て、夕方の満潮の前に戻ります。": ["shift_jis", "euc_jp", "iso2022_jp"],
    "여객선은 일곱 시에 항구를 떠나 저녁 밀물 전에 돌아옵니다.": ["euc_kr"],
}


@pytest.mark.parametrize(
    ("text", "encoding"), [(text, encoding) for text, encodings in SENTENCES.items() for encoding in encodings]
)
def test_common_encodings_are_found_from_one_sentence(read, text, encoding):
    content = f"{text}\r\n".encode(encoding, "ignore")
    assert text_of(read("a.txt", content)) == content.decode(encoding).strip()


@given(st.text(st.characters(exclude_categories=["C"])), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_unicode_comes_back_as_it_was(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_late_accent_or_one_stray_byte_does_not_spoil_the_rest():
    assert decode(b"plain\n" * 50_000 + "café".encode("cp1252")).endswith("café")
    assert decode(("é" * 30).encode() + b"\xff") == "é" * 30 + "\ufffd"


def test_source_code_keeps_its_indentation_and_markup(read):
    code = 'def page():\n    # Title\n\n    return "<html>"'
    assert text_of(read("a.py", code)) == code


def test_a_log_loses_its_colour_codes(read):
    assert text_of(read("a.log", "\x1b[31mfailed\x1b[0m  \r\nretried\0")) == "failed\nretried"


def test_markdown_reads_as_it_is_shown(read):
    reading = read(
        "a.md",
        "---\ntitle: Guide\n---\n# Setup\n\nUse **List<String>** and [links](x.md).[^1]\n\n## Ports\n\n"
        "```sh\n# no heading\n  a < b\n```\n\n| Name | Port |\n|--|--|\n| web | 80 |\n\n3. three\n\n[^1]: Really\n",
    )
    assert [block.text for block in reading.blocks[1:]] == [
        *("Setup", "Use List<String> and links.[^1]", "Ports", "# no heading\n  a < b"),
        *("Name | Port\nweb | 80", "3. three", "[^1] Really"),
    ]
    assert (reading.title, reading.blocks[-1].place.headings) == ("Guide", ("Setup", "Ports"))


def test_restructured_text_gives_headings_and_tables_and_runs_no_directive(read, write):
    secret = write("secret.txt", "hidden words")
    reading = read(
        "a.rst",
        f"=====\nGuide\n=====\n\nPorts\n-----\nUse ``web``.\n\n.. include:: {secret}\n\n"
        "====  ====\nName  Port\n====  ====\nweb   80\n====  ====\n\n"
        "+-----+----+\n| Key | To |\n+=====+====+\n| a   | 1  |\n| b   |    |\n+-----+----+\n",
    )
    assert (reading.blocks[2].text, reading.blocks[2].place.headings) == ("Use web.", ("Guide", "Ports"))
    assert [table.rows for table in tables_of(reading)] == [(("web", 80),), (("a b", 1),)]
    assert "hidden words" not in text_of(reading)


ARTICLE = "<h1>Tides</h1><p>The tide turns <b>twice</b>\n a day, as <a href='/moon'>the moon</a> passes over.</p>"
LINKS = "<ul><li><a href='/'>Home</a></li><li><a href='/a'>About</a></li><li><a href='/s'>Shop</a></li></ul>"


@pytest.mark.parametrize(
    "body",
    [
        f"<nav>{LINKS}</nav><main>{ARTICLE}</main><footer>Copyright</footer>",
        f"<div class='top-menu'>{LINKS}</div><div class='with-sidebar'>{ARTICLE}</div><div id='footer'>Legal</div>",
        f"<form><table><tr><td>{LINKS}</td><td>{ARTICLE}</td></tr></table></form>",
        f"<script>go()</script><p style='display: none'>Hidden</p></body></html>{ARTICLE}",
    ],
)
def test_a_web_page_gives_its_article_and_not_its_menus(read, body):
    reading = read("a.html", f"<html><head><title>Sea</title></head><body>{body}</body></html>")
    assert (reading.title, text_of(reading)) == ("Sea", "Tides\n\nThe tide turns twice a day, as the moon passes over.")


def test_a_page_of_nothing_but_links_is_still_read(read):
    assert text_of(read("a.html", LINKS)) == "- Home\n\n- About\n\n- Shop"


def test_spanning_cells_keep_a_web_table_in_line(read):
    rows = "<tr><th>Port<th>Day<th>Ships<tr><td rowspan=2>Hull<td>Mon<td>3<tr><td>Tue<td>4<tr><td colspan=2>All<td>7"
    (table,) = tables_of(read("a.html", f"<table>{rows}</table>"))
    assert table.rows == (("Hull", "Mon", 3), ("Hull", "Tue", 4), ("All", "All", 7))


def test_a_declared_charset_is_believed_unless_the_bytes_are_utf8(read):
    page = "<meta charset='koi8-r'><p>Да</p>"
    assert text_of(read("a.html", page.encode("koi8_r"))) == text_of(read("a.html", page.encode())) == "Да"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '[{"name": "Tea", "cost": {"net": 2}}, {"name": "Cake", "cost": {"net": 4.5}}]'),
        ("a.jsonl", '{"name": "Tea", "cost": {"net": 2}}\r\n\r\n{"name": "Cake", "cost": {"net": 4.5}}\r\n'),
        ("a.json", '```json\n// menu\n[{"name": "Tea", "cost.net": 2}, {"name": "Cake", "cost.net": 4.5},]\n```'),
        ("a.xml", "<m><i name='Tea'><cost net='2'/></i><i name='Cake'><cost><net>4.5</net></cost></i></m>"),
    ],
)
def test_like_records_are_a_table(read, name, content):
    (table,) = tables_of(read(name, content))
    assert (table.header, table.rows) == (("name", "cost.net"), (("Tea", 2), ("Cake", 4.5)))


KEYS = st.text("abc", max_size=2)
NESTED = st.recursive(
    st.integers(1, 10**6).map("v{}v".format),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=20,
)


@settings(max_examples=200)
@given(NESTED)
def test_no_value_of_nested_data_is_lost(read, value):
    content = json.dumps({"kept": "yes", "data": value})
    text = text_of(read("a.json", content))
    assert all(word in text for word in content.split('"') if word.startswith("v"))


@pytest.mark.parametrize(("name", "content"), [("a.json", '{"note": "cut of'), ("a.xml", "<note>cut of")])
def test_broken_data_is_read_as_text_with_a_warning(read, name, content):
    reading = read(name, content)
    assert (text_of(reading), len(reading.warnings)) == (content, 1)


def test_xml_prose_keeps_its_order(read):
    content = "<book><title>One</title><p>Ebb <i>and</i> flow.</p><title>Two</title><p>Slack.</p></book>"
    assert text_of(read("a.xml", content)) == "title: One\n\nEbb and flow.\n\ntitle: Two\n\nSlack."


def test_xml_entities_are_not_resolved(read, write):
    secret = write("secret.txt", "hidden words")
    entities = f'<!ENTITY file SYSTEM "{secret.as_uri()}"><!ENTITY inner "expanded">'
    assert text_of(read("a.xml", f"<!DOCTYPE a [{entities}]><a>R&amp;D &file;&inner; ends</a>")) == "R&D ends"


def test_a_notebook_gives_its_cells_and_their_printed_output(read):
    outputs = [{"text": ["42\n"]}, {"data": {"image/png": "AAAA", "text/plain": ["<Figure>"]}}]
    cells = [
        {"cell_type": "markdown", "source": ["# Study\n", "Aim."]},
        {"cell_type": "code", "source": "# add\nprint(42)", "outputs": outputs},
    ]
    reading = read("a.json", json.dumps({"cells": cells, "nbformat": 4}))
    assert [block.text for block in reading.blocks] == ["Study", "Aim.", "# add\nprint(42)", "42", "<Figure>"]


def test_tags_that_are_never_closed_do_not_stop_a_page(read):
    assert text_of(read("a.html", "<div><font>line" * 600)).count("line") == 600


def test_fields_that_flatten_to_one_name_are_both_kept(read):
    assert "a.b: one\na.b: two" in text_of(read("a.json", json.dumps([{"a.b": "one", "a": {"b": "two"}}] * 2)))
