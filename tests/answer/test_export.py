import csv
import io

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from h2o_pipeline.answer.export import grid_to_csv, to_markdown
from h2o_pipeline.answer.types import Answer, Citation, Coverage, Grid, Sentence, Timings

TIMINGS = Timings(0, None, 0)
PIECES = [*"\\`*_[]()<>|~&#!-+=.:\n\t ", "1", "a", "<b>", "![x](y)", "&amp;", "```", "---", "\r"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
AFTER_THE_ANSWER = ["table", "thead", "tr", "th", "tbody", "tr", "td", "h3", "ol", "li"]


def test_a_spreadsheet_gets_no_formula_and_keeps_its_numbers():
    cells = ["=1+1", " @SUM(A1)", "+A1", "-2+3", "\t=1", "-12.5", 'a "b",\nc']
    rows = list(csv.reader(io.StringIO(grid_to_csv(Grid(("=item",), tuple((cell,) for cell in cells))))))
    assert [cell for (cell,) in rows] == ["'=item", *(f"'{cell}" for cell in cells[:5]), *cells[5:]]


def test_markdown_numbers_the_sources_and_marks_what_has_none():
    source = Citation("lease.pdf", 2, "The rent is 900 euros")
    sentences = (Sentence("It is 900 euros.", True, (source,)), Sentence("It is cheap.", False))
    answer = Answer("The rent?", "It is 900 euros. It is cheap.", True, (), sentences, TIMINGS, Coverage(3, 4))
    page = MarkdownIt().render(to_markdown([answer]))
    assert "<h2>The rent?</h2>\n<p>It is 900 euros. [1] It is cheap. (not found in the documents)</p>" in page
    assert "Read 3 of 4" in page and "<li>lease.pdf, page 2: “The rent is 900 euros”</li>" in page


def parsed(text, kind):
    """The kinds of inline token, and the blocks but for paragraphs, of an export that has the text everywhere."""
    sentences = (Sentence(text, True, (Citation(text, None, text),)),)
    answer = Answer(text, text, True, (), sentences, TIMINGS, notes=(text,), table=Grid(("x",), ((text,),)), kind=kind)
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(to_markdown([answer]))
    blocks = [token.tag for token in tokens if token.type != "inline" and token.nesting >= 0 and token.tag != "p"]
    return {child.type for token in tokens for child in token.children or ()}, blocks


@given(TEXTS)
def test_no_text_becomes_markup(text):
    assert parsed(text, "quoted") == ({"text"}, ["h2", *AFTER_THE_ANSWER])


@given(TEXTS)
def test_the_models_text_becomes_nothing_but_lists_and_code(text):
    inline, (first, *blocks) = parsed(text, "written")
    assert inline <= {"text", "code_inline"}
    assert (first, blocks[-len(AFTER_THE_ANSWER) :]) == ("h2", AFTER_THE_ANSWER)
    assert set(blocks[: -len(AFTER_THE_ANSWER)]) <= {"ul", "ol", "li", "code"}


def test_a_written_answers_steps_and_code_stay_markdown():
    source, code = Citation("guide.md", None, "make <all>"), "```sh\nmake <all>\n```"
    sentences = (Sentence("Open `a_b`.", True, (source,)), Sentence(code, True, (source,)))
    answer = Answer("How?", f"1. Open `a_b`.\n{code}", True, (), sentences, TIMINGS, kind="written")
    page = MarkdownIt().render(to_markdown([answer]))
    assert "<li>Open <code>a_b</code>. [1]</li>" in page and "<pre><code>make &lt;all&gt;\n</code></pre>" in page
