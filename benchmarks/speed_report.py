"""Turns the samples of `speed.py` into a table: a column for each engine, and then ours against the fastest peer."""

from collections.abc import Iterator
from statistics import mean, median

Samples = dict[str, list[float]]  # by "engine, figure"


def table(samples: Samples) -> str:
    pairs = [key.split(", ") for key in samples]
    engines = list(dict.fromkeys(engine for engine, _ in pairs if engine != "machine"))
    rates = sorted({figure for _, figure in pairs if figure.startswith(("prefill", "decode"))}, reverse=True)
    header = ["", *engines, "the first, against the fastest peer", "its share of the machine's limit"]
    rows = [_row(samples, engines, figure) for figure in (*rates, "answer", "answer tokens", "KL", "size")]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *map(list, rows)))


def _row(samples: Samples, engines: list[str], figure: str) -> Iterator[str]:
    phase, _, length = figure.partition(" ")
    is_rate, ours = phase in ("prefill", "decode"), engines[0]
    taken = {engine: values for engine in engines if (values := samples.get(f"{engine}, {figure}"))}
    found = {engine: (median if is_rate else mean)(values) for engine, values in taken.items()}
    yield f"{figure} (n={len(taken.get(ours, ()))})"
    yield from (f"{found[engine]:.3g}" if engine in found else "" for engine in engines)
    peers = [value for engine, value in found.items() if not engine.startswith("ours")]
    if ours in found and peers and (is_rate or figure == "answer"):
        yield f"{found[ours] / max(peers) if is_rate else min(peers) / found[ours]:.2f}"
    else:
        yield ""
    work, limit = ("products", "int8 peak") if phase == "prefill" else (f"bytes {length}", "bandwidth")
    done = found[ours] * samples[f"{ours}, {work}"][0] if is_rate else 0
    yield f"{done / median(samples[f'machine, {limit} {length}']):.0%} of {limit}" if done else ""
