"""From a prompt to streamed text. It knows no documents; the layers above see only `text_model.py`.

`load_pipeline` leads from all the settings to a pipeline. Until it is called, torch is not loaded.
"""

from typing import TYPE_CHECKING

from h2o_pipeline.settings import Settings

if TYPE_CHECKING:
    from h2o_pipeline.generation.pipeline import H2OTextGenerationPipeline


def load_pipeline(settings: Settings) -> "H2OTextGenerationPipeline":
    from h2o_pipeline.generation.pipeline import H2OTextGenerationPipeline

    return H2OTextGenerationPipeline.from_settings(settings.model, home=settings.library.home)
