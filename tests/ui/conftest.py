import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.models import SMALL

APP = Path(__file__).parents[2] / "app.py"
QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        # With none on the PATH, this is the one that `playwright install chromium` fetches.
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET_BROWSER)
        yield chromium
        chromium.close()


@pytest.fixture(scope="module")
def serve():
    @contextmanager
    def running(home):
        flags = ["--json", "--port", "0", "--home", str(home), "--model", SMALL, "--backend", "tuned"]
        with subprocess.Popen([sys.executable, APP, *flags], stdout=subprocess.PIPE, text=True, cwd=home) as server:
            try:
                yield json.loads(server.stdout.readline())["url"]
            finally:
                server.terminate()
        assert server.returncode == 0

    return running
