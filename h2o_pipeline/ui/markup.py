"""The page's HTML. Whatever comes from a file, its name, the user or the model is escaped here, and stays text."""

from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt

from h2o_pipeline.answer import Answer, Citation
from h2o_pipeline.library import Job, Passage

# Without images and links, nothing that the model writes can make the browser fetch anything.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
_MARKDOWN.disable(["image", "link", "autolink", "reference"])

NO_PASSAGES = '<p class="quiet">The passages that an answer is based on appear here.</p>'


def plain(text: str) -> str:
    return f'<p class="verbatim">{escape(text)}</p>'


def formatted(text: str) -> str:
    return _MARKDOWN.render(text)


def problem(text: str) -> str:
    return f'<p class="problem" role="alert">{escape(text)}</p>'


def answer(result: Answer) -> str:
    notes = "".join(f'<p class="quiet">{escape(note)}</p>' for note in result.notes)
    if not result.sentences:
        return formatted(result.answer) + notes
    citations = list(dict.fromkeys(citation for sentence in result.sentences for citation in sentence.citations))
    body, rest = "", result.answer
    for sentence in result.sentences:
        between, _, rest = rest.partition(sentence.text)
        body += escape(between)
        if sentence.supported:
            body += escape(sentence.text) + "".join(
                f"<sup>[{citations.index(c) + 1}]</sup>" for c in sentence.citations
            )
        else:
            body += f'<span class="unsupported">{escape(sentence.text)}</span><sup>[no source]</sup>'
    sources = f'<ol class="sources">{"".join(map(_source, citations))}</ol>' if citations else ""
    return f'<p class="verbatim">{body}</p>{sources}{notes}'


def _source(citation: Citation) -> str:
    return f"<li><b>{escape(citation.source)}</b> <q>{escape(citation.quote)}</q></li>"


def passages(found: Sequence[Passage]) -> str:
    cards = (
        f'<article class="passage"><h3>{escape(passage.source)}</h3>{plain(passage.text)}</article>'
        for passage in found
    )
    return "".join(cards) or '<p class="quiet">No passages were found.</p>'


def imports(jobs: Sequence[Job], refused: Sequence[str]) -> str:
    return "".join([*map(problem, refused), *map(_job, jobs)])


def _job(job: Job) -> str:
    if job.active:
        bar = f'<progress value="{job.progress.fraction:.2f}"></progress>'
        return f'<p class="quiet">{escape(job.document)}: {escape(str(job.progress))}{bar}</p>'
    if job.state == "locked":
        state = "did not open with that password" if "is wrong" in (job.error or "") else "is locked"
        return problem(f"{job.document} {state}. Type its password below.")
    if job.state == "failed":
        return problem(job.error or f"{job.document} could not be added.")
    outcome = "was already there" if job.status == "unchanged" else f"was {job.status or job.state}"
    return f'<p class="quiet">{escape(job.document)} {outcome}.</p>' + "".join(map(problem, job.warnings))
