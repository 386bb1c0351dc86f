"""A bounded set of contexts, lent so that a prompt starts from the longest prefix that any of them has cached."""

from collections.abc import Sequence

from h2o_pipeline.backends import Backend, Context

_NEARLY_ALL = 0.75
_INSTRUCTIONS = 32  # tokens that two prompts share, beyond the template, if they are for the same task


def shared_prefix(left: Sequence[int], right: Sequence[int]) -> int:
    pairs = enumerate(zip(left, right, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(left), len(right)))


class ContextPool:
    """Only the scheduler's thread uses it."""

    def __init__(self, backend: Backend, size: int) -> None:
        self.backend, self._size = backend, size
        self._prompt_lengths: dict[Context, int] = {}  # every context, with the length of the prompt it last served
        self._idle: list[Context] = []  # the longest unused first

    @property
    def has_room(self) -> bool:
        return bool(self._idle) or len(self._prompt_lengths) < self._size

    def take(self, prompt: Sequence[int]) -> Context:
        """A context that holds a prefix of the prompt. The last token is always left, to get logits from."""
        shared = {context: shared_prefix(context.tokens, prompt[:-1]) for context in self._prompt_lengths}
        context = self._least_missed(shared)
        best = max(shared, key=shared.__getitem__, default=context)
        if self.backend.slides:  # it has no cache to reuse
            context.truncate(0)
        elif shared.get(best, 0) > shared.get(context, 0):
            context.copy_prefix(best, shared[best])
        else:
            context.truncate(shared.get(context, 0))
        if context in self._idle:
            self._idle.remove(context)
        self._prompt_lengths[context] = len(prompt)
        return context

    def give_back(self, context: Context) -> None:
        self._idle.append(context)

    def _least_missed(self, shared: dict[Context, int]) -> Context:
        """The one whose last prompt this one continues or nearly repeats; else a new one; else the longest unused.

        Of those, one that served the same task goes first. So the many prompts of one task take turns in one context,
        and leave another task the instructions that it has cached.
        """
        continued = [each for each in self._idle if shared[each] >= _NEARLY_ALL * (self._prompt_lengths[each] - 1)]
        if continued:
            return max(continued, key=shared.__getitem__)
        if len(self._prompt_lengths) < self._size:
            return self.backend.new_context()
        return next((each for each in self._idle if shared[each] > min(shared.values()) + _INSTRUCTIONS), self._idle[0])
