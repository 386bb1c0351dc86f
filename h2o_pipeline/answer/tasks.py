"""The wording of each task, from `prompts/tasks.toml`."""

import tomllib

from h2o_pipeline.resources import PROMPTS

TASKS = tomllib.loads((PROMPTS / "tasks.toml").read_text(encoding="utf-8"))
