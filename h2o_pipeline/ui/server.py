"""Runs the page on loopback, with nothing that reports home or loads from elsewhere."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gradio as gr
import psutil
from starlette.middleware import Middleware

from h2o_pipeline.resources import ASSETS
from h2o_pipeline.ui.address import unusable
from h2o_pipeline.ui.guard import OwnRequestsOnly

# The system's own fonts: Gradio's themes would fetch theirs from Google.
_THEME = gr.themes.Base(
    primary_hue="teal",
    neutral_hue="slate",
    font=["system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
).set(body_text_color_subdued="*neutral_500")


@contextmanager
def private_uploads(home: Path) -> Iterator[None]:
    """Has Gradio keep uploads below `home`, not in the shared temporary folder. Build the page inside this."""
    uploads = home / "uploads"
    uploads.mkdir(exist_ok=True)
    for left in uploads.iterdir():  # by a server that was killed
        owner = left.name.partition("-")[0]
        if not owner.isdecimal() or not psutil.pid_exists(int(owner)):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=uploads, prefix=f"{os.getpid()}-", ignore_cleanup_errors=True) as folder:
        os.environ["GRADIO_TEMP_DIR"] = folder
        try:
            yield
        finally:
            del os.environ["GRADIO_TEMP_DIR"]


@contextmanager
def serving(page: gr.Blocks, host: str, port: int, max_file_mb: int) -> Iterator[str]:
    """Gives the page's address."""
    try:
        _, url, _ = page.launch(
            server_name=f"[{host}]" if ":" in host else host,
            server_port=port,
            share=False,
            prevent_thread_lock=True,
            quiet=True,
            enable_monitoring=False,
            run_history=False,
            ssr_mode=False,
            mcp_server=False,
            footer_links=[],
            max_file_size=f"{max_file_mb}mb",
            theme=_THEME,
            css_paths=[ASSETS / "page.css"],
            favicon_path=ASSETS / "icon.svg",
            app_kwargs={"middleware": [Middleware(OwnRequestsOnly)]},
        )
    except OSError as error:
        raise unusable(host, port, error) from error
    try:
        yield url
    finally:
        page.close(verbose=False)


def wait_for_a_signal() -> None:
    """Returns at Ctrl-C, as which the command line also treats SIGTERM."""
    try:
        while True:
            time.sleep(3600)
    except KeyboardInterrupt:
        return
