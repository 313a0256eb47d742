"""List the files that a shell call writes, without judging it. On the hook path."""

from __future__ import annotations

import os

from ambit_core.policy import disk, globs, paths
from ambit_core.policy.builtin_tools import files_in
from ambit_core.policy.calls import CallDetails, CallSite, FileUse
from ambit_core.policy.requests import classify_call
from ambit_core.policy.windows_paths import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ambit_core.policy.calls import Call, Conventions

_MOST_FILES = 200
_WRITING_NO_TEXT = ("mkdir ", "chmod ", "chown ", "chgrp ")


def files_written(call: Call, conventions: Conventions, home: str) -> list[str]:
    """Return the absolute paths of the first files, logs aside, that a shell call would write."""
    details = CallDetails()
    site = CallSite(
        cwd=call.cwd,
        home=home,
        conventions=conventions,
        text_of=disk.text_of,
        real_path=disk.real_path,
        kind_of=disk.kind_of,
        list_folder=disk.list_folder,
        environment=os.environ,
        is_windows=os.name == "nt",
        details=details,
    )
    classify_call(call, site, ())
    site = globs.with_bounded_listing(site)
    writes = [use for use in details.files if use.kind == "write"]
    # Codex lets its model give `apply_patch` a patch through the shell.
    patched = files_in({"command": call.arguments.get("command")})
    writes += (FileUse("write", paths.locate(path, site.cwd, site)) for path in patched)
    edits = (use for use in writes if not use.part.startswith(_WRITING_NO_TEXT))
    files = (file for use in edits for file in _files(use, site) if not file.endswith(".log"))
    return list(dict.fromkeys(native(f) for f, _ in zip(files, range(_MOST_FILES), strict=False)))


def _files(use: FileUse, site: CallSite) -> Iterator[str]:
    if not os.path.isabs(native(use.path)):
        return  # The folder that it is in could not be worked out.
    # Web frameworks give files names such as `[id].tsx`.
    if "*" not in use.path and "?" not in use.path:
        yield from [use.path] if disk.kind_of(use.path) != "folder" else []
        return
    found = globs.expand(use.path, site, paths.may_hold_own_files)
    yield from filter(use.selects, found)
