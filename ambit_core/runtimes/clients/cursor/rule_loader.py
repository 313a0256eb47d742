"""The rule files that Cursor is reported to load by itself. On the hook path."""

from __future__ import annotations

from ambit_core.runtimes.rule_files import RuleLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ambit_core.runtimes.rule_files import Rule


class Loader(RuleLoader):
    """Cursor loads AGENTS.md and its own rules, of which it skips those that end in `.md`."""

    nested_places = ("AGENTS.md", ".cursor/rules")
    places = (*nested_places, ".cursorrules")

    def loads(self, rule: Rule) -> bool:
        return super().loads(rule) and not (rule.format.endings and rule.path.endswith(".md"))
