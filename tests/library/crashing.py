"""Adds, edits and removes in a child process, which gets SIGKILL at a seeded moment. It takes FOLDER EMBEDDER SEED...

The children are forked from a parent that has done the slow imports. A moment is a count of calls made by the library's
code, plus a short delay, so that it also falls inside commits and inside Chroma.
"""

import json
import os
import random
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

from tests.library.helpers import open_library, sections, write

# Each is a document and its new marker, or None to remove it.
STEPS = (("a.md", "aone"), ("b.md", "bone"), ("a.md", "atwo"), ("b.md", None))
SIZES = {"aone": 5, "bone": 140, "atwo": 135}


def text_of(marker):
    return sections(SIZES[marker], f"zq{marker}", words=3)


def work(folder, embedder, step_to_kill, share, delay, calls):
    """Records each step that was acknowledged, with the calls that it made."""
    count, moment = 0, None

    def kill():
        time.sleep(delay)
        os.kill(os.getpid(), signal.SIGKILL)

    def on_call(frame, event, _):
        nonlocal count
        code = frame.f_code
        if event == "c_call" and "h2o_pipeline" in code.co_filename and Path(code.co_filename).stem in COUNTED:
            count += 1
            if count == moment:
                threading.Thread(target=kill).start() if delay else kill()

    library = open_library(folder / "home", embedder)
    for number, (name, marker) in enumerate(STEPS):
        path = write(folder / name, text_of(marker)) if marker else None
        count, moment = 0, 1 + int(share * calls[number]) if number == step_to_kill else None
        sys.setprofile(on_call)
        library.collection().add(path) if path else library.collection().remove(name)
        sys.setprofile(None)
        with (folder / "acknowledged").open("a") as log:
            print(count, file=log)
        if number == step_to_kill:
            kill()
    library.close()


# Modules whose calls are steps of the work, not loops over its data.
COUNTED = {"database", "home", "jobs", "sources", "chroma", "nearest"}


def in_child(folder, *arguments):
    write(folder / "acknowledged", "")
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        work(folder, *arguments)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def main(root, embedder, *seeds):
    import langchain_chroma  # noqa: F401
    import langchain_text_splitters  # noqa: F401
    import torch

    from h2o_pipeline.library.encoders.embedder import Embedder

    torch.set_num_threads(1)
    Embedder(embedder).load()
    assert in_child(Path(root, "whole"), embedder, None, 0, 0, None) == 0
    calls = list(map(int, Path(root, "whole/acknowledged").read_text().split()))
    codes = []
    for seed in seeds:
        pick = random.Random(seed)
        moment = int(seed) % len(STEPS), pick.random(), pick.choice((0, pick.uniform(0, 0.01)))
        codes.append(in_child(Path(root, seed), embedder, *moment, calls))
    print(json.dumps(codes))


if __name__ == "__main__":
    main(*sys.argv[1:])
