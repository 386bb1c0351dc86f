"""The API on a real port and the real small model, whose words and pace a test can set."""

import copy
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from h2o_pipeline import H2OTextGenerationPipeline, Library
from h2o_pipeline.accounts import Accounts
from h2o_pipeline.server.address import listen
from h2o_pipeline.server.api.app import api_alone
from h2o_pipeline.server.api.dependencies import Services
from h2o_pipeline.server.auth import Gate
from h2o_pipeline.server.http import running
from h2o_pipeline.server.models import Models
from h2o_pipeline.settings import AnswerSettings, LibrarySettings, ModelSettings, ServerSettings, Settings
from tests.generation.scripting import make_pipeline, says
from tests.library.helpers import eventually
from tests.models import SMALL

LEASE = "The rent is 950 euros a month. The landlord is Marta Quill. The deposit is due on 3 March 2031."
# The small model's own template has no tools. Like SmolLM3's, this one leaves earlier calls to the message's text.
WITH_TOOLS = """{% if tools %}<|im_start|>system
Call these inside <tool_call>: {{ tools | tojson }}<|im_end|>
{% endif %}{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


@dataclass
class Script:
    texts: list = field(default_factory=list)  # forced, in turn, on the replies that have no schema
    most_tokens: int | None = None
    hold_at: int | None = None  # each reply waits for `go` before this token
    error: Exception | None = None  # raised there instead
    held: threading.Event = field(default_factory=threading.Event)
    go: threading.Event = field(default_factory=threading.Event)
    streams: list = field(default_factory=list)

    def reset(self):
        self.go.set()
        vars(self).update(vars(Script()))

    def loader(self, template=None):
        script, plain = self, make_pipeline()
        tokenizer = copy.copy(plain.tokenizer)
        tokenizer.chat_template = template or tokenizer.chat_template

        class Scripted(H2OTextGenerationPipeline):
            def stream(self, prompt, **options):
                script.streams.append(stream := super().stream(prompt, **options | script.forced(options)))
                return stream

        return lambda settings: Scripted(plain.model, tokenizer, backend=plain.backend)

    def forced(self, options):
        forced = says(self.texts.pop(0)) if self.texts and "schema" not in options else {}
        tokens, held, go, hold_at, error = iter(range(10**6)), self.held, self.go, self.hold_at, self.error

        def hold(_, scores):
            if next(tokens) == hold_at:
                if error:
                    raise error
                held.set()
                assert go.wait(120)
            return scores

        if hold_at is not None:
            forced = {"logits_processor": [*forced.get("logits_processor", ()), hold]}
        return forced | ({"max_new_tokens": self.most_tokens} if self.most_tokens else {})


@dataclass(frozen=True)
class Server:
    url: str
    library: Library
    gate: Gate
    models: Models
    app: object


@contextmanager
def started(home, load, wait=True, **server):
    """One request runs at a time, and one more may wait."""
    settings = Settings(
        ModelSettings(SMALL, contexts=1),
        LibrarySettings(home, reranker="none"),
        answer=AnswerSettings(reader="none"),
        server=ServerSettings(port=0, max_waiting=1, **server),
    )
    with ExitStack() as stack:
        library = stack.enter_context(Library(settings.library))
        models = stack.enter_context(Models(settings, library, load=load))
        gate = Gate(Accounts(library), settings.server, lambda: models.ready, lambda: models.failed)
        app = api_alone(Services(library, settings, models))
        url = stack.enter_context(running(app, gate, stack.enter_context(listen(settings.server))))
        library.imports.start()
        models.start()
        if wait:
            eventually(lambda: models.ready)
        yield Server(url, library, gate, models, app)
