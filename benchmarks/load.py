"""Several users at once, over HTTP on loopback. It exits with 1 if a check fails.

It starts a real server with `--contexts 4`, a new library, and an account for each client.

`rates`: four users must get 2.5 times one user's rate, with the same greedy text, and a short reply must end in under
half the time of a summary that runs beside it.
`mixed`: 32 clients ask, chat, search, upload and delete without a pause, in the ratio 4:1:1:2:2. None may get an error,
another's text or deleted text, or lose an upload, and memory must grow by under 5% after the first three tenths. Then
the surplus of 64 requests at once must get a 429 within a second.
Flags that it does not know go to `serve`, such as --model and --remote-url.
"""

import argparse
import json
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import httpx
from load_client import Call, Client
from load_server import Server, serving

PROMPTS = (
    "The history of the bicycle begins",
    "To bake a good loaf of bread, you",
    "A volcano erupts when",
    "Dear Ms Okafor, thank you for",
)
LONG_TEXT = Path(__file__).parents[1] / "LICENSE"
LEAST_SPEEDUP = 2.5
MOST_GROWTH = 0.05
QUICK_SECONDS = 1.0
BURST = 64

Check = tuple[str, bool]


@dataclass(frozen=True)
class Written:
    text: str
    tokens: int
    first: float  # when its first and its last text came
    last: float


def write(http: httpx.Client, prompt: str, tokens: int) -> Written:
    body = {"model": "default", "prompt": prompt, "max_tokens": tokens, "temperature": 0, "ignore_eos": True}
    text, times = "", []
    with http.stream("POST", "v1/completions", json=body | {"stream": True}) as reply:
        for line in reply.raise_for_status().iter_lines():
            if line.startswith("data: {"):
                text += json.loads(line.removeprefix("data: "))["choices"][0]["text"]
                times.append(time.perf_counter())
    return Written(text, tokens, times[0], times[-1])


def decode_rate(together: Sequence[Written]) -> float:
    """From the first token of any to the last of all."""
    seconds = max(each.last for each in together) - min(each.first for each in together)
    return sum(each.tokens - 1 for each in together) / seconds


def rates(server: Server, tokens: int, rounds: int) -> Iterator[Check]:
    users, alone, together, same = [server.client(n) for n in range(len(PROMPTS))], [], [], True
    write(users[0], PROMPTS[0], 4)
    with ThreadPoolExecutor(len(users)) as threads:
        for _ in range(rounds):
            singly = [write(user, prompt, tokens) for user, prompt in zip(users, PROMPTS, strict=True)]
            at_once = list(threads.map(write, users, PROMPTS, [tokens] * len(users)))
            alone.append(median(decode_rate([each]) for each in singly))
            together.append(decode_rate(at_once))
            same &= [each.text for each in singly] == [each.text for each in at_once]
    speedup = median(together) / median(alone)
    print(f"One user: {median(alone):.1f} tokens/s. Four users: {median(together):.1f} in all, {speedup:.2f} times.")
    yield f"four users get at least {LEAST_SPEEDUP} times one user's rate", speedup >= LEAST_SPEEDUP
    yield "each gets the same greedy text as alone", same


