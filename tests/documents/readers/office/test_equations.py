import pytest
from lxml import etree

from h2o_pipeline.documents.readers.office.equations import equation
from tests.documents.readers.office.making import lines, paragraph, word

QUARTER = "<f><num><t>1</t></num><den><t>4</t></den></f>"


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (f"<t>2</t>{QUARTER}<t>8</t>", "2 1/4 8"),
        ("<f><num><t>a+b</t></num><den><t>2c</t></den></f>", "(a+b)/(2c)"),
        (f"<f><num>{QUARTER}</num><den><t>2</t></den></f>", "(1/4)/2"),
        ("<sSup><e><t>10</t></e><sup><t>-5</t></sup></sSup>", "10⁻⁵"),
        ("<sSup><e><t>2</t></e><sup><t>n</t></sup></sSup><t>3</t>", "2^n 3"),
        ("<t>2</t><rad><deg><t>3</t></deg><e><t>27</t></e></rad>", "2 ³√(27)"),
        ('<nary><naryPr><chr val="∑"/></naryPr><sub><t>1</t></sub><sup><t>9</t></sup><e><t>i</t></e></nary>', "∑₁⁹ i"),
        ("<d><e><m><mr><e><t>1</t></e><e><t>2</t></e></mr><mr><e><t>3</t></e></mr></m></e></d>", "([1, 2; 3])"),
        ("<mn>2</mn><mfrac><mn>1</mn><mn>4</mn></mfrac><annotation>2 1 over 4</annotation>", "2 1/4"),
        ("<msup><mn>10</mn><mn>5</mn></msup><mo>+</mo><msqrt><mn>16</mn></msqrt>", "10⁵+√(16)"),
    ],
)
def test_an_equation_keeps_its_numbers_apart(markup, shown):
    assert equation(etree.fromstring(f"<math>{markup}</math>")) == shown


def test_an_equation_does_not_join_the_number_before_it():
    assert lines(word(paragraph("Add 2", f"<oMath>{QUARTER}</oMath>", " cups"))) == ["Add 2 1/4 cups"]
