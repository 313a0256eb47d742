"""Sign approvals and audit records with HMAC-SHA256, over a versioned canonical encoding."""

import base64
import hashlib
import json
import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import attrs

from ambit_core._base.errors import AmbitError

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

VERSION = 1
SHORTEST_KEY = 16


def canonical(value: object) -> bytes:
    """Encode `value` as JSON in such a way that equal values give equal bytes."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def digest(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def _mac(key: bytes, purpose: str, *fields: object) -> str:
    from cryptography.hazmat.primitives import hashes, hmac  # Most commands sign nothing.

    signer = hmac.HMAC(key, hashes.SHA256())
    signer.update(canonical([f"ambit {purpose}", VERSION, *fields]))
    return signer.finalize().hex()


@attrs.frozen
class Approval:
    """A person's signature on one proposal, which can be spent once before it expires."""

    approver: str
    expires: int
    """When the approval expires, in seconds since the epoch."""
    nonce: str
    signature: str
    version: int = VERSION

    @property
    def expiry(self) -> datetime:
        return datetime.fromtimestamp(self.expires, UTC)


class Keyring:
    """The keys that sign and verify approvals and audit records.

    The first accepted key signs, and every accepted key verifies. A retired key still verifies
    audit records, but no longer approvals.
    """

    def __init__(self, accepted: Sequence[bytes], retired: Sequence[bytes] = ()) -> None:
        if not accepted or any(not isinstance(k, bytes) or len(k) < SHORTEST_KEY for k in accepted):
            raise AmbitError(f"A key must be {SHORTEST_KEY} or more random bytes.")
        self._accepted = tuple(accepted)
        self._all = (*accepted, *retired)

    def approve(
        self, proposal: str, content_hash: str, approver: str, expires: datetime
    ) -> Approval:
        fields = approver, int(expires.timestamp()), secrets.token_hex(16)
        return Approval(
            *fields, _mac(self._accepted[0], "approval", proposal, content_hash, *fields)
        )

    def has_signed(self, proposal: str, content_hash: str, approval: Approval) -> bool:
        fields = proposal, content_hash, approval.approver, approval.expires, approval.nonce
        signed = (_mac(key, "approval", *fields) for key in self._accepted)
        return approval.version == VERSION and _is_among(approval.signature, signed)

    def seal(self, *fields: object) -> str:
        """Sign the fields of an audit record."""
        return _mac(self._accepted[0], "audit", *fields)

    def has_sealed(self, seal: str, *fields: object) -> bool:
        return _is_among(seal, (_mac(key, "audit", *fields) for key in self._all))

    def encrypt(self, value: object) -> str:
        """Encrypt a JSON value that may hold a secret, so that it can be stored."""
        return _cipher(self._all).encrypt(json.dumps(value).encode()).decode()

    def decrypt(self, token: str) -> Any:
        """Return the value that `encrypt` was given, or None if none of the keys encrypted it."""
        from cryptography.fernet import InvalidToken

        try:
            return json.loads(_cipher(self._all).decrypt(token))
        except (InvalidToken, ValueError):
            return None

    def hashes(self, *fields: object) -> list[str]:
        """Hash a tool call's `fields` with each key that is still accepted, the current first."""
        return [_mac(key, "call", *fields) for key in self._accepted]


def _cipher(keys: Iterable[bytes]) -> "MultiFernet":
    from cryptography.fernet import Fernet, MultiFernet

    derived = (bytes.fromhex(_mac(key, "encryption")) for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(each)) for each in derived])


def _is_among(given: object, expected: Iterable[str]) -> bool:
    return any(secrets.compare_digest(ascii(given), ascii(each)) for each in expected)
