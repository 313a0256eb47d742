"""Store patches that carry a person's own values, which may be secret or change meanwhile."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import attrs

from ambit_core._base.documents import decode_config, parse_document, read_config
from ambit_core._base.errors import ProposalError
from ambit_core._base.redaction import mask, safe_text
from ambit_core._base.signing import Keyring
from ambit_core.runtimes.editing.files import secrets_in_value
from ambit_core.runtimes.editing.model import Edit, Patch
from ambit_core.runtimes.values import Keys, value_at


def sealed(keys: Keyring, patch: Patch, variables: Collection[str]) -> Patch:
    """Return a patch that can be stored and shown, and that holds only for the file as it is now.

    A value with a secret in it is masked, and its edit keeps the real one encrypted. The names of
    `variables` are shown, even where a secret could stand.
    """
    routes = [edit.keys for edit in patch.edits if edit.operation != "tidy"]
    if not routes:
        return patch
    document = _document(patch)
    watched = dict.fromkeys(_watched(document, route) for route in routes)
    known = [secret for route in watched for secret in _secrets(value_at(document, route), route)]
    return attrs.evolve(
        patch,
        edits=tuple(_sealed_edit(keys, edit, known, variables) for edit in patch.edits),
        expects=tuple((route, _hashes(keys, document, route)[0]) for route in watched),
    )


def opened(keys: Keyring, patches: Sequence[Patch]) -> list[Patch]:
    """Return patches with their real values. Raises `ProposalError` if one no longer holds."""
    for patch in patches:
        document = _document(patch) if patch.expects else {}
        if any(was not in _hashes(keys, document, route) for route, was in patch.expects):
            raise ProposalError(f"{patch.path} has changed since the draft. Propose it again.")
    return [
        attrs.evolve(patch, edits=tuple(_opened_edit(keys, edit) for edit in patch.edits))
        for patch in patches
    ]


def _sealed_edit(keys: Keyring, edit: Edit, known: list[str], variables: Collection[str]) -> Edit:
    if edit.operation != "overwrite":
        return edit
    value = json.loads(json.dumps(edit.value, default=str))
    shown = _masked(
        value, [*known, *(each for each in _secrets(value, edit.keys) if each not in variables)]
    )
    if shown == value:
        return edit
    return attrs.evolve(edit, value=shown, sealed={"encrypted": keys.encrypt([value])})


def _opened_edit(keys: Keyring, edit: Edit) -> Edit:
    if not edit.sealed:
        return edit
    if (values := keys.decrypt(edit.sealed["encrypted"])) is None:
        raise ProposalError("It was drafted with a key that is gone. Propose it again.")
    return attrs.evolve(edit, value=values[0])


def _document(patch: Patch) -> Any:
    path = patch.moved_from or patch.path
    return parse_document(decode_config(read_config(path) or b"", path), patch.file_format, path)


def _watched(document: Any, route: Keys) -> Keys:
    """Return the keys of the value that an edit relies on. An index relies on its whole list."""
    for depth in range(len(route)):
        if not isinstance(value_at(document, route[:depth]), dict):
            return route[:depth]
    return route


def _hashes(keys: Keyring, document: Any, route: Keys) -> list[str]:
    return keys.hashes("value", json.dumps(value_at(document, route), default=str, skipkeys=True))


def _secrets(value: Any, route: Keys) -> list[str]:
    return list(secrets_in_value({"".join(route[-1:]): value}))


def _masked(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _masked(each, secrets) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, secrets) for each in value]
    shown = safe_text(mask(str(value), secrets))
    return value if shown == str(value) else shown
