"""Writes and opens the weights' `.irpa` archives."""

import errno
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import iree.runtime
import torch

# IREE builds an archive in memory, so a model is written as several.
_ARCHIVE_BYTES = 128 << 20
_SPARE_BYTES = 16 << 20


def write_archives(tensors: Iterable[tuple[str, torch.Tensor]], folder: Path) -> None:
    batch: dict[str, torch.Tensor] = {}
    written = 0
    for name, tensor in tensors:
        batch[name] = tensor
        if sum(held.nbytes for held in batch.values()) >= _ARCHIVE_BYTES:
            _write(batch, folder / f"weights-{written:03}.irpa")
            batch, written = {}, written + 1
    if batch:
        _write(batch, folder / f"weights-{written:03}.irpa")


def _write(tensors: dict[str, torch.Tensor], path: Path) -> None:
    # IREE writes through a memory map, where a full disk is a crash and not an error.
    if shutil.disk_usage(path.parent).free < sum(tensor.nbytes for tensor in tensors.values()) + _SPARE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
    index = iree.runtime.ParameterIndex()
    for name, tensor in tensors.items():
        index.add_buffer(name, tensor.contiguous().view(-1).view(torch.uint8).numpy())
    index.create_archive_file(str(path))


def open_archives(folder: Path) -> iree.runtime.ParameterIndex:
    """The files are memory-mapped: processes share them, and the system may drop their pages."""
    index = iree.runtime.ParameterIndex()
    for path in sorted(folder.glob("*.irpa")):
        index.load(str(path))
    return index
