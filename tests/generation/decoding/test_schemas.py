import json

import jsonschema
import pytest

from h2o_pipeline.errors import ModelError, SettingError
from tests.generation.scripting import make_pipeline, says, text_of

PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "age": {"type": "integer", "minimum": 0, "maximum": 120},
        "pets": {"type": "array", "items": {"enum": ["cat", "dög", "鱼"]}, "minItems": 1, "maxItems": 2},
    },
    "required": ["name", "age", "pets"],
    "additionalProperties": False,
}
ASK = "Describe as JSON: Ada is 36 and has a cat."


@pytest.mark.parametrize("sampling", [{}, {"temperature": 3.0, "top_k": 3, "seed": 1}])
def test_an_answer_is_compact_json_of_its_schema_and_ends_with_the_value(pipe, sampling):
    stream = pipe.stream(ASK, schema=PERSON, **sampling)
    text = "".join(stream)
    jsonschema.validate(json.loads(text), PERSON)
    assert text == json.dumps(json.loads(text), separators=(",", ":"), ensure_ascii=False)
    assert (stream.report.finish_reason, stream.report.stopped_by) == ("stop", "schema")
    assert pipe.tokenizer.eos_token_id not in stream.token_ids


def test_a_bare_number_ends_where_the_model_ends_it(pipe):
    result = pipe("A number?", schema={"type": "integer"}, **says("4", "2"))[0]
    assert (result["generated_text"], result["stopped_by"]) == ("42", "schema")


def test_a_value_that_is_cut_short_says_so(pipe):
    assert pipe(ASK, schema=PERSON, max_new_tokens=3)[0]["finish_reason"] == "length"


def test_neither_the_prompt_types_stops_nor_masking_break_a_value():
    pipe = make_pipeline(prompt_type="human_bot", sanitize_bot_response=True)
    assert json.loads(text_of(pipe("Hi", schema={"const": "damn <human>: é鱼"}))) == "damn <human>: é鱼"


def test_a_logits_processor_cannot_override_the_schema(pipe):
    with pytest.raises(ModelError, match="finite score"):
        pipe("Hi", schema=PERSON, **says("Hello"))


@pytest.mark.parametrize(
    "schema",
    [
        '{"type": "string"}',
        {"type": "sentence"},
        {"type": "integer", "minimum": 5, "maximum": 4},
        {"type": "array", "uniqueItems": True},
        {"type": "array", "uniqueItems": True, "x-guidance": {"lenient": True}},
        {"type": "string", "pattern": "("},
        {"$ref": "#/$defs/missing"},
        {"enum": []},
        {"enum": {1, 2}},
    ],
    ids=str,
)
def test_a_schema_that_cannot_be_honoured_is_refused_before_the_model_starts(pipe, schema):
    with pytest.raises(SettingError, match="schema"):
        pipe.stream("Hi", schema=schema)


def test_an_answer_follows_a_grammar_from_the_start_that_it_is_given():
    pipeline, grammar = make_pipeline(), 'start: "SELECT " ("a" | "b") " FROM " ("x" | "y") ";"'
    rest = "".join(pipeline.stream(ASK, grammar=grammar, answer_start="SELECT b FROM", grammar_start="SELECT b FROM"))
    assert rest in (" x;", " y;")
    with pytest.raises(SettingError, match="grammar cannot be honoured"):
        pipeline.stream(ASK, grammar=grammar, grammar_start="DROP")
