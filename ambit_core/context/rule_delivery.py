"""Work out which rule files a runtime lacks for one call, and which it has. On the hook path."""

from __future__ import annotations

import os

from ambit_core._base.locations import home_folder
from ambit_core.context.packing import Guidance
from ambit_core.context.rule_reader import RuleReader, matching_pattern, place_of
from ambit_core.context.rule_text import bare_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from ambit_core._base.knowledge import Document, Edge
    from ambit_core.context.delivery import SeenTexts
    from ambit_core.runtimes.rule_files import Rule, RuleLoader, RuleText

_LONGEST_SCOPE = 200


class RulesForCall:
    """The rule files that apply to the files of one call, in the runtime that makes it.

    Args:
        reader: The repository's rule files.
        rules: Those that apply.
        files: The call's files, from the repository's root.
        loader: The runtime's kind of loader.
        cwd: The agent's working folder, with links followed.
    """

    def __init__(
        self,
        reader: RuleReader,
        rules: list[Rule],
        files: list[str],
        loader: type[RuleLoader],
        cwd: str,
    ) -> None:
        self._reader, self.rules, self.files = reader, rules, files
        self.inside = os.path.join(reader.root, "")
        """The repository's root, with a separator at its end."""
        started_in = os.environ.get(loader.start_variable) if loader.start_variable else None
        start = os.path.join(os.path.realpath(started_in or cwd), "")
        self._is_started_inside = start.startswith(self.inside)
        start = start[len(self.inside) :].replace(os.sep, "/") if self._is_started_inside else ""
        self._loader = loader(reader.root, start, home_folder(), os.environ)
        self._is_at_root = cwd == reader.root

    def offered(self) -> list[Guidance]:
        """Return the texts that apply, unless the person keeps them from the runtime."""
        if self._loader.is_distrusted():
            return []
        wanted = (rule for rule in self.rules if not self._loader.is_switched_off(rule))
        return [each for rule in wanted for each in self._texts_of(rule) if each.text]

    def record_loaded(self, seen: SeenTexts, use: str, *, opens_whole: bool) -> None:
        """Record what the model has without the hook, after this `read`, `edit` or `shell` call.

        Most runtimes load a file only once, so a later version of it is left for the hook to give.
        `opens_whole` says whether the model knows the whole text of the call's own files.
        """
        loader = self._loader
        if self._is_started_inside and (seen.begin(self.inside) or loader.rereads):
            seen.record_loaded(map(self._guidance, self._loaded_at_start()))
        used = (text for rule in self._loaded_by(use) for text in loader.loaded_texts(rule))
        seen.record_loaded(e for e in map(self._guidance, used) if not seen.has_other_version(e))
        texts = (text for rule in self.rules for text in rule.texts if opens_whole)
        seen.record_loaded(self._guidance(text) for text in texts if text.path in self.files)

    def repeated(self, seen: SeenTexts, use: str) -> list[str]:
        """Return the files that the runtime loads for this call, although the hook gave them."""
        rules = self._loaded_by(use)
        return [self.inside + r.path for r in rules if seen.was_given(self._guidance(r.texts[0]))]

    def _loaded_by(self, use: str) -> list[Rule]:
        loader = self._loader
        # No runtime looks for the rules of a file outside the folder that it was started in.
        files = [file for file in self.files if file.startswith(loader.start)]
        return [
            rule
            for rule in (self.rules if use in loader.loading_uses else ())
            if not (self._is_started_inside and loader.loads_at_start(rule))
            and loader.loads(rule)
            and any(matching_pattern(rule, file) for file in files)
        ]

    def _loaded_at_start(self) -> Iterator[RuleText]:
        loader = self._loader
        for rule in self._reader.candidates([loader.start]):
            if loader.loads_at_start(rule):
                yield from loader.loaded_texts(rule)
        for rule in self._reader.importing(loader.folders_to_start(), loader.eager_imports):
            if loader.loads(rule):
                yield from loader.loaded_texts(rule)[1:]
        for rule in self.rules:
            yield from (text for text in rule.texts if loader.is_named_in_settings(text.path))

    def _texts_of(self, rule: Rule) -> Iterator[Guidance]:
        """Yield a rule's texts. One that the runtime cuts short is divided where it does so."""
        patterns = ", ".join(rule.patterns)
        is_worth_saying = patterns != "**" and len(patterns) <= _LONGEST_SCOPE
        scope = f" (for {patterns})" if is_worth_saying else ""
        texts = map(self._guidance, rule.texts)
        own, *imported = (each._replace(heading=each.heading + scope) for each in texts)
        loaded = self._loader.loaded_texts(rule)[0].text if self._loader.loads(rule) else own.text
        yield own._replace(text=loaded)
        if len(loaded) < len(own.text):
            rest = own.text[loaded.rfind("\n") + 1 :]
            yield own._replace(id=f"{own.id}#end", heading=f"The end of {own.heading}", text=rest)
        yield from imported

    def _guidance(self, text: RuleText) -> Guidance:
        path = self.inside + text.path
        shown = text.path if self._is_at_root else path
        return Guidance(path, shown, text.text, f"read {shown}", "rule")


def without_copies(
    documents: Sequence[Document], project: str, rules: RulesForCall | None
) -> list[Document]:
    """Leave out the approved documents that a rule file says too, or that were imported from one.

    A rule file counts as it is now, so the import of one that is edited or gone is left out too.
    `project` is the folder from which the documents' sources are named.
    """
    applying = rules.rules if rules else []
    paths = {os.path.normpath(rules.inside + rule.path) for rule in applying if rules}
    texts = [bare_lines(text.text) for rule in applying for text in rule.texts if documents]

    def is_copy(document: Document) -> bool:
        if document.source_path and place_of(document.source_path):
            source = os.path.normpath(os.path.join(project, document.source_path))
            if source in paths or not os.path.exists(source):
                return True
        content = bare_lines(document.content) if texts else ""
        return any(content in text for text in texts)

    return [document for document in documents if not is_copy(document)]


def has_moved_on(
    project: str, files: Sequence[str], document: Document, followed: Sequence[Edge]
) -> bool:
    """Return whether a document was imported from a rule that no longer applies to these files.

    `followed` holds the edges that the files follow. One that a person added keeps the document.
    """
    if not (document.source_path and place_of(document.source_path)):
        return False
    rule = RuleReader(project).at(document.source_path)
    if rule and any(matching_pattern(rule, file) for file in files):
        return False
    edges = (each for each in followed if each.target_doc_id == document.doc_id)
    return all(each.edge_id == edge_id_of(document.doc_id, each.source_value) for each in edges)


def edge_id_of(doc_id: str, pattern: str) -> str:
    """Return the id of an imported rule's edge, which is the same on every teammate's machine.

    The id tells the edges that a rule made apart from those that people added.
    """
    import uuid  # It is slow to import, and the hook seldom needs it.

    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"aegis:rule/{doc_id}/{pattern}"))
