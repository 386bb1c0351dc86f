"""A small taxonomy in the layout of ESCO's download, and a real Redis. The rows were written for these tests."""

import csv
import subprocess
from contextlib import contextmanager

import redis

from h2o_pipeline.labels import Taxonomy
from h2o_pipeline.settings import LabelSettings, LibrarySettings, Settings
from tests.programs import program
from tests.server.ui.browsing import eventually

SKILLS = [
    ("Python (computer programming)", "Python\nPython 3", "Writing software in the Python language."),
    ("Java (computer programming)", "Java", "Writing software in the Java language."),
    ("JavaScript", "JS\nECMAScript", "Writing scripts for web pages."),
    ("SQL", "structured query language", "Querying relational databases."),
    ("container orchestration", "k8s\nKubernetes", "Running software on clusters."),
    ("work in teams", "teamwork\ncollaborate in a group", "Do one's part in a group with a common aim."),
    ("manage budgets", "budgeting\nplan spending", "Plan and watch how money is spent."),
    ("bake bread", "make loaves", "Knead dough and bake it in an oven."),
    ("weld metal", "welding", "Join pieces of steel with heat."),
    ("drive lorries", "drive trucks", "Steer heavy goods vehicles on public roads."),
    ("care for patients", "nursing care", "Look after people who are ill."),
    ("teach mathematics", "give maths lessons", "Explain numbers and algebra to pupils."),
    ("French", "speak French", "The French language."),
    ("prune trees", "cut back branches", "Shape trees with saws and shears."),
    ("negotiate contracts", "agree terms", "Bargain over the terms of an agreement."),
    ("repair bicycles", "mend bikes", "Replace chains, brakes and tyres."),
    ("take photographs", "photography", "Make pictures with a camera."),
    ("lay bricks", "bricklaying", "Build walls from bricks and mortar."),
    ("cut hair", "hairdressing", "Trim and style hair with scissors."),
    ("play the piano", "", "Perform music on a keyboard."),
    ("sew clothes", "tailoring", "Stitch cloth into garments."),
    ("milk cows", "", "Run a dairy's milking machines."),
    ("fly aircraft", "pilot planes", "Take off, navigate and land."),
    ("install plumbing", "fit pipes", "Connect taps, pipes and drains."),
]
OCCUPATIONS = [
    ("baker", "bread maker", "Bakers make bread and cakes."),
    ("software developer", "programmer", "Software developers write programs."),
]
ADVERT = (
    "Harbour Lane was founded in 1962.\n\n- You know Python and SQL.\n- You enjoy teamwork, and managing the budget.\n"
    "- Our tools are written in Python.\n\nWe offer 30 days of holiday and a pension."
)
CV = "I have written Python for ten years. I worked in a team of five. I speak French."
TICKETS = (
    'Label;Description;Synonyms\nbilling;"Invoices; charges and refunds";\ndelivery;Parcels that are late or lost;'
    "shipping|post\n=cmd <b>pay</b>;Salary, bonus and pension;\n"
)


def write_table(file, rows, kind="skill"):
    with file.open("w", encoding="utf-8", newline="") as opened:
        writer = csv.writer(opened)
        writer.writerow(["conceptType", "conceptUri", "skillType", "preferredLabel", "altLabels", "description"])
        for number, row in enumerate(rows):
            types = ("KnowledgeSkillCompetence", "knowledge") if kind == "skill" else ("Occupation", "")
            writer.writerow([types[0], f"http://data.europa.eu/esco/{kind}/{number}", types[1], *row])


def write_esco(folder, skills=SKILLS):
    folder.mkdir(exist_ok=True)
    write_table(folder / "skills_en.csv", skills)
    write_table(folder / "occupations_en.csv", OCCUPATIONS, "occupation")
    (folder / "ISCOGroups_en.csv").write_text("conceptUri,code,preferredLabel\nhttp://x/C011,011,Officers\n")
    (folder / "skillGroups_en.csv").write_text("conceptUri,preferredLabel,code\nhttp://x/S1,communication,S1\n")
    (folder / "broaderRelationsSkillPillar.csv").write_text("conceptUri,broaderUri\na,b\n")
    return folder


def open_taxonomy(home, lease=None, **labels):
    return Taxonomy(Settings(library=LibrarySettings(home), labels=LabelSettings(**labels)), lease)


def names(labels):
    return [label.concept.label for label in labels]


@contextmanager
def running_redis(folder):
    """On a socket in `folder`, and on no port. It is killed at the end, and starts with what it last saved."""
    command = [program("redis-server"), "--port", "0", "--unixsocket", str(folder / "r"), "--dir", str(folder)]
    process = subprocess.Popen([*command, "--save", ""], stdout=subprocess.DEVNULL)
    try:
        with redis.Redis.from_url(redis_url(folder)) as client:
            eventually(lambda: _answers(client))
            yield client
    finally:
        process.kill()
        process.wait()


def redis_url(folder):
    return f"unix://{folder / 'r'}"


def _answers(client):
    try:
        return client.ping()
    except redis.ConnectionError:
        return False
