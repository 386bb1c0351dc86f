"""The page's left side: adding documents, following their import, ticking the ones to ask about, and removing them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gradio as gr

from h2o_pipeline.errors import H2OError
from h2o_pipeline.library import Collection, DocumentInfo, Job, Library
from h2o_pipeline.ui import markup

_JOBS_SHOWN = 8


@dataclass
class Visit:
    """What one browser tab has been shown. Ticks are kept by their absence, so that a new document arrives ticked."""

    unticked: set[str] = field(default_factory=set)
    choices: list[tuple[str, str]] | None = None
    status: tuple[str, bool, bool] | None = None
    jobs: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


class DocumentsPanel:
    def __init__(self, library: Library, collection: Callable[[], Collection]) -> None:
        self._imports, self._collection = library.imports, collection
        self.visit = gr.State(Visit())
        self._upload = gr.File(
            label="Add documents", show_label=False, file_count="multiple", elem_id="upload", height=150
        )
        self._status = gr.HTML(elem_id="imports")
        self._cancel = gr.Button("Cancel the import", size="sm", visible=False)
        self._password = gr.Textbox(label="Password", type="password", submit_btn="Unlock", visible=False)
        self.ticked = gr.CheckboxGroup(
            label="Ask about",
            info="With none ticked, it is a plain chat.",
            elem_id="documents",
            interactive=True,
            show_select_all=True,
        )
        with gr.Accordion("Remove documents", open=False):
            self._unwanted = gr.Dropdown([], value=[], label="Documents to remove", multiselect=True, interactive=True)
            self._remove = gr.Button("Remove for good", size="sm", variant="stop")

    def connect(self, page: gr.Blocks) -> None:
        shown = [self._status, self._cancel, self._password, self.ticked, self._unwanted]
        # One at a time, so that two updates of a visit cannot overtake each other.
        quiet: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private", "concurrency_id": "documents"}
        gr.on([page.load, gr.Timer(1).tick], self._refresh, self.visit, shown, **quiet)
        self._upload.upload(self._add, [self._upload, self.visit], self._upload, trigger_mode="multiple", **quiet)
        self._cancel.click(self._cancel_imports, **quiet)
        self._password.submit(self._unlock, [self._password, self.visit], self._password, **quiet)
        self.ticked.change(self._tick, [self.ticked, self.visit], trigger_mode="always_last", **quiet)
        self._remove.click(self._remove_documents, self._unwanted, self._unwanted, **quiet)

    def _add(self, paths: list[str] | None, visit: Visit) -> None:
        visit.refused = []
        visit.jobs = [job.id for job in self._jobs(visit) if job.active or job.state == "locked"]
        uploads = [Path(path) for path in paths or ()]
        for upload in dict.fromkeys(uploads):
            try:
                visit.jobs.append(self._imports.submit(self._collection(), upload))
            except H2OError as error:
                visit.refused.append(str(error))
            finally:
                _discard(upload)  # the library has its own copy, and must hold the only one

    def _cancel_imports(self) -> None:
        for job in self._imports.jobs(self._collection()):
            if job.active or job.state == "locked":
                self._imports.cancel(job.id)

    def _unlock(self, password: str, visit: Visit) -> str:
        for job in self._jobs(visit):
            if job.state == "locked":
                self._imports.unlock(job.id, password)
        return ""

    def _tick(self, ticked: list[str], visit: Visit) -> None:
        visit.unticked = {name for _, name in visit.choices or ()} - set(ticked)

    def _remove_documents(self, names: list[str]) -> list[str]:
        try:
            if present := [document.name for document in self._collection().documents() if document.name in names]:
                self._collection().remove(*present)
        except H2OError as error:
            raise gr.Error(markup.problem(str(error)), print_exception=False) from error
        return []

    def _jobs(self, visit: Visit) -> list[Job]:
        jobs = self._imports.jobs(self._collection())
        visit.jobs += [job.id for job in jobs if (job.active or job.state == "locked") and job.id not in visit.jobs]
        return [job for job in jobs if job.id in visit.jobs]

    def _refresh(self, visit: Visit) -> list[Any]:
        try:
            return self._changes(visit)
        except H2OError as error:
            visit.status = None
            return [markup.problem(str(error)), *[gr.skip()] * 4]

    def _changes(self, visit: Visit) -> list[Any]:
        """Sends only what changed, so that it never undoes a click that is on its way."""
        updates: list[Any] = [gr.skip()] * 5
        jobs = self._jobs(visit)
        states = Counter(job.state for job in jobs)
        needs_attention = [job for job in jobs if job.state in ("running", "locked", "failed") or job.warnings]
        html = markup.imports(jobs if len(jobs) <= _JOBS_SHOWN else needs_attention, visit.refused)
        if len(jobs) > _JOBS_SHOWN:
            html += f'<p class="quiet">{states["done"]} of {len(jobs)} files are ready.</p>'
        status = (html, bool(states["queued"] or states["running"] or states["locked"]), bool(states["locked"]))
        if status != visit.status:
            visit.status = status
            updates[:3] = html, gr.update(visible=status[1]), gr.update(visible=status[2])
        choices = [(_label(document), document.name) for document in self._collection().documents()]
        if choices != visit.choices:
            visit.choices = choices
            ticked = [name for _, name in choices if name not in visit.unticked]
            updates[3:] = gr.update(choices=choices, value=ticked), gr.update(choices=choices, value=[])
        return updates


def _label(document: DocumentInfo) -> str:
    return f"{document.name} ({document.pages} pages)" if (document.pages or 0) > 1 else document.name


def _discard(upload: Path) -> None:
    upload.unlink(missing_ok=True)
    if upload.parent.is_dir() and not any(upload.parent.iterdir()):
        upload.parent.rmdir()
