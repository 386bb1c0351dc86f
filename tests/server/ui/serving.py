"""The whole server in this process, on the real small model, whose words and pace a test can set."""

import itertools
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from h2o_pipeline import H2OTextGenerationPipeline, Library
from h2o_pipeline.accounts import Accounts
from h2o_pipeline.server.app import serving
from h2o_pipeline.server.auth import Gate
from h2o_pipeline.server.models import Models
from h2o_pipeline.server.ui.page import build_page
from h2o_pipeline.settings import AnswerSettings, LibrarySettings, ModelSettings, ServerSettings, Settings
from tests.generation.scripting import make_pipeline, says
from tests.models import SMALL


@dataclass
class Script:
    text: str | None = None  # forced on each reply that has no schema; None leaves the model free
    endless: bool = False
    held: bool = False  # each reply waits for `go`
    held_after: int = 0  # tokens
    go: threading.Event = field(default_factory=threading.Event)
    streams: list = field(default_factory=list)
    options: list = field(default_factory=list)

    def reset(self):
        self.go.set()
        vars(self).update(vars(Script()))

    def load(self, settings):
        script, plain = self, make_pipeline()

        class Scripted(H2OTextGenerationPipeline):
            def stream(self, prompt, **options):
                script.options.append(options)
                script.streams.append(stream := super().stream(prompt, **options | script.forced(options)))
                return stream

        return Scripted(plain.model, plain.tokenizer, backend=plain.backend)

    def forced(self, options):
        if self.endless:
            return {"ignore_eos": True, "max_new_tokens": 6000}
        processors = says(self.text)["logits_processor"] if self.text and not options.get("schema") else []
        if self.held:
            processors.append(_holding(self.go, self.held_after))
        return {"logits_processor": processors}


def _holding(go, after):
    tokens = itertools.count()

    def hold(_, scores):
        if next(tokens) == after:
            go.wait(60)
        return scores

    return hold


@dataclass(frozen=True)
class Server:
    url: str
    library: Library
    gate: Gate
    accounts: Accounts
    models: Models


@contextmanager
def started(home, load, port=0, **server):
    """`load` is a `Script`'s. One answer runs at a time, so that a second has to queue."""
    settings = Settings(
        ModelSettings(SMALL, contexts=1),
        LibrarySettings(home, reranker="none"),
        answer=AnswerSettings(reader="none"),
        server=ServerSettings(port=port, **server),
    )
    with ExitStack() as stack:
        library = stack.enter_context(Library(settings.library))
        models = stack.enter_context(Models(settings, library, load=load))
        page = stack.enter_context(build_page(library, settings, models))
        served = stack.enter_context(serving(library, settings, page, ready=lambda: models.ready, models=models))
        library.imports.start()
        models.start()
        yield Server(served.url, library, served.gate, served.accounts, models)
