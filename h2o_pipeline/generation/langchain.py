"""The pipeline as a LangChain chat model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, Self

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import AliasChoices, ConfigDict, Field, model_validator

from h2o_pipeline.errors import SettingError
from h2o_pipeline.generation.engine import Stream
from h2o_pipeline.generation.options import DEFAULT_NEW_TOKENS, checked_options
from h2o_pipeline.generation.pipeline import H2OTextGenerationPipeline
from h2o_pipeline.generation.text_model import Message

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}


class H2OChatModel(BaseChatModel):
    """`metadata` holds `context_window`, `num_output` and `model_name`. A call's keywords override the fields."""

    model_config = ConfigDict(extra="forbid")

    pipeline: H2OTextGenerationPipeline = Field(exclude=True)
    max_new_tokens: int | None = Field(None, validation_alias=AliasChoices("max_new_tokens", "max_tokens"))
    temperature: float | None = None
    stop: list[str] | None = None
    generate_kwargs: dict[str, Any] = Field(default_factory=dict)
    messages_to_prompt: Callable[[Sequence[BaseMessage]], str] | None = None
    """Makes the finished prompt, in place of the pipeline's prompter."""
    completion_to_prompt: Callable[[str], str] | None = None
    """Makes the finished prompt from a lone text: that of `complete`, or of a chat with one user message."""

    @model_validator(mode="after")
    def _describe(self) -> Self:
        self.metadata = {
            **(self.metadata or {}),
            "context_window": self.pipeline.context_length,
            "num_output": self._options({}).get("max_new_tokens", DEFAULT_NEW_TOKENS),
            "model_name": self.model_name,
            "is_chat_model": True,
            "is_function_calling_model": False,
        }
        return self

    @property
    def model_name(self) -> str:
        return self.pipeline.backend.info.model

    @property
    def _llm_type(self) -> str:
        return "h2o-pipeline"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": self.model_name, "prompt_type": self.pipeline.prompt_type, **self._options({})}

    def complete(self, prompt: str, formatted: bool = False, **options: Any) -> str:
        return "".join(self.stream_complete(prompt, formatted, **options))

    def stream_complete(self, prompt: str, formatted: bool = False, **options: Any) -> Stream:
        """Continues a text. `formatted` says that it has already been through `completion_to_prompt`."""
        if self.completion_to_prompt and not formatted:
            prompt = self.completion_to_prompt(prompt)
        return self.pipeline.stream(prompt, raw=True, **self._options(options))

    def get_token_ids(self, text: str) -> list[int]:
        """The base class would download GPT-2's tokenizer."""
        return self.pipeline.tokenizer.encode(text, add_special_tokens=False)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, **kwargs))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        with self._start(messages, kwargs | ({"stop": stop} if stop else {})) as stream:
            for text in stream:
                chunk = ChatGenerationChunk(message=AIMessageChunk(content=text))
                if run_manager:
                    run_manager.on_llm_new_token(text, chunk=chunk)
                yield chunk
        report = stream.report
        assert report is not None
        usage = UsageMetadata(
            input_tokens=report.prompt_tokens,
            output_tokens=report.completion_tokens,
            total_tokens=report.prompt_tokens + report.completion_tokens,
            input_token_details={"cache_read": report.cached_tokens},
        )
        metadata = {"model_name": self.model_name, **asdict(report)}
        last = AIMessageChunk(content="", usage_metadata=usage, response_metadata=metadata, chunk_position="last")
        yield ChatGenerationChunk(message=last)

    def _start(self, messages: list[BaseMessage], options: dict[str, Any]) -> Stream:
        if self.messages_to_prompt:
            return self.stream_complete(self.messages_to_prompt(messages), formatted=True, **options)
        plain = [_plain(message) for message in messages]
        if self.completion_to_prompt and [message["role"] for message in plain] == ["user"]:
            return self.stream_complete(plain[0]["content"], **options)
        return self.pipeline.stream(plain, **self._options(options))

    def _options(self, given: dict[str, Any]) -> dict[str, Any]:
        fields = {"max_new_tokens": self.max_new_tokens, "temperature": self.temperature, "stop": self.stop}
        return self.pipeline.default_options | checked_options(fields | self.generate_kwargs) | checked_options(given)


def _plain(message: BaseMessage) -> Message:
    if others := [block["type"] for block in message.content_blocks if block["type"] not in ("text", "reasoning")]:
        raise SettingError(f"A message holds content of type {others[0]}. This model takes only text.")
    kind = message.type.lower().removesuffix("messagechunk")
    return {"role": getattr(message, "role", None) or _ROLES.get(kind, kind), "content": str(message.text)}
