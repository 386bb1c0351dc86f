"""Keeps a process off the network, and notes its attempts."""

import os
from pathlib import Path


def watched(notes, trap):
    """Nothing tells it to stay offline. Native code, which the watch cannot see, is given `trap` as its proxy."""
    switches = ("PROXY", "OFFLINE", "TELEMETRY", "ANALYTICS", "DO_NOT_TRACK")
    variables = {name: value for name, value in os.environ.items() if not any(map(name.upper().count, switches))}
    proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), f"http://127.0.0.1:{trap.getsockname()[1]}")
    return variables | proxies | {"PYTHONPATH": str(Path(__file__).with_name("watched")), "NETWORK_NOTES": str(notes)}
