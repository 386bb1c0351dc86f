"""Reads the files inside an archive or a message, in memory. One that fails is a warning, and the rest are kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from h2o_pipeline.documents.encoding import tidy_line
from h2o_pipeline.documents.formats import read_source
from h2o_pipeline.documents.source import Source
from h2o_pipeline.documents.types import Block, LimitError, Reading, UnpackingLimitError
from h2o_pipeline.errors import DocumentError, PasswordError


@dataclass(frozen=True)
class Member:
    name: str  # only ever a label: nothing is written under it
    size: int
    load: Callable[[], bytes]


def with_members(reading: Reading, members: Sequence[Member], source: Source) -> Reading:
    """`reading` holds the container's own text."""
    if members and source.depth >= (most := source.limits.max_archive_depth):
        raise UnpackingLimitError(f"{source.name} lies inside {most} other files, and holds more", "max_archive_depth")
    source.count_unpacked(len(members), sum(member.size for member in members))
    blocks, warnings = list(reading.blocks), list(reading.warnings)
    unread = set(reading.unread_pages)
    refusals: list[DocumentError] = []
    for done, member in enumerate(members):
        try:
            inner = _read_member(member, source, lambda *_, done=done: source.progress(done, len(members)))
        except UnpackingLimitError:
            raise
        except DocumentError as error:
            refusals.append(error)
            warnings.append(str(error))
        else:
            blocks += (inside(block, _label(member)) for block in inner.blocks)
            warnings += inner.warnings
            unread.update(inner.unread_pages)
        source.progress(done + 1, len(members))
    if not blocks and not unread:
        for refusal in refusals:
            if isinstance(refusal, PasswordError | LimitError):
                raise refusal
    return replace(reading, blocks=tuple(blocks), warnings=tuple(warnings), unread_pages=tuple(sorted(unread)))


def _label(member: Member) -> str:
    steps = tidy_line(member.name).replace("\\", "/").split("/")
    return "/".join(step for step in steps if step not in ("", ".", "..")) or "unnamed"


def _read_member(member: Member, source: Source, progress: Callable[[int, int], None]) -> Reading:
    inner = replace(source, name=f"{source.name}/{_label(member)}", depth=source.depth + 1, progress=progress)
    inner.check_size(member.size)
    return read_source(replace(inner, content=member.load()))


def inside(block: Block, label: str) -> Block:
    part = f"{label}/{block.place.part}" if block.place.part else label
    return replace(block, place=replace(block.place, part=part))
