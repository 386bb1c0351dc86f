"""`doctor` and `prepare`."""

import argparse
from dataclasses import asdict
from pathlib import Path

from h2o_pipeline.cli.arguments import Command, report
from h2o_pipeline.progress import log
from h2o_pipeline.settings import Settings


def _doctor(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.doctor.checks import examine

    status = 0
    for finding in examine(settings):
        lines = [f"{finding.status:<8} {finding.check:<9} {finding.message}"]
        lines += [f"{'':<18} {finding.advice}"] if finding.advice else []
        report(arguments, asdict(finding), "\n".join(lines))
        status |= finding.status == "problem"
    return status


def _prepare_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--to", type=Path, metavar="DIR", help="copy the models here for another machine; compile none")
    parser.add_argument(
        "--english-only", action="store_true", help="leave out the search and OCR models for other languages"
    )


def _prepare(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.doctor import prepare
    from h2o_pipeline.doctor.library import embedders_in_use
    from h2o_pipeline.doctor.models import needs_of

    for need in needs_of(settings, embedders_in_use(settings.library.home)):
        if need.for_other_languages and arguments.english_only:
            continue
        folder = prepare.download(need, settings.model)
        if arguments.to:
            folder = prepare.copy_to(arguments.to.expanduser().absolute(), need, folder)
        else:
            prepare.compile_if_needed(need, settings.model)
        record = {"role": need.role, "model": need.model, "folder": str(folder)}
        report(arguments, record, f"ready  {need.role:<14}  {need.model}")
    if not arguments.english_only and (folder_of_ocr := prepare.fetch_ocr_models(arguments.to)):
        record = {"role": "OCR", "model": "tessdata_fast", "folder": str(folder_of_ocr)}
        report(arguments, record, f"ready  {'OCR':<14}  tessdata_fast")
    if arguments.to:
        log.info("Take %s to the other machine, and set HF_HUB_CACHE to it there.", arguments.to)
    return 0


_GROUPS = ("model", "library", "answer", "limits")
COMMANDS = (
    Command(
        "doctor",
        "check the machine, the models and the library; exit 1 at a problem",
        _doctor,
        setting_groups=_GROUPS,
        prints="{check, status, message, advice}",
    ),
    Command(
        "prepare",
        "download and compile all that is needed to work without a network",
        _prepare,
        _prepare_arguments,
        _GROUPS,
        "{role, model, folder}",
    ),
)
