"""Exact assertions about your own tree, laws to try on it, and Hypothesis strategies."""

from ambit_core._base.errors import how_to_install

try:
    import hypothesis as _  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"ambit_core.testing needs Hypothesis. {how_to_install('testing')}"
    ) from error

from ambit_core.testing.assertions import (
    assert_lint_clean,
    assert_needs,
    assert_never_autonomous,
    assert_no_single_point,
)
from ambit_core.testing.laws import LAWS
from ambit_core.testing.strategies import Scenario, setups, trees
from ambit_core.testing.trials import check_laws

__all__ = [
    "LAWS",
    "Scenario",
    "assert_lint_clean",
    "assert_needs",
    "assert_never_autonomous",
    "assert_no_single_point",
    "check_laws",
    "setups",
    "trees",
]
