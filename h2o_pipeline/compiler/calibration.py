"""Runs the float model over a short built-in text, a layer at a time, to see what each matrix's inputs are like."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch.nn import functional
from transformers import AutoTokenizer

from h2o_pipeline.compiler.architectures.rotary import rotaries_of
from h2o_pipeline.compiler.architectures.spec import Decoder, Layer, Linear
from h2o_pipeline.compiler.checkpoint import Checkpoint
from h2o_pipeline.compiler.quantise import Usage, WeightFormat
from h2o_pipeline.errors import first_line
from h2o_pipeline.progress import counted, log

_TEXT = Path(__file__).with_name("calibration.txt")
_LENGTH = 256
# Balancing settles after few tokens. Feedback needs more, and at eight bits has nothing left to gain.
_TOKENS = {"int8": 256, "int6": 96, "int4": 1024}
_RANK = {"int8": 0, "int6": 0, "int4": 128}
_FIRST_TOKEN_WEIGHT = 3  # every later token attends to the first, so its errors spread
_GATES: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "swiglu": functional.silu,
    "geglu": partial(functional.gelu, approximate="tanh"),
}


def calibrate(checkpoint: Checkpoint, decoder: Decoder, format: WeightFormat) -> dict[str, Usage]:
    """By the name of each matrix's first module."""
    tokens = sample_tokens(checkpoint, decoder.vocabulary)[: _TOKENS[format.precision]]
    tokens = tokens[: len(tokens) // _LENGTH * _LENGTH] or tokens
    run = _Run(checkpoint, decoder, _RANK[format.precision])
    x = run.weight((decoder.embedding,), decoder.vocabulary, decoder.width)[tokens].float() * decoder.embedding_scale
    x = x.unflatten(0, (-1, min(len(tokens), _LENGTH)))
    for layer in counted(decoder.layers, f"Calibrating for {format.precision}"):
        attended = x + run.normed(run.attention(x, layer), layer.attention_post_norm)
        x = attended + run.normed(run.mlp(x if decoder.parallel_block else attended, layer), layer.mlp_post_norm)
    head = run.weight((decoder.output_head,), decoder.vocabulary, decoder.width)
    sample = head[:: -(-len(head) // 4096)].float()
    return run.usages | {decoder.output_head: _usage(run.normed(x, decoder.final_norm), sample, rank=0)}


def sample_tokens(checkpoint: Checkpoint, vocabulary: int) -> list[int]:
    """The text's first two paragraphs are a turn of a chat. Without a tokenizer, bytes stand in for tokens."""
    text, tokens = _TEXT.read_text(encoding="utf-8"), []
    try:
        tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder, trust_remote_code=checkpoint.trust_remote_code)
        if tokenizer.chat_template:
            question, answer, rest = text.split("\n\n", 2)
            turn = [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
            text = tokenizer.apply_chat_template(turn, tokenize=False) + rest
        tokens = tokenizer.encode(text, add_special_tokens=not tokenizer.chat_template, verbose=False)
    except Exception as error:  # the tokenizers library raises plain Exception
        log.warning("%s is calibrated without its tokenizer (%s).", checkpoint.name, first_line(error))
    tokens = [token for token in tokens if token < vocabulary]  # some tokenizers load without their files, empty
    return tokens if len(tokens) > 1 else [byte % vocabulary for byte in text.encode()]


class _Run:
    """The decoder in plain torch, on `[sequence, position, width]`. It holds one matrix at a time."""

    def __init__(self, checkpoint: Checkpoint, decoder: Decoder, rank: int) -> None:
        self._checkpoint, self._decoder, self._rank = checkpoint, decoder, rank
        self._rotaries = rotaries_of(checkpoint.config, decoder)
        self.usages: dict[str, Usage] = {}

    def attention(self, x: torch.Tensor, layer: Layer) -> torch.Tensor:
        """The sequences are too short for a sliding window to matter."""
        decoder = self._decoder
        qkv = self._linear(self.normed(x, layer.attention_norm), layer.qkv, decoder.qkv_width)
        heads = qkv.unflatten(-1, (-1, decoder.head_width)).transpose(1, 2)
        *placed, values = heads.split([decoder.heads, decoder.key_heads, decoder.key_heads], dim=1)
        if layer.head_norms:
            placed = [self.normed(part, norm) for part, norm in zip(placed, layer.head_norms, strict=True)]
        queries, keys = (self._rotated(part, layer) for part in placed) if layer.rotary else placed
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True, enable_gqa=True)
        return self._linear(mixed.transpose(1, 2).flatten(2), layer.attention_out, decoder.width)

    def mlp(self, x: torch.Tensor, layer: Layer) -> torch.Tensor:
        decoder, normed = self._decoder, self.normed(x, layer.mlp_norm)
        if decoder.activation in _GATES:
            gate, passed = self._linear(normed, layer.mlp_in, 2 * decoder.mlp_width).chunk(2, dim=-1)
            inner = _GATES[decoder.activation](gate).mul_(passed)
        else:
            inner = functional.gelu(self._linear(normed, layer.mlp_in, decoder.mlp_width))
        return self._linear(inner, layer.mlp_out, decoder.width)

    def normed(self, x: torch.Tensor, norm: str | None) -> torch.Tensor:
        if not norm:
            return x
        width, epsilon = x.shape[-1], self._decoder.epsilon
        gain = self._vector((norm,), "weight", width)
        if self._decoder.norm == "layer_norm":
            return functional.layer_norm(x, (width,), gain, self._vector((norm,), "bias", width), epsilon)
        return functional.rms_norm(x, (width,), gain, epsilon)

    def weight(self, modules: tuple[str, ...], outputs: int, inputs: int) -> torch.Tensor:
        return self._checkpoint.joined([f"{module}.weight" for module in modules], (outputs, inputs))

    def _vector(self, modules: tuple[str, ...], name: str, width: int) -> torch.Tensor:
        return self._checkpoint.joined([f"{module}.{name}" for module in modules], (width,)).float()

    def _rotated(self, heads: torch.Tensor, layer: Layer) -> torch.Tensor:
        cos, sin = torch.from_numpy(self._rotaries[layer.rotary_kind].angles(range(heads.shape[2]))).chunk(2, dim=-1)
        a, b, unturned = heads.tensor_split([cos.shape[-1], 2 * cos.shape[-1]], dim=-1)
        return torch.cat([a * cos - b * sin, b * cos + a * sin, unturned], dim=-1)

    def _linear(self, x: torch.Tensor, linear: Linear, outputs: int) -> torch.Tensor:
        weight = self.weight(linear.modules, outputs, x.shape[-1])
        self.usages[linear.modules[0]] = _usage(x, weight[:: -(-outputs // 1024)].float(), self._rank)
        result = torch.cat([x @ piece.float().T for piece in weight.split(1024)], dim=-1)
        return result + self._vector(linear.modules, "bias", outputs) if linear.has_bias else result


def _usage(x: torch.Tensor, weight: torch.Tensor, rank: int) -> Usage:
    """`weight` may be a sample of the matrix's outputs."""
    x = functional.normalize(x, dim=-1)  # it is each token's relative error that counts
    x[:, 0] *= _FIRST_TOKEN_WEIGHT
    x = x.flatten(0, 1)
    # A group's error is the length of its weights times the length of its inputs. This makes that product least.
    balance = (_steadied(weight.square().mean(0)) / _steadied(x.square().mean(0))) ** 0.25
    balance /= balance.log().mean().exp()
    x = x * (balance * (x.shape[1] / len(x)) ** 0.5)
    variance = x.square().sum(0)
    directions = x[:0]
    if rank := min(rank, len(x) // 4, x.shape[1] // 4):
        basis = torch.randn(len(x), rank, generator=torch.Generator().manual_seed(0))
        for _ in range(2):  # each round turns it towards the strongest directions
            basis = torch.linalg.qr(x @ (x.T @ basis)).Q
        directions = basis.T @ x
    # Other text has other directions, so some of the variance is left in any case.
    left = (variance - directions.square().sum(0)).clamp_min(0) + 0.1 * variance
    return Usage(balance, directions.bfloat16(), _steadied(left))


def _steadied(squares: torch.Tensor) -> torch.Tensor:
    """An input that was quiet in this text may not be in another."""
    return squares + 0.3 * squares.median() + 1e-4 * squares.mean() + 1e-20
