"""Mask the secrets that an earlier release left in the store, because its masker missed them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import attrs

from ambit_core._base.errors import ProposalError
from ambit_core._base.redaction import distinctive, redact, redact_value, redact_words
from ambit_core.control.call_approvals import call_title
from ambit_core.control.grants import Consent
from ambit_core.control.proposals import ProposalService
from ambit_core.runtimes.launch.secrets import literal_secrets
from ambit_core.store.audit import AuditRow, rewrite_summaries
from ambit_core.store.database import Connection
from ambit_core.store.free_text import rewrite_free_text
from ambit_core.store.proposals import Proposal, load_proposals, save_proposal
from ambit_core.workspace.state import Workspace


@attrs.frozen
class ForgottenSecrets:
    """The outcome of masking the secrets in the store."""

    proposals: tuple[str, ...]
    """The ids of the proposals that held a secret."""
    rejected: tuple[str, ...]
    """The ids of the waiting config changes among them, which must be proposed again."""
    audit_records: int
    """How many records of the audit trail held a secret."""
    other_records: int
    """How many results of checks, notes and scans held a secret."""


def forget_secrets(workspace: Workspace, consent: Consent | None) -> ForgottenSecrets:
    """Mask the secrets in this host's records after consent, and erase their traces on disk."""
    if consent:
        consent([
            "mask the secrets in stored proposals, results of checks and notes",
            "mask those in the audit trail, and seal it again",
            "void the approval of any waiting proposal that holds one",
        ])  # fmt: skip
    service, servers = ProposalService.of(workspace), workspace.load().scan.servers.values()
    # A server may have printed its own password with nothing beside it to give it away.
    known = distinctive(each.value for server in servers for each in literal_secrets(server.launch))
    with service.database.writing() as connection:
        changed = _mask_proposals(service, connection)
        titles = {old.id: (old.title, new.title) for old, new in changed}

        def masked_summary(record: AuditRow) -> str:
            # A title can be cut in the middle of a secret, where no masker would find it.
            summary = record.summary.replace(*titles.get(record.subject, ("", "")))
            return redact(summary, known, keep_ids=True)

        records = rewrite_summaries(connection, service.host, service.keys, masked_summary)
        others = rewrite_free_text(connection, service.host, partial(_masked_json, known=known))
        # Applying such a change would write the mask into a config.
        rejected = tuple(
            service.reject(connection, new.id, "", "It held a secret.").id
            for old, new in changed
            if old.kind == "change" and old.state in ("draft", "approved")
        )
        if total := len(changed) + records + others:
            service.audit(connection, "key", "secrets", f"masked in {total} stored records")
    workspace.database.scrub()
    return ForgottenSecrets(tuple(titles), rejected, records, others)


def _mask_proposals(
    service: ProposalService, connection: Connection
) -> list[tuple[Proposal, Proposal]]:
    """Mask every proposal, and return those that changed as they were and as they are now."""
    changed = []
    for old in load_proposals(connection, service.host):
        if (new := _masked_proposal(old)) != old:
            if old.job:
                raise ProposalError(f"Another command is at work on {old.id}. Try again later.")
            save_proposal(connection, new)
            changed.append((old, new))
    return changed


def _masked_proposal(proposal: Proposal) -> Proposal:
    title, content = _masked_json(proposal.title), proposal.content
    if proposal.kind == "call":
        arguments = {name: redact_value(name, text) for name, text in content["arguments"].items()}
        if arguments != content["arguments"]:
            title = call_title(content["tool"].partition(" in ")[0], arguments)
        content = {**content, "arguments": arguments, "asks": _masked_json(content["asks"])}
    elif proposal.kind == "change":
        content = _masked_json(content)
    note, undo = _masked_json(proposal.note), _masked_json(proposal.undo)
    return attrs.evolve(proposal, title=title, content=content, note=note, undo=undo)


def _masked_json(value: Any, known: Sequence[str] = ()) -> Any:
    """Mask each text in a JSON value. A list of texts may be the arguments of a command."""
    if isinstance(value, dict):
        if value.keys() == {"encrypted"}:  # A mask in it would make its change impossible to undo.
            return value
        return {key: _masked_json(each, known) for key, each in value.items()}
    if isinstance(value, list):
        if all(isinstance(each, str) for each in value):
            return redact_words(value, known, keep_ids=True)
        return [_masked_json(each, known) for each in value]
    return redact(value, known, keep_ids=True) if isinstance(value, str) else value
