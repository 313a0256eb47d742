"""Remember Ambit's recent edits, so that the opposite command can take them back to the byte.

A config cannot show whether `enabled = false` replaced a person's `true` or nothing at all. The
history is a file of undo records that hold no secret. Without it a switch still works, and merely
leaves its key behind.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import attrs
import cattrs

from ambit_core._base.documents import Format, read_config
from ambit_core._base.errors import ConfigError
from ambit_core._base.files import write_atomically
from ambit_core._base.locations import locate
from ambit_core.runtimes.editing.changesets import Contents
from ambit_core.runtimes.editing.edited_file import Undo, same
from ambit_core.runtimes.editing.model import Edit, Patch
from ambit_core.runtimes.editing.patches import may_hold_secret, undo_edit
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.values import Keys

_MOST_EDITS = 1000
_ADDITIONS = ("insert", "append")


@attrs.frozen
class PastEdit:
    """An edit that Ambit has made to a file, and has not taken back."""

    path: str
    file_format: Format
    label: str
    """The label of the patch that it was part of."""
    undo: Undo

    @property
    def keys(self) -> Keys:
        """The keys that lead to the edited value."""
        return tuple(self.undo["keys"])

    @property
    def reversal(self) -> Edit:
        """The edit that takes this one back."""
        return Edit(self.keys, "revert", self.undo)

    def undone(self, data: bytes | None) -> bytes | None:
        """Return the file's bytes without this edit. They stay the same if it no longer stands."""
        try:
            return undo_edit(data, Patch(self.path, self.file_format, ()), self.undo)
        except ConfigError:
            return data

    def stands(self) -> bool:
        """Return whether the file still holds what this edit wrote."""
        data = read_config(self.path)
        return self.undone(data) != data

    def is_opposite_of(self, edit: Edit) -> bool:
        """Return whether taking this edit back would have the effect of a switch's `edit`."""
        did, value = self.undo["did"], self.undo["value"]
        if edit.keys != self.keys:
            return False
        if edit.operation in ("append", "discard"):
            return {edit.operation, did} == {"append", "discard"} and same(edit.value, value)
        if did == "replace":
            return same(edit.value, self.undo["old"])
        return did == "insert" and isinstance(value, bool | str) and edit.value != value


def past_edits(machine: Machine) -> list[PastEdit]:
    """Return the remembered edits, newest first. A history that cannot be read is empty."""
    try:
        return cattrs.structure(json.loads(read_config(_file(machine)) or b"[]"), list[PastEdit])
    except (ConfigError, ValueError, TypeError, cattrs.BaseValidationError):
        return []


def remember(
    machine: Machine, patches: Sequence[Patch], undos: Sequence[Undo], contents: Contents
) -> None:
    """Record that the patches were applied, which left their files with these `contents`."""
    history = past_edits(machine)
    for edit in _paired(patches, undos):
        if edit.undo["did"] == "revert":
            history = _without(history, _reverted(edit))
        elif edit.undo["did"] != "nothing" and not may_hold_secret(edit.undo):
            history = _without(history, edit)
            history.insert(0, _with_made_containers(edit, history, contents[edit.path]))
    _save(machine, history)


def forget(machine: Machine, patches: Sequence[Patch], undos: Sequence[Undo]) -> None:
    """Record that the patches were rolled back. The edits that they reverted stand again."""
    history = past_edits(machine)
    for edit in reversed(_paired(patches, undos)):
        if edit.undo["did"] == "revert":
            history = [_reverted(edit), *_without(history, edit)]
        elif edit.undo["did"] != "nothing" and not may_hold_secret(edit.undo):
            history = _without(history, edit)
    _save(machine, history)


def _paired(patches: Iterable[Patch], undos: Sequence[Undo]) -> list[PastEdit]:
    each_patch = (patch for patch in patches for _ in patch.edits)
    return [
        PastEdit(patch.path, patch.file_format, patch.label, undo)
        for patch, undo in zip(each_patch, undos, strict=True)
    ]


def _reverted(revert: PastEdit) -> PastEdit:
    return attrs.evolve(revert, undo=revert.undo["value"])


def _without(history: Iterable[PastEdit], edit: PastEdit) -> list[PastEdit]:
    """Return the history without the edits to the same value, or list item, as `edit`."""

    def subject(each: PastEdit) -> tuple[object, ...]:
        is_item = each.undo["did"] in ("append", "discard")
        return each.path, each.keys, each.undo["value"] if is_item else None

    return [each for each in history if subject(each) != subject(edit)]


def _with_made_containers(
    edit: PastEdit, history: Iterable[PastEdit], data: bytes | None
) -> PastEdit:
    """Let an addition's undo also remove the maps, list or file that an earlier one made for it.

    Whichever of the two is taken back last then leaves nothing empty behind.
    """
    if edit.undo["did"] not in _ADDITIONS:
        return edit
    for earlier in history:
        if earlier.path != edit.path or earlier.undo["did"] not in _ADDITIONS:
            continue
        depth = earlier.undo["depth"]
        shared = depth + (depth < edit.undo["depth"])
        is_inside = (
            len(earlier.keys) < len(edit.keys) and earlier.keys == edit.keys[: len(earlier.keys)]
        )
        if (
            depth <= edit.undo["depth"]
            and earlier.keys[:shared] == edit.keys[:shared]
            and (depth < edit.undo["depth"] or not edit.undo["layout"])
            and not is_inside
            and earlier.undone(data) != data
        ):
            names = ("depth", "layout", "new_file", "made")
            made = {name: earlier.undo[name] for name in names if name in earlier.undo}
            return attrs.evolve(edit, undo=edit.undo | made)
    return edit


def _file(machine: Machine) -> Path:
    return Path(locate(str(machine.home), machine.overrides).edits)


def _save(machine: Machine, history: Sequence[PastEdit]) -> None:
    if history == past_edits(machine):
        return
    with suppress(OSError):  # The change itself is made, and must not fail for want of this.
        _file(machine).parent.mkdir(0o700, parents=True, exist_ok=True)
        stored = [attrs.asdict(each) for each in history[:_MOST_EDITS]]
        write_atomically(_file(machine), json.dumps(stored).encode())
