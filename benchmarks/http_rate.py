"""The rate of streaming over HTTP, against the same pipeline read directly.

The server and the direct reader share one process and one loaded model. The client is `openai` in a process of its own
on the same machine, so its work counts against HTTP. They take turns, on the same prompt, which is cached for both.
A rate is the tokens over the time from asking to the last of them.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from statistics import median

import openai

MESSAGES = [{"role": "user", "content": "Tell a long story about a lighthouse."}]


@cache
def client(url: str) -> openai.OpenAI:
    return openai.OpenAI(base_url=f"{url}v1", api_key="none")


def over_http(url: str, tokens: int) -> tuple[float, str]:
    create = client(url).chat.completions.create
    start = time.perf_counter()
    chunks = create(model="default", messages=MESSAGES, max_tokens=tokens, stream=True, extra_body={"ignore_eos": True})
    text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    return tokens / (time.perf_counter() - start), text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()

    # Imported here, so that the client's process does without them.
    from h2o_pipeline.accounts import Accounts
    from h2o_pipeline.library import Library
    from h2o_pipeline.server.address import listen
    from h2o_pipeline.server.api.app import api_alone
    from h2o_pipeline.server.api.dependencies import Services
    from h2o_pipeline.server.auth import Gate
    from h2o_pipeline.server.http import running
    from h2o_pipeline.server.models import Models
    from h2o_pipeline.settings import load_settings

    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = load_settings(
            {"home": home, "model": arguments.model, "port": 0, "reranker": "none", "reader": "none"}
        )
        library = stack.enter_context(Library(settings.library))
        models = stack.enter_context(Models(settings, library))
        app, gate = api_alone(Services(library, settings, models)), Gate(Accounts(library), settings.server)
        url = stack.enter_context(running(app, gate, stack.enter_context(listen(settings.server))))
        models.start()
        pipeline = stack.enter_context(models.lease())
        elsewhere = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        pairs = []
        for _ in range(1 + arguments.rounds):
            start = time.perf_counter()
            text = "".join(pipeline.stream(MESSAGES, max_new_tokens=arguments.tokens, ignore_eos=True))
            direct = arguments.tokens / (time.perf_counter() - start)
            served, same = elsewhere.submit(over_http, url, arguments.tokens).result()
            assert same == text, "The two wrote different texts."
            pairs.append((direct, served))
        print(f"{pipeline.backend.info}, {arguments.tokens} tokens, {arguments.rounds} rounds after a warm-up\n")

    directs, serveds = zip(*pairs[1:], strict=True)
    ratios = [served / direct for direct, served in pairs[1:]]
    print("| | median | least | greatest |\n" + "| --- " * 4 + "|")
    for name, values in (("direct, tokens/s", directs), ("HTTP, tokens/s", serveds), ("HTTP to direct", ratios)):
        print(f"| {name} | {median(values):.3g} | {min(values):.3g} | {max(values):.3g} |")


if __name__ == "__main__":
    main()
