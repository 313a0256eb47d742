"""Choose checks, run them through probes, and store and read back their results."""

from typing import TYPE_CHECKING

from ambit_core._base.lazy import submodules_of

if TYPE_CHECKING:
    from ambit_core.workspace.checks import descriptions as descriptions
    from ambit_core.workspace.checks import records as records
    from ambit_core.workspace.checks import repairs as repairs
    from ambit_core.workspace.checks import session_warnings as session_warnings
    from ambit_core.workspace.checks import verify as verify
else:
    __getattr__ = submodules_of(__name__)