def fairness(server: Server) -> Iterator[Check]:
    reader, asker, route = server.client(0), server.client(1), "v1/collections/Long"
    reader.post(f"{route}/documents", files={"files": ("long.txt", LONG_TEXT.read_bytes())}).raise_for_status()
    begun, finished = threading.Event(), threading.Event()

    def summarise() -> None:
        try:
            with reader.stream("POST", f"{route}/summarize", json={"stream": True}) as reply:
                for line in reply.raise_for_status().iter_lines():
                    if line.startswith("event: step"):
                        begun.set()
        finally:
            finished.set()
            begun.set()

    alone = seconds_of(lambda: write(asker, "The tallest mountain is", 8))
    with ThreadPoolExecutor(1) as thread:
        whole = thread.submit(seconds_of, summarise)
        begun.wait()
        beside = seconds_of(lambda: write(asker, "The longest river is", 8))
        overtook = not finished.is_set()
    print(f"A short question: {alone:.2f} s alone, {beside:.2f} s beside a summary that took {whole.result():.0f} s.")
    yield "a short question does not wait for a long summary", overtook and beside < whole.result() / 2


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def mixed(server: Server, seconds: float) -> Iterator[Check]:
    clients = [Client(number, server.client(number)) for number in range(len(server.keys))]
    with ThreadPoolExecutor(len(clients)) as threads:
        list(threads.map(Client.stock, clients))
        started, cpu_before, memory = time.monotonic(), server.cpu_seconds(), []
        running = [threads.submit(client.run_until, started + seconds) for client in clients]
        while wait(running, timeout=min(1, seconds / 30)).not_done:
            if time.monotonic() < started + seconds:
                memory.append(server.megabytes())
        for each in running:
            each.result()
    took = time.monotonic() - started
    calls = [call for client in clients for call in client.calls]
    print(
        f"\n{len(clients)} clients for {took:.0f} s kept {(server.cpu_seconds() - cpu_before) / took:.1f} cores busy."
    )
    show(calls, took)
    for client in clients:
        client.audit()

    crowd = [Client(n % len(clients), server.client(n % len(clients))) for n in range(BURST)]
    with ThreadPoolExecutor(BURST) as threads:
        list(threads.map(Client.chat, crowd))
    breaches = [breach for client in clients + crowd for breach in client.breaches]
    for breach, count in Counter(breaches).most_common(20):
        print(f"{count} x {breach.kind}: {breach.detail}")
    for kind in ("error", "someone else's text", "removed text", "lost upload"):
        yield f"no {kind}", all(breach.kind != kind for breach in breaches)
    yield overload([*calls, *(call for client in crowd for call in client.calls)])
    yield flatness(memory)


def show(calls: Sequence[Call], seconds: float) -> None:
    print("\n| request | answered a minute | median s | 95th percentile s | 429s |\n| --- | --- | --- | --- | --- |")
    for action in sorted({call.action for call in calls}):
        times = sorted(call.seconds for call in calls if call.action == action and call.status == 200) or [0.0]
        counts = Counter(call.status for call in calls if call.action == action)
        figures = f"{60 * counts[200] / seconds:.0f} | {median(times):.2f} | {times[len(times) * 95 // 100]:.2f}"
        print(f"| {action} | {figures} | {counts[429]} |")
    print()


def overload(calls: Sequence[Call]) -> Check:
    times = sorted(call.seconds for call in calls if call.status == 429)
    if times:
        print(
            f"{len(times)} requests were refused, in {median(times):.3f} s at the median and {times[-1]:.3f} at most."
        )
    return f"overload is a 429 within {QUICK_SECONDS:g} s", bool(times) and times[-1] <= QUICK_SECONDS


def flatness(memory: Sequence[float]) -> Check:
    """The first three tenths of the run are its warm-up."""
    tenths = [median(memory[len(memory) * n // 10 : len(memory) * (n + 1) // 10]) for n in range(10)]
    growth = max(tenths[3:]) / tenths[3] - 1
    print(f"Memory in each tenth of the run, MB: {', '.join(f'{each:.0f}' for each in tenths)} ({growth:+.1%}).")
    return f"memory grows by less than {MOST_GROWTH:.0%} after warm-up", growth < MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", choices=("rates", "mixed"))
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=600, help="of the mixed run")
    parser.add_argument("--tokens", type=int, default=128, help="that each user is written, for the rates")
    parser.add_argument("--rounds", type=int, default=3, help="of the rates, which are medians")
    arguments, flags = parser.parse_known_args()
    if arguments.clients < len(PROMPTS) or arguments.seconds < 10 or arguments.tokens < 2 or arguments.rounds < 1:
        parser.error(f"Give at least {len(PROMPTS)} clients, 10 seconds, 2 tokens and 1 round.")

    checks: list[Check] = []
    flags = ["--contexts", str(len(PROMPTS)), *flags]
    with tempfile.TemporaryDirectory() as home, serving(Path(home), arguments.clients, flags) as server:
        if arguments.only != "mixed":
            checks += [*rates(server, arguments.tokens, arguments.rounds), *fairness(server)]
        if arguments.only != "rates":
            checks += mixed(server, arguments.seconds)
    print("", *(f"{'ok    ' if passed else 'FAILED'}  {claim}" for claim, passed in checks), sep="\n")
    return int(not all(passed for _, passed in checks))


if __name__ == "__main__":
    sys.exit(main())
