"""The choice of model, in a browser, with a real model from a hub on loopback and a scripted engine."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from transformers import LlamaConfig

from h2o_pipeline import hub
from h2o_pipeline.errors import AccessError
from h2o_pipeline.generation import load_pipeline
from h2o_pipeline.model_choice import ModelChoice, remembered
from h2o_pipeline.server.ui.panels import picker as actions
from tests.generation.remote.engines import KEY, scripted
from tests.hub_server import serving_models
from tests.models import SMALL, TINY, save_random_model, small_tokenizer, use_hub
from tests.server.ui.browsing import ask, button, opened, tab
from tests.server.ui.serving import started
from tests.server.ui.test_page import serious_faults


def load(settings):
    """With nothing to compile."""
    backend = "remote" if settings.model.is_remote else "torch"
    return load_pipeline(replace(settings, model=replace(settings.model, backend=backend)))


def look_up(page, name):
    button(page, "Change the model").click()
    page.get_by_role("button", name="Another model").click()
    page.get_by_label("Name on Hugging Face").fill(name)
    page.keyboard.press("Enter")


@pytest.mark.long
def test_the_owner_is_asked_first_can_cancel_and_is_told_of_a_failure(profile, requests, tmp_path, monkeypatch):
    save_random_model(folder := tmp_path / "tiny", LlamaConfig(**TINY | {"vocab_size": len(small_tokenizer())}))
    small_tokenizer().save_pretrained(folder)
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    models = {"some/tiny": files, "some/broken": files | {"tokenizer.json": b"{}"}}
    with started(tmp_path / "home", load) as server, serving_models(models) as served:
        page = opened(profile.new_page(), server.url)
        picker, banner, status = page.locator("#picker"), page.locator("#loading"), page.locator("#status")
        expect(status).to_contain_text("torch backend")
        tab(page, "Settings")
        button(page, "Change the model").click()
        expect(picker.get_by_role("button", name="SmolLM2-135M")).to_contain_text("In use")
        expect(picker.get_by_role("button", name="Qwen3-4B")).to_contain_text("8.1 GB download · 5.1 GB memory")
        assert not serious_faults(page)
        page.keyboard.press("Escape")
        expect(button(page, "Change the model")).to_be_focused()

        (tmp_path / "hub").mkdir()
        for model in hub.cache_folder().glob("models--*"):
            (tmp_path / "hub" / model.name).symlink_to(model)
        use_hub(monkeypatch, served.url, tmp_path / "hub")
        look_up(page, "some/broken")
        button(page, "Download and use").click()
        expect(banner).to_contain_text("The tokenizer of some/broken cannot be loaded")
        expect(banner).to_contain_text("SmolLM2-135M-Instruct answers now.")
        button(page, "Close this message").click()
        expect(banner.locator(".job")).to_have_count(0)

        served.sent.clear()
        served.flowing.clear()
        look_up(page, "some/tiny")
        expect(picker).to_contain_text("Use tiny for everyone?")
        assert "model.safetensors" not in served.sent
        button(page, "Download and use").click()
        expect(banner).to_contain_text("of 29 MB, about")
        button(banner, "Cancel").click()
        expect(banner.locator(".job")).to_have_count(0)
        assert (server.models.name, remembered(server.library.home)) == (SMALL, None)

        served.flowing.set()
        look_up(page, "https://huggingface.co/some/tiny")
        button(page, "Download and use").click()
        expect(status).to_contain_text("tiny · torch backend")
        assert remembered(server.library.home) == ModelChoice("some/tiny")


@pytest.mark.long
def test_an_engine_answers_and_its_key_never_comes_back(profile, requests, tmp_path):
    with started(tmp_path, load) as server, scripted() as engine:
        page, replies = opened(profile.new_page(), server.url), []
        page.on("requestfinished", lambda request: request.method == "POST" and replies.append(request.response()))
        expect(page.locator("#status")).to_contain_text("torch backend")
        tab(page, "Settings")
        button(page, "Change the model").click()
        page.get_by_role("button", name="A remote engine").click()
        page.get_by_label("Address").fill("https://gpu.example")  # it is only asked about, and never used
        button(page, "Next").click()
        expect(page.locator("#picker")).to_contain_text("leave this machine, for gpu.example")
        button(page, "Back").click()
        page.get_by_label("Address").fill(engine.url)
        page.get_by_label("Key", exact=True).fill(KEY)
        button(page, "Next").click()
        button(page, "Use it").click()
        expect(page.locator("#status")).to_contain_text("remote backend")
        page.get_by_label("Plain chat").check()
        expect(ask(page, "Hello?")).to_contain_text("Hello")
        button(page, "Change the model").click()
        page.get_by_role("button", name="A remote engine").click()
        expect(page.get_by_label("Address")).to_have_value(engine.url)
        expect(page.get_by_label("Key", exact=True)).to_have_value("")
        assert replies and not any(KEY in reply.text() for reply in list(replies))
        assert remembered(tmp_path) == ModelChoice(remote_url=engine.url, remote_key=KEY)


@pytest.mark.parametrize(
    "call",
    [
        (actions.pick_model, "list"),
        (actions.propose_model, "some/model"),
        (actions.propose_engine, "http://localhost", "", "", ""),
        *zip([actions.switch_model, actions.retry_model, actions.cancel_model, actions.dismiss_model_error]),
    ],
)
def test_only_the_owner_can_do_any_of_it(call):
    action, *values = call
    with pytest.raises(AccessError):
        action(SimpleNamespace(user=SimpleNamespace(may_change_model=False)), *values)
