"""The job that builds the tuned decoder for a checkpoint."""

from dataclasses import replace
from pathlib import Path

import torch

from h2o_pipeline.compiler.architectures import describe
from h2o_pipeline.compiler.architectures.spec import Decoder
from h2o_pipeline.compiler.archives import write_archives
from h2o_pipeline.compiler.build import CPU_FLAGS, Build, fingerprint, make_recipe
from h2o_pipeline.compiler.calibration import calibrate
from h2o_pipeline.compiler.checkpoint import Checkpoint
from h2o_pipeline.compiler.cpu import Cpu
from h2o_pipeline.compiler.decoder import emit_decoder
from h2o_pipeline.compiler.manifest import MLIR
from h2o_pipeline.compiler.quantise import WeightFormat
from h2o_pipeline.progress import counted

# The kernels declare their own arguments, so IREE must not merge or reorder them.
FLAGS = (*CPU_FLAGS, "--iree-opt-level=O2", "--iree-scheduling-optimize-bindings=false")


def tuned_build(
    checkpoint: Checkpoint, format: WeightFormat, cpu: Cpu, cache_folder: Path, encoder: Decoder | None = None
) -> Build:
    """For the checkpoint as a language model, unless it is described as an `encoder`."""
    decoder = encoder or describe(checkpoint.config)
    checkpoint = replace(checkpoint, module_scales=decoder.module_scales, gain_offset=decoder.gain_offset)
    emitted = emit_decoder(decoder, format, cpu)

    def write_source(folder: Path) -> None:
        checkpoint.download_weights()
        stored = _with_stored_ties(decoder, checkpoint)
        mlir, parameters = emitted if stored == decoder else emit_decoder(stored, format, cpu)
        (folder / MLIR).write_text(mlir, encoding="utf-8")
        usages = calibrate(checkpoint, stored, format) if format.is_integer and not encoder else {}
        tensors = (
            (array.name, tensor)
            for parameter in counted(parameters, f"Converting the weights to {format.precision}")
            for array, tensor in zip(parameter.arrays, parameter.read(checkpoint, usages), strict=True)
        )
        write_archives(tensors, folder)

    flags = (*FLAGS, *cpu.compiler_flags)
    recipe = make_recipe(
        checkpoint,
        format,
        flags,
        cache_folder,
        cpu.name,
        backend="tuned",
        kernels=cpu.name,
        emitted=fingerprint(f"{emitted[0]}{decoder.module_scales}"),  # with the revision, this settles the ties too
    )
    return Build(checkpoint.name, recipe, flags, write_source, emitted[0], checkpoint.download_weights)


def _with_stored_ties(decoder: Decoder, checkpoint: Checkpoint) -> Decoder:
    """As in transformers, the file outranks a config that ties the output head to the embedding."""
    embedding, head = f"{decoder.embedding}.weight", "lm_head.weight"
    if decoder.output_head != decoder.embedding or head not in checkpoint:
        return decoder
    if embedding not in checkpoint:
        return replace(decoder, embedding="lm_head", output_head="lm_head")
    is_copy = torch.equal(checkpoint.tensor(embedding), checkpoint.tensor(head))
    return decoder if is_copy else replace(decoder, output_head="lm_head")
