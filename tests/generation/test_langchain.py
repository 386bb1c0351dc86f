import pytest
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_tests.integration_tests import ChatModelIntegrationTests

from h2o_pipeline import H2OChatModel
from h2o_pipeline.errors import SettingError
from tests.generation.scripting import make_pipeline, says


class TestLangChainsStandardSuite(ChatModelIntegrationTests):
    """It skips what a model declares that it lacks: tools, structured output, pictures and sound."""

    chat_model_class = H2OChatModel
    supports_model_override = False

    @property
    def chat_model_params(self):
        return {"pipeline": make_pipeline(), "max_new_tokens": 12}


def recording(prompts, pipe):
    def record(input_ids, scores):
        prompts.append(pipe.tokenizer.decode(input_ids[0]))
        return scores

    return {"logits_processor": [record], "max_new_tokens": 1}


def test_metadata_describes_the_model(pipe):
    metadata = H2OChatModel(pipeline=pipe, max_new_tokens=9, metadata={"mine": 1}).metadata
    assert (metadata["context_window"], metadata["num_output"], metadata["mine"]) == (8192, 9, 1)
    assert metadata["model_name"].endswith("SmolLM2-135M-Instruct")


def test_the_callers_functions_make_the_prompt(pipe):
    prompts = []
    options = recording(prompts, pipe)
    wrapped = H2OChatModel(pipeline=pipe, completion_to_prompt=lambda text: f"Q: {text}\nA:")
    wrapped.complete("Hi", **options)
    wrapped.complete("Hi", formatted=True, **options)
    wrapped.invoke("Ho", **options)
    joined = H2OChatModel(pipeline=pipe, messages_to_prompt=lambda messages: "|".join(m.text for m in messages))
    joined.invoke([SystemMessage("a"), HumanMessage("b")], **options)
    assert prompts == ["Q: Hi\nA:", "Hi", "Q: Ho\nA:", "a|b"]


def test_a_calls_options_reach_the_model_and_the_finish_reason_is_true(pipe):
    model = H2OChatModel(pipeline=pipe, max_new_tokens=8)
    assert model.invoke("Tell a story.").response_metadata["finish_reason"] == "length"
    stopped = model.invoke("Hi", stop=[" two"], **says("one two three"))
    assert (stopped.text, stopped.response_metadata["finish_reason"]) == ("one", "stop")
    assert model.complete("A story:", temperature=2.0, seed=1) != model.complete("A story:")
    assert model.complete("Hi", stop_strings=["b"], **says("a", "b")) == "a"


def test_a_picture_is_refused_not_dropped(pipe):
    with pytest.raises(SettingError, match="image"):
        H2OChatModel(pipeline=pipe).invoke([HumanMessage([{"type": "image", "base64": "", "mime_type": "image/png"}])])


def test_a_keyword_is_honoured_or_refused(pipe):
    assert H2OChatModel(pipeline=pipe, max_tokens=2).invoke("Tell a story.").usage_metadata["output_tokens"] == 2
    assert H2OChatModel(pipeline=pipe, stop=["b"]).invoke("Hi", **says("a", "b")).text == "a"
    assert H2OChatModel(pipeline=make_pipeline(max_new_tokens=3)).metadata["num_output"] == 3
    with pytest.raises(ValueError, match="context_window"):
        H2OChatModel(pipeline=pipe, context_window=100)
