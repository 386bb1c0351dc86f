from functools import partial

import pytest
from playwright.sync_api import expect

from h2o_pipeline.server.ui.privacy import what_leaves
from h2o_pipeline.settings import LibrarySettings, ModelSettings, Settings
from tests.server.ui import serving
from tests.server.ui.browsing import opened

ENGINES = "http://127.0.0.1:8000, https://gpu.example:8000/v1"


def test_only_what_goes_to_another_machine_is_told_and_only_the_owner_learns_where():
    assert what_leaves(Settings(ModelSettings(remote_url="http://localhost:8000")), True) == ""
    assert what_leaves(Settings(ModelSettings(backend="tuned", remote_url=ENGINES)), True) == ""
    settings = Settings(ModelSettings(remote_url=ENGINES), LibrarySettings(chroma_url="http://me:word@index.example"))
    assert what_leaves(settings, True) == (
        "Questions, chats and passages of your documents leave this machine, for gpu.example. "
        "Search vectors, without their text, leave this machine, for index.example."
    )
    assert "leave this machine" in what_leaves(settings, False) and "example" not in what_leaves(settings, False)


@pytest.mark.long
def test_the_page_says_so_under_the_box_before_anything_is_asked(profile, requests, tmp_path, monkeypatch):
    """The model is the local one all the same, so nothing is sent."""
    monkeypatch.setattr(serving, "ModelSettings", partial(ModelSettings, remote_url=ENGINES))
    with serving.started(tmp_path, serving.Script().load) as server:
        page = opened(profile.new_page(), server.url)
        expect(page.locator("#status").get_by_role("note")).to_contain_text("leave this machine, for gpu.example")
        expect(page.get_by_text("Everything stays on this computer")).to_have_count(0)
        page.close()
