"""Feeds a transformers streamer."""

from typing import Any

import torch
from transformers import TextStreamer


class Relay:
    """A text streamer is given the answer's own pieces, so it shows no stop. Any other is given the tokens."""

    def __init__(self, streamer: Any) -> None:
        self._for_text = streamer if isinstance(streamer, TextStreamer) else None
        self._for_tokens = None if self._for_text else streamer

    def start(self, prompt: list[int]) -> None:
        if self._for_tokens:
            self._for_tokens.put(torch.tensor([prompt]))
        elif self._for_text and not self._for_text.skip_prompt:
            self.send(self._for_text.tokenizer.decode(prompt, **self._for_text.decode_kwargs), None)

    def send(self, text: str, token: int | None) -> None:
        if self._for_text and text:
            self._for_text.on_finalized_text(text)
        elif self._for_tokens and token is not None:
            self._for_tokens.put(torch.tensor([token]))

    def end(self) -> None:
        if self._for_text:
            self._for_text.on_finalized_text("", stream_end=True)
        elif self._for_tokens:
            self._for_tokens.end()
