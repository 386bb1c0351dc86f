"""How right answers are on public sets, and when they are refused, through the public calls.

    python benchmarks/answers.py DATA [--sets en de es zh left-out mtrag everyday] [--questions N]
                                      [--model M] [--libraries DIR] [--answers FILE] [--at-once N]

Each set's documents go into one collection. "Right" means at most 60 words that contain a reference answer, after
SQuAD's normalisation. Intervals are Wilson's, at 95%.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import mean, median

import question_sets as sets

from h2o_pipeline import ask
from h2o_pipeline.answer import warm_up
from h2o_pipeline.answer.evaluation.measure import Case
from h2o_pipeline.answer.scoring import Share, is_right, normalised
from h2o_pipeline.documents.language import language_of


def xquad(run: argparse.Namespace, language: str) -> Iterator[sets.Row]:
    questions = sets.xquad(run.data, language)
    yield from _figures(run, questions, questions.cases[: run.questions], language)


def left_out(run: argparse.Namespace) -> Iterator[sets.Row]:
    questions = sets.xquad(run.data, "en")
    yield from _figures(run, questions, [sets.left_out(case, questions) for case in questions.cases[: run.questions]])


def everyday(run: argparse.Namespace) -> Iterator[sets.Row]:
    questions = sets.everyday()
    yield from _figures(run, questions, questions.cases[: run.questions])


def mtrag(run: argparse.Namespace) -> Iterator[sets.Row]:
    questions, tasks = sets.mtrag(run.data)
    answerable, unanswerable = (
        [case for case in questions.cases if tasks[case]["answerability"] == [label]][: run.questions]
        for label in ("ANSWERABLE", "UNANSWERABLE")
    )
    given = _answers(run, questions, answerable)
    likeness = mean(_rouge_l(answer["answer"], case.answers[0]) for case, answer in zip(answerable, given, strict=True))
    yield "mtrag: ROUGE-L to the reference", f"{likeness:.2f} (n={len(given)})", ""
    yield "mtrag: answerable questions refused", Share.of(not answer["found"] for answer in given), ""
    given = _answers(run, questions, unanswerable)
    yield "mtrag: unanswerable questions refused", Share.of(not answer["found"] for answer in given), ""


def _figures(
    run: argparse.Namespace, questions: sets.QuestionSet, cases: Sequence[Case], language: str = "en"
) -> Iterator[sets.Row]:
    pairs = list(zip(cases, _answers(run, questions, cases), strict=True))
    written = [answer["answer"] for _, answer in pairs if answer["kind"] == "written" and language != "en"]
    shares = {
        "right": Share.of(
            got["found"] and is_right(got["answer"], case.answers) for case, got in pairs if case.answers
        ),
        "answerable questions refused": Share.of(not got["found"] for case, got in pairs if case.answers),
        "unanswerable questions refused": Share.of(not got["found"] for case, got in pairs if not case.answers),
        "written in its language": Share.of(language_of(text, [language]) in (None, language) for text in written),
    }
    yield from ((f"{questions.name}: {figure}", share, "") for figure, share in shares.items() if share.count)
    if run.at_once == 1:
        yield f"{questions.name}: median seconds", round(median(got["timings"]["total"] for _, got in pairs), 1), ""


def _answers(run: argparse.Namespace, questions: sets.QuestionSet, cases: Sequence[Case]) -> list[dict]:
    def key(case: Case) -> str:
        return f"{questions.name} {bool(case.answers)} {len(case.question.history)} {case.question.text}"

    with sets.collection_of(questions, run.libraries) as collection:
        warm_up(collection)
        return sets.answered(
            cases, key, lambda case: ask(case.question, collection, run.pipeline).to_json(), run.answers, run.at_once
        )


def _rouge_l(text: str, reference: str) -> float:
    """The F-measure of the longest common subsequence of words."""
    ours, theirs = normalised(text).split(), normalised(reference).split()
    lengths = [0] * (len(theirs) + 1)
    for word in ours:
        before = lengths.copy()
        for at, other in enumerate(theirs, 1):
            lengths[at] = before[at - 1] + 1 if word == other else max(before[at], lengths[at - 1])
    return 2 * lengths[-1] / max(1, len(ours) + len(theirs))


SETS = {
    **{language: partial(xquad, language=language) for language in sets.LANGUAGES},
    "left-out": left_out,
    "mtrag": mtrag,
    "everyday": everyday,
}


def main() -> None:
    parser = sets.parser(__doc__, tuple(SETS))
    sets.add_model_options(parser)
    with sets.command_line(parser) as run:
        run.pipeline = sets.load_model(run)
        for name in run.sets:
            sets.print_rows(SETS[name](run))


if __name__ == "__main__":
    main()
