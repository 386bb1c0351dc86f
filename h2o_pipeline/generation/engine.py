"""Starts generations from token ids: the part of the pipeline below the prompter."""

from collections.abc import Sequence

from transformers import GenerationConfig, PreTrainedTokenizerBase

from h2o_pipeline.backends import Backend
from h2o_pipeline.backends.base import check_tokens
from h2o_pipeline.errors import ContextLengthError, OptionError, SettingError
from h2o_pipeline.generation.cleaning import AnswerCleaner
from h2o_pipeline.generation.job import GenerationJob, Reading
from h2o_pipeline.generation.options import Options
from h2o_pipeline.generation.pool import ContextPool
from h2o_pipeline.generation.prompter import Prompter
from h2o_pipeline.generation.scheduler import Scheduler
from h2o_pipeline.generation.schemas import Schemas
from h2o_pipeline.generation.stream import Stream
from h2o_pipeline.generation.tokens import Decoder, Encoder
from h2o_pipeline.settings import ModelSettings


class Engine:
    def __init__(
        self,
        backend: Backend,
        tokenizer: PreTrainedTokenizerBase,
        config: GenerationConfig | None,
        contexts: int,
        guesses: int = ModelSettings.guesses,
    ) -> None:
        if contexts < 1:
            raise SettingError(f"contexts is {contexts}. Give a whole number from 1 up.")
        if guesses < 0:
            raise SettingError(f"guesses is {guesses}. Give a whole number from 0 up.")
        self.most_guesses = min(guesses, backend.step_rows - 1)
        self.backend, self.encoder = backend, Encoder(tokenizer)
        self.eos_ids = _id_set(getattr(config, "eos_token_id", None)) | _id_set(tokenizer.eos_token_id)
        self.schemas = Schemas(tokenizer, backend.vocabulary, self.eos_ids)
        self.scheduler = Scheduler(ContextPool(backend, contexts))

    @property
    def longest_prompt(self) -> int:
        """The answer needs a place for at least one token, unless the window slides."""
        return self.backend.context_length - (0 if self.backend.slides else 1)

    def start(
        self, prompt: list[int], options: Options, prompter: Prompter | None, sanitize: bool, truncated: int = 0
    ) -> Stream:
        check_tokens(prompt, self.backend.vocabulary)
        if len(prompt) > self.longest_prompt:
            raise ContextLengthError(
                f"The prompt has {len(prompt)} tokens, and the context holds {self.backend.context_length} with the "
                "answer. Shorten the prompt, or use a model, backend or --context-length that holds more."
            )
        if not all(0 <= token < self.backend.vocabulary for token in options.logit_bias or ()):
            raise OptionError("logit_bias", f"logit_bias takes token ids from 0 to {self.backend.vocabulary - 1}.")
        constraint = None if options.schema is None else self.schemas.constraint(options.schema)
        if options.grammar is not None:
            if constraint:
                raise OptionError("grammar", "An answer follows a schema or a grammar. Give only one.")
            constraint = self.schemas.following(options.grammar, options.grammar_start)
        # The prompt type's stops and the masking of words would each break a value that follows a schema.
        stops = [*(prompter.stops if prompter and not constraint else ()), *options.stops]
        sanitize = sanitize and not constraint
        special = self.encoder.special
        reading = Reading(
            # After a template's tag, a leading space belongs to the tokenizer, and not to the answer.
            decoder=Decoder(self.encoder.tokenizer, prompt[-1:] if _continues(prompter) else []),
            cleaner=AnswerCleaner(stops, bool(prompter and prompter.format.generates_leading_space), sanitize),
            eos_ids=self.eos_ids if options.eos_token_id is None else _id_set(options.eos_token_id),
            special={id: text if any(text in stop.text for stop in stops) else "" for id, text in special.items()},
            constraint=constraint,
            spell=None if options.logprobs is None else self.schemas.speller(),
        )
        return Stream(GenerationJob(prompt, options, reading, truncated, self.most_guesses), self.scheduler)


def _continues(prompter: Prompter | None) -> bool:
    return prompter is None or not (prompter.format.bot or prompter.format.uses_chat_template)


def _id_set(ids: int | Sequence[int] | None) -> set[int]:
    return set() if ids is None else {ids} if isinstance(ids, int) else set(ids)
