"""`taxonomy` and `label`."""

import argparse
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from h2o_pipeline.cli.arguments import Command, add_password_option, given_or_piped, report
from h2o_pipeline.cli.models import load_pipeline
from h2o_pipeline.errors import SettingError
from h2o_pipeline.phrases import counted
from h2o_pipeline.progress import log
from h2o_pipeline.settings import Settings

if TYPE_CHECKING:
    from h2o_pipeline.labels import Comparison, Label, Taxonomy

_LIKE_A_FILE = re.compile(r"\S+\.(pdf|docx?|odt|rtf|txt|md|html?)", re.IGNORECASE)


def _open(settings: Settings) -> "Taxonomy":
    from h2o_pipeline.labels import Taxonomy

    pipeline = cache(lambda: load_pipeline(settings))
    return Taxonomy(settings, lambda: nullcontext(pipeline()))


def _taxonomy_arguments(parser: argparse.ArgumentParser) -> None:
    about = "ESCO's CSV download or its ZIP, your own CSV, or Parquet files; without it, what is loaded is listed"
    parser.add_argument("path", nargs="?", type=Path, metavar="DIR", help=about)
    parser.add_argument("--index", metavar="NAME", help="only this one, such as skills; or the name for your own CSV")
    parser.add_argument("--export", type=Path, metavar="DIR", help="write the concepts and vectors as Parquet files")
    parser.add_argument("--remove", metavar="NAME", help="remove this index")


def _taxonomy(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.labels.types import ESCO_CREDIT, ESCO_DOWNLOAD

    with _open(settings) as taxonomy:
        if arguments.remove:
            report(arguments, taxonomy.remove(arguments.remove).to_json(), f"removed  {arguments.remove}")
        if arguments.path:
            infos = taxonomy.load(arguments.path, arguments.index)
        else:
            infos = [] if arguments.remove or arguments.export else taxonomy.indexes()
        for info in infos:
            about = f"{counted(info.concepts, 'concept')}; {info.languages}; {info.embedder}"
            report(arguments, info.to_json(), f"{info.name}  ({about})")
        for file in taxonomy.export(arguments.export, arguments.index) if arguments.export else ():
            report(arguments, {"file": str(file)}, f"wrote  {file}")
    if any(info.is_esco for info in infos):
        log.info(ESCO_CREDIT)
    elif not (infos or arguments.remove or arguments.export):
        log.info("No taxonomy is loaded. Give your own CSV file, or ESCO as CSV from %s", ESCO_DOWNLOAD)
    return 0


def _label_arguments(parser: argparse.ArgumentParser) -> None:
    about = "a text, or the path of a file; without it, one text a line from standard input"
    parser.add_argument("text", nargs="?", metavar="TEXT", help=about)
    parser.add_argument("--file", type=Path, metavar="FILE", help="label this file")
    parser.add_argument("--index", metavar="NAME", help="such as occupations (default: skills, or the first there is)")
    parser.add_argument("-k", type=int, metavar="N", help="the best N, doubtful ones too (default: all likely ones)")
    parser.add_argument("--cv", metavar="TEXT", help="a CV, or its file: tell which of the advert's labels it has")
    parser.add_argument("--list", action="store_true", help="only have the language model list the skills, to edit")
    parser.add_argument("--listed", action="store_true", help="the text is such a list, and each line gets a label")
    parser.add_argument("--format", choices=("text", "csv"), default="text", help="default: %(default)s")
    add_password_option(parser)


def _label(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.labels import export, list_skills

    _check(arguments)
    texts = _texts(arguments, settings)
    if arguments.list:
        pipeline = load_pipeline(settings)
        for text in texts:
            skills = list_skills(text, pipeline, "document")
            report(arguments, {"text": text, "skills": skills}, "\n".join(skills))
        return 0
    with _open(settings) as taxonomy:
        cv = None if arguments.cv is None else _text_or_file(arguments.cv, arguments, settings)
        for number, text in enumerate(texts):
            if cv is None:
                labels = taxonomy.label(text, arguments.index, arguments.k, arguments.listed)
                record: dict[str, Any] = {"labels": [label.to_json() for label in labels]}
                table, plain = export.labels_table(labels), _shown(labels) or "No labels found."
            else:
                comparison = taxonomy.compare(text, cv, arguments.index)
                record, table, plain = comparison.to_json(), export.comparison_table(comparison), _compared(comparison)
            if arguments.format == "csv":
                _write_csv(*table, with_header=not number)
            else:
                report(arguments, {"text": text} | record, f"\n{plain}" if number else plain)
    return 0


def _check(arguments: argparse.Namespace) -> None:
    given = {
        "TEXT": arguments.text is not None,
        "--format csv": arguments.format == "csv",
        "-k": arguments.k is not None,
        **{f"--{name}": getattr(arguments, name) for name in ("file", "json", "cv", "list", "listed")},
    }
    clashes = [("TEXT", "--file"), ("--json", "--format csv"), ("--cv", "-k"), ("--cv", "--listed")]
    for one, other in [*clashes, *(("--list", flag) for flag in ("--cv", "-k", "--listed", "--format csv"))]:
        if given[one] and given[other]:
            raise SettingError(f"{one} and {other} do not go together. Give one of them.")


def _texts(arguments: argparse.Namespace, settings: Settings) -> Iterator[str]:
    if arguments.file:
        return iter([_read(arguments.file, arguments, settings)])
    return given_or_piped(arguments.text and _text_or_file(arguments.text, arguments, settings))


def _text_or_file(given: str, arguments: argparse.Namespace, settings: Settings) -> str:
    """A mistyped file name is an error, and not a text without skills."""
    is_file = os.path.isfile(given) or _LIKE_A_FILE.fullmatch(given)  # noqa: PTH113  # Path raises for a long text
    return _read(Path(given), arguments, settings) if is_file else given


def _read(path: Path, arguments: argparse.Namespace, settings: Settings) -> str:
    from h2o_pipeline.labels.sources import text_of

    text, warnings = text_of(path.expanduser(), settings.limits, password=arguments.password)
    for warning in warnings:
        log.warning("%s", warning)
    return text


def _shown(labels: Sequence["Label"]) -> str:
    from h2o_pipeline.labels.export import words_of

    return "\n".join(f'{label.score:.2f}  {label.concept.label}  (from "{words_of(label)}")' for label in labels)


def _compared(comparison: "Comparison") -> str:
    groups = {
        "In common": [wanted for wanted, _ in comparison.common],
        "Missing from the CV": comparison.missing,
        "Only in the CV": comparison.further,
    }
    return "\n\n".join(f"{title}:\n{_shown(labels) or 'none'}" for title, labels in groups.items())


def _write_csv(header: tuple[str, ...], rows: tuple[tuple[str, ...], ...], with_header: bool) -> None:
    from h2o_pipeline.answer.export import grid_to_csv
    from h2o_pipeline.answer.types import Grid

    text = grid_to_csv(Grid(header, rows))
    sys.stdout.write(text if with_header else text.partition("\n")[2])


COMMANDS = (
    Command(
        "taxonomy",
        "load ESCO or your own taxonomy, to label text with",
        _taxonomy,
        _taxonomy_arguments,
        ("labels",),
        "{index, concepts, languages, embedder}",
    ),
    Command(
        "label",
        "find the skills, occupations or other concepts that a text names",
        _label,
        _label_arguments,
        ("labels",),
        "{text, labels: [{preferredLabel, conceptUri, score, evidence: [{words, sentence, start, end}]}]}",
    ),
)
