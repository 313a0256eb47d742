"""The gate, which gives a verdict on every tool call, as a runtime's hook or inside your program.

Names load on first use, because the hook imports this package on every call.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ambit_core.policy.model import Budget, Decision, Grant, Policy
    from ambit_gate.classifiers import classify_mcp, classify_shell
    from ambit_gate.gate import Blocked, Gate

_EXPORTS = (
    "ambit_core.policy.model.Budget",
    "ambit_core.policy.model.Decision",
    "ambit_core.policy.model.Grant",
    "ambit_core.policy.model.Policy",
    "ambit_gate.classifiers.classify_mcp",
    "ambit_gate.classifiers.classify_shell",
    "ambit_gate.gate.Blocked",
    "ambit_gate.gate.Gate",
)

__all__ = [
    "Blocked",
    "Budget",
    "Decision",
    "Gate",
    "Grant",
    "Policy",
    "classify_mcp",
    "classify_shell",
]

if not TYPE_CHECKING:  # A type checker would otherwise accept any name.

    def __getattr__(name: str) -> object:
        from ambit_core._base.lazy import export

        return export(globals(), _EXPORTS, name)
