import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents.readers.office.making import lines

FONTS = r"{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}{\f2\fcharset2{\*\panose 05}Wingdings;}}"


def rich(markup):
    return r"{\rtf1\ansi\ansicpg1252\deff0" + FONTS + markup + "}"


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        (r"{\strike 30}60 of 10\super 5\nosupersub 0{\deleted 9}", ["60 of 10⁵0"]),
        (r"Café \'e9 да 😀", ["Café é да 😀"]),
        (r"420{\super\chftn{\footnote\chftn Net.}} due", ["420 due", "Footnote: Net."]),
        (r"{\f1\'e4\'e0} \'e9\u-10179?\u-8704\'3f{\uc0\u955 x}", ["да é😀λx"]),
        (
            r"{\listtext 7.1\tab}\ls1 Rent\par{\listtext\f2\'a8\tab}Keys\par{\pntext\'b7}Pets",
            ["7.1 Rent", "☐ Keys", "- Pets"],
        ),
        (r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25\ffdefres1}}}}Yes {\f2 o}No", ["☒ Yes ☐ No"]),
        (r"{\field{\*\fldinst FORMDROPDOWN{\*\formfield{\ffres1{\*\ffl A}{\*\ffl B}}}}{\fldrslt}}", ["B"]),
        (
            r"2{\mmath{\*\moMath{\mf{\mfPr{\mctrlPr}}{\mnum{\i{\mr 1}}}{\mden{\mr 4}}}}{\mmathPict{\pict 00}}}",
            ["2 1/4"],
        ),
        (r"{\mmath{\*\moMath{\md{\mdPr{\mbegChr [}{\mendChr ]}}{\me{\mr 1}}}}}", ["[1]"]),
        (r"A{\shp{\*\shpinst{\sp{\sn x}{\sv 1}}{\shptxt Box\par}}{\shprslt Box}}", ["A", "Box"]),
        (
            r"\trowd\cellx1\cellx2\cellx3\intbl A\cell B\par b\cell C\cell\row"
            r"\trowd\cellx1\cellx3 D\cell E\cell\row\pard F",
            ["A | B b | C", "D | E | E", "F"],
        ),
    ],
)
def test_rich_text_reads_as_it_shows(markup, shown):
    assert lines(rich(markup)) == shown


WORDS = r"{ } \par \cell \row \trowd \cellx9 \intbl \pard \clvmrg \u-9 \uc2 \'e9 \bin3 {\footnote {\field {\listtext x"


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split())))
def test_no_order_of_control_words_is_taken_for_damage(words):
    assert lines(rich(r"Start\par " + " ".join(words)))[0] == "Start"
