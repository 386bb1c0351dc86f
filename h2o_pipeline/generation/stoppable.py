"""A model that can be stopped from outside, however deep in some task its replies are being read."""

import threading
from collections.abc import Sequence
from typing import Any

from h2o_pipeline.generation.text_model import Message, Prompt, Reply, Report, TextModel
from h2o_pipeline.generation.tools import ToolFormat


class StoppableModel:
    """A `TextModel` for one request. Stopping it leaves the other users of the wrapped model alone."""

    def __init__(self, model: TextModel) -> None:
        self._model = model
        self._replies: list[Reply] = []
        self._stopped = False
        self._lock = threading.Lock()

    def stop(self) -> None:
        """Closes the running replies, and makes later ones end at once. Any thread may call it."""
        with self._lock:
            self._stopped = True
            for reply in self._replies:
                reply.close()

    @property
    def reports(self) -> list[Report]:
        """Of the replies that have ended."""
        with self._lock:
            replies = list(self._replies)
        return [report for reply in replies if (report := reply.report)]

    @property
    def context_length(self) -> int:
        return self._model.context_length

    @property
    def languages(self) -> tuple[str, ...]:
        return self._model.languages

    @property
    def parameters(self) -> float | None:
        return self._model.parameters

    @property
    def tool_format(self) -> ToolFormat | None:
        return self._model.tool_format

    def count_tokens(self, prompt: str | Sequence[Message]) -> int:
        return self._model.count_tokens(prompt)

    def input_budget(self, max_new_tokens: int) -> int:
        return self._model.input_budget(max_new_tokens)

    def stream(self, prompt: Prompt, **options: Any) -> Reply:
        reply = self._model.stream(prompt, **options)
        with self._lock:
            self._replies.append(reply)
            if self._stopped:
                reply.close()
        return reply
