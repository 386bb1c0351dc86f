"""Writes the page's sample document: `python -m tests.server.ui.make_sample`. All that it says is made up."""

from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A5
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

from h2o_pipeline.server.ui.panels.uploads import SAMPLE

TEAL, GREY = HexColor("#0f766e"), HexColor("#5b6368")
BODY = ParagraphStyle("body", fontName="Helvetica", fontSize=11, leading=16.5, spaceAfter=9)
HEADING = ParagraphStyle("heading", BODY, fontName="Helvetica-Bold", fontSize=14, spaceBefore=14, textColor=TEAL)
TITLE = ParagraphStyle("title", HEADING, fontSize=23, leading=28)
NOTE = ParagraphStyle("note", BODY, textColor=GREY)
TOURS = [
    ("Tour", "Starts", "Length", "Group"),
    ("Orchard walk", "10:00", "45 minutes", "12 people"),
    ("Bee watch", "13:30", "30 minutes", "6 people"),
    ("Earthrise picnic", "18:00", "90 minutes", "20 people"),
]
PAGES = [
    [
        (TITLE, "The Moon Greenhouse"),
        (NOTE, "A handbook for visitors. This is a sample: the place is made up."),
        (HEADING, "Welcome"),
        (BODY, "The greenhouse opened in 2071, on the floor of a small crater. Its three glass domes feed about "
               "400 people. The largest dome holds an orchard of 60 apple trees."),
        (HEADING, "Day and night"),
        (BODY, "A night at the greenhouse lasts 14 Earth days. During that time, lamps light the plants for 16 hours "
               "out of every 24. The lamps run on batteries, which are charged while the Sun is up."),
        (BODY, "The domes are kept at 22 degrees all year. Visitors do not need a space suit indoors."),
    ],
    [
        (HEADING, "What grows here"),
        (BODY, "The main crops are potatoes, beans, lettuce and tomatoes. In low gravity, the bean plants climb to a "
               "height of nine metres. The gardeners pick them by jumping."),
        (HEADING, "The bees"),
        (BODY, "The tomatoes are pollinated by a colony of 200 bumblebees. The bees needed three weeks to learn how "
               "to fly here. They sleep in a heated box beside the north door."),
        (HEADING, "Water"),
        (BODY, "All water comes from ice that is dug out of the crater wall. The greenhouse recycles 98 percent of "
               "it. Rain is switched on every Tuesday and Friday at four o'clock."),
    ],
    [
        (HEADING, "Tickets"),
        (BODY, "An adult's ticket costs 30 credits. A child's ticket costs 12 credits. Every ticket includes one "
               "tour and one apple."),
        (None, TOURS),
        (HEADING, "House rules"),
        (BODY, "Please do not jump higher than the yellow line. Seeds from Earth must be left at the airlock. Dogs "
               "are welcome if they wear weighted boots."),
    ],
]  # fmt: skip
GRID = [("FONT", (0, 0), (-1, 0), "Helvetica-Bold"), ("LINEBELOW", (0, 0), (-1, -1), 0.4, GREY)]

if __name__ == "__main__":
    story = []
    for page in PAGES:
        story += [Paragraph(text, style) if style else Table(text, 80, 24, GRID) for style, text in page]
        story.append(PageBreak())
    margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), 40)
    about = {"title": "The Moon Greenhouse", "author": "", "invariant": True}
    SimpleDocTemplate(str(SAMPLE), pagesize=A5, **about, **margins).build(story)
