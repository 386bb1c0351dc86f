"""The settings: the model, which everyone shares, and how it answers this person."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Annotated, Any

import gradio as gr
from pydantic import StringConstraints

from h2o_pipeline.generation.prompting.prompt_types import BUILT_IN
from h2o_pipeline.server.ui.panels import picker
from h2o_pipeline.server.ui.screen import Action, Screen
from h2o_pipeline.server.ui.session import Context
from h2o_pipeline.server.ui.templates import render
from h2o_pipeline.settings import AnswerSettings, parse_setting

_Text = Annotated[str, StringConstraints(max_length=100_000)]

# Each slider's label, explanation, least value, most value and step.
_SLIDERS = {
    "passages": ("Passages to read", "More can find more, and take longer.", 1, 12, 1),
    "max_new_tokens": ("Longest answer", "In tokens: about three words to four tokens.", 16, 2048, 16),
    "temperature": ("Temperature", "At 0, a question always gets the same answer.", 0, 2, 0.05),
    "top_p": ("Top p", "With a temperature, lower keeps to the likelier words.", 0, 1, 0.05),
}
_TITLE, _ABOUT = "How it answers you", "The defaults suit most questions. Your changes are kept, for you alone."
_NAMES = ("prompt_type", "system_prompt", *_SLIDERS)


def add(screen: Screen) -> list[Any]:
    """Gives the components whose values `chosen` takes."""
    settings = screen.services.settings
    picker.add(screen)
    screen.html("about-settings", lambda context: render("about_settings", user=context.user))
    with gr.Column(visible=False, elem_id="settings") as column, gr.Accordion(_TITLE, open=False, elem_id="answering"):
        gr.HTML(f'<p class="quiet">{_ABOUT}</p>', js_on_load=None, apply_default_css=False)
        sliders = [
            gr.Slider(
                min(least, value := getattr(settings.answer, name)), max(most, value), value,
                step=step, label=label, info=about, buttons=[],
            )
            for name, (label, about, least, most, step) in _SLIDERS.items()
        ]  # fmt: skip
        system_prompt = gr.Textbox(label="System prompt", placeholder="Such as: Answer briefly.", lines=2)
        types = ["auto", *(name for name in BUILT_IN if name != "custom")]
        about = "auto suits the model. You can also type the name of your own."
        prompt_type = gr.Dropdown(types, label="Prompt type", info=about, allow_custom_value=True)
    screen.shows(column, lambda context: {"visible": context.user.may_change_settings})
    components: list[Any] = [prompt_type, system_prompt, *sliders]
    screen.fills(components, lambda context: list((_defaults(context) | context.user.choices()).values()))
    for name, component in zip(_NAMES, components, strict=True):
        # A slider that is not yet drawn reports its default as a `change`, and a box's `input` lags behind its text.
        event = component.change if component is system_prompt else component.input
        # Gradio would refuse each number out of range with an error, such as the "1" on the way to "100".
        screen.on(event, _remembering(name, component), [component], trigger_mode="always_last", preprocess=False)
    return components


def _defaults(context: Context) -> dict[str, Any]:
    sliders = {name: getattr(context.services.settings.answer, name) for name in _SLIDERS}
    return {"prompt_type": "auto", "system_prompt": ""} | sliders


def _remembering(name: str, component: Any) -> Action:
    def remember(context: Context, value: _Text | int | float | None) -> None:
        """Only what they changed, so that the rest still follows the server's settings."""
        if context.user.may_change_settings and value is not None:
            if name in _SLIDERS and not isinstance(value, str):  # as its box will show it, once it is left
                value = min(max(value, component.minimum), component.maximum)
            choices, defaults = context.user.choices() | {name: value}, _defaults(context)
            context.user.choose({key: each for key, each in choices.items() if each != defaults.get(key)})

    return remember


def chosen(context: Context, values: Sequence[Any]) -> tuple[str, AnswerSettings]:
    """The prompt type and the settings. A visitor gets the owner's, whatever their browser sends."""
    settings = context.services.settings.answer
    if not context.user.may_change_settings:
        return "auto", settings
    prompt_type, system_prompt, *numbers = values
    known = {setting.name: setting for setting in fields(AnswerSettings)}
    changes = {
        name: parse_setting(known[name], number, _SLIDERS[name][0])
        for name, number in zip(_SLIDERS, numbers, strict=True)
    }
    system_prompt = str(system_prompt or "").strip() or settings.system_prompt
    return str(prompt_type or "auto"), replace(settings, system_prompt=system_prompt, **changes)
