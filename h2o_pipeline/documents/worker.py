"""The process that runs the parsers: pickled sources come in on standard input, and messages go out.

It writes no files but the models that it downloads, and it ends when its parent does, however that happens.
"""

import ctypes
import gc
import os
import pickle
import queue
import signal
import sys
import threading
from dataclasses import replace
from typing import BinaryIO, NoReturn

from h2o_pipeline.documents.formats import read_source
from h2o_pipeline.documents.processes import forbid_core_dumps, take_over_pipes
from h2o_pipeline.documents.source import Source
from h2o_pipeline.errors import H2OError
from h2o_pipeline.progress import reporting_to

_PR_SET_PDEATHSIG = 1


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    _leave_nothing_behind()
    gc.set_threshold(50_000)  # parsers make many small objects and few cycles
    sys.setrecursionlimit(10_000)  # tags that are never closed nest deeply
    incoming, channel = take_over_pipes()

    def send(message: object) -> None:
        channel.write(pickle.dumps(message))
        channel.flush()

    sources: queue.SimpleQueue[Source] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, sources), daemon=True).start()
    while True:
        source = replace(sources.get(), progress=lambda done, total: send((done, total)), keep_alive=lambda: send(""))
        try:
            with reporting_to(lambda doing, share: send(doing or "")):
                send(read_source(source))
        except H2OError as error:
            send(error)


def _listen(incoming: BinaryIO, sources: queue.SimpleQueue[Source]) -> NoReturn:
    try:
        while True:
            sources.put(pickle.load(incoming))
    finally:
        os._exit(0)  # the pipe closes when the parent dies


def _leave_nothing_behind() -> None:
    forbid_core_dumps()
    if sys.platform == "linux":
        # A parser that hangs while it holds the interpreter's lock would keep `_listen` from running.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
