"""What a person decides: grants, budgets, proposals, trust, and changes to agents' configs."""

from typing import TYPE_CHECKING

from ambit_core._base.lazy import submodules_of

if TYPE_CHECKING:
    from ambit_core.control import additions as additions
    from ambit_core.control import advice as advice
    from ambit_core.control import apply as apply
    from ambit_core.control import approvals as approvals
    from ambit_core.control import audit as audit
    from ambit_core.control import authority as authority
    from ambit_core.control import backups as backups
    from ambit_core.control import blocked_work as blocked_work
    from ambit_core.control import budgets as budgets
    from ambit_core.control import credentials as credentials
    from ambit_core.control import doctor as doctor
    from ambit_core.control import drafts as drafts
    from ambit_core.control import execution as execution
    from ambit_core.control import exposure as exposure
    from ambit_core.control import gate_log as gate_log
    from ambit_core.control import grants as grants
    from ambit_core.control import guideline_proposals as guideline_proposals
    from ambit_core.control import notifications as notifications
    from ambit_core.control import proposals as proposals
    from ambit_core.control import protect as protect
    from ambit_core.control import removals as removals
    from ambit_core.control import repairs as repairs
    from ambit_core.control import rotation as rotation
    from ambit_core.control import rules as rules
    from ambit_core.control import spending as spending
    from ambit_core.control import stored_secrets as stored_secrets
    from ambit_core.control import sync as sync
    from ambit_core.control import trust as trust
    from ambit_core.control import trust_digest as trust_digest
    from ambit_core.control import verdicts as verdicts
else:
    __getattr__ = submodules_of(__name__)
