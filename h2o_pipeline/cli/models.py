"""`generate`, `compile` and `cache`: the language model without documents."""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path

from h2o_pipeline.cli.arguments import Command, report
from h2o_pipeline.errors import SettingError
from h2o_pipeline.generation import load_pipeline
from h2o_pipeline.progress import log
from h2o_pipeline.settings import AnswerSettings, Settings

_SAMPLING = {
    "top_k": (int, "draw only from so many of the likeliest tokens"),
    "min_p": (float, "leave out tokens with less than this share of the likeliest one's chance"),
    "repetition_penalty": (float, "above 1, tokens that have occurred are less likely"),
    "seed": (int, "makes the draws repeatable"),
}
_SAMPLING_SETTINGS = ("temperature", "top_p")  # every command has these flags


def _generate_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", nargs="?", metavar="PROMPT", help="without it, all of standard input")
    parser.add_argument("--stop", action="append", metavar="TEXT", help="end the answer here; may be repeated")
    for name, (kind, about) in _SAMPLING.items():
        parser.add_argument("--" + name.replace("_", "-"), type=kind, metavar="N", help=about)


def _generate(arguments: argparse.Namespace, settings: Settings) -> int:
    prompt = sys.stdin.read().removesuffix("\n") if arguments.prompt is None else arguments.prompt
    if not prompt.strip():
        raise SettingError("The prompt is empty. Give one as an argument, or on standard input.")
    options = {name: getattr(arguments, name) for name in (*_SAMPLING, "stop")}
    for name in _SAMPLING_SETTINGS:
        value = getattr(settings.answer, name)
        if getattr(arguments, name) is not None or value != getattr(AnswerSettings, name):
            options[name] = value
    with load_pipeline(settings).stream(prompt, max_new_tokens=settings.answer.max_new_tokens, **options) as stream:
        for text in stream:
            if not arguments.json:
                print(text, end="", flush=True)
    assert stream.report is not None
    report(arguments, {"prompt": prompt, "generated_text": stream.text, **asdict(stream.report)}, "")
    if stream.report.finish_reason == "length":
        log.info("The answer was cut off after %d tokens. See --max-new-tokens.", stream.report.completion_tokens)
    if stream.report.slid_tokens:
        log.info("The window slid: the first %d tokens were out of sight at the end.", stream.report.slid_tokens)
    return 0


def _compile_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--export", type=Path, metavar="DIR", help="also write a bundle that --bundles can use")


def _compile(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.backends import compile_model
    from h2o_pipeline.compiler.bundles import export_bundle
    from h2o_pipeline.compiler.checkpoint import open_checkpoint
    from h2o_pipeline.generation.presets import with_preset

    model = with_preset(settings.model)
    compiled = compile_model(open_checkpoint(model.model, model.trust_remote_code), model)
    bundle = export_bundle(compiled.folder, arguments.export.expanduser()) if arguments.export else None
    record = {"model": model.model, "folder": str(compiled.folder), "origin": compiled.origin, "bundle": None}
    report(arguments, record | ({"bundle": str(bundle)} if bundle else {}), str(bundle or compiled.folder))
    return 0


def _cache_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "clear"), default="list")
    parser.add_argument("keys", nargs="*", metavar="KEY", help="as `list` shows them; without any, every entry")


def _cache(arguments: argparse.Namespace, settings: Settings) -> int:
    from h2o_pipeline.compiler.cache import entries, remove_entry

    found = {entry.folder.name: entry for entry in entries(settings.model.cache)}
    if unknown := [key for key in arguments.keys if key not in found]:
        raise SettingError(f"The cache has no entry {unknown[0]}. See the keys with `h2o-pipeline cache list`.")
    for key in arguments.keys or found:
        entry = found[key]
        record = {"key": key, **entry.summary, "bytes": entry.size}
        plain = f"{key}  {entry.size / 1e6:>6,.0f} MB  " + ("  ".join(entry.summary.values()) or "unfinished")
        if arguments.action == "clear":
            remove_entry(entry)
        report(arguments, record, f"removed  {plain}" if arguments.action == "clear" else plain)
    if not found:
        log.info("%s holds no compiled models.", settings.model.cache)
    return 0


_GENERATED = "{prompt, generated_text, finish_reason, prompt_tokens, completion_tokens, ...}"
_COMPILED = "{model, folder, origin, bundle}"
_ENTRY = "{key, model, backend, precision, target, bytes}"
COMMANDS = (
    Command(
        "generate", "answer a prompt without documents", _generate, _generate_arguments, ("model", "answer"), _GENERATED
    ),
    Command(
        "compile", "download and compile a model ahead of use", _compile, _compile_arguments, ("model",), _COMPILED
    ),
    Command("cache", "list or clear the compiled models", _cache, _cache_arguments, prints=_ENTRY),
)
