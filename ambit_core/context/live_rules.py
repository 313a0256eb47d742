"""Join a repository's rule files, as they are now, to its approved guidelines, with nothing twice.

A rule file stands in for the document that was imported from it, under that document's id and kind.
Any other rule file's id is its path.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import attrs

from ambit_core._base.knowledge import DEFAULT_PRIORITY, EDGE_TYPES, Document, Edge, Knowledge
from ambit_core._base.locations import home_folder
from ambit_core.context.changes import documents_of, specificity_of
from ambit_core.context.compiler import NOTHING_APPLIES, Resolver
from ambit_core.context.paths import normalised
from ambit_core.context.project_files import ignored_by_git
from ambit_core.context.reports import LIVE
from ambit_core.context.results import Compiled, DeliveredDocument, Request
from ambit_core.context.routing import build_routing_table, route
from ambit_core.context.rule_delivery import edge_id_of, has_moved_on
from ambit_core.context.rule_reader import holds_home, matching_pattern
from ambit_core.context.rule_reports import reader_for, title_of
from ambit_core.context.rule_text import bare_lines
from ambit_core.context.serialization import is_utf8, text_hash
from ambit_core.context.sources import copied_text, is_rule_copy
from ambit_core.context.store import NOT_INITIALISED
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.rule_files import Rule, RuleLoader

_LOADED_BY_RUNTIME = "Your runtime loads this rule file by itself."


class LiveRules:
    """The rule files of a project's repository, for one question about some of its files.

    Args:
        project: The project's root, which may be below the repository's.
        knowledge: The project's approved guidelines.
        files: The paths that are asked about, relative to the project.
    """

    def __init__(self, project: Path, knowledge: Knowledge, files: Sequence[str] = ()) -> None:
        self._project, self._knowledge, self._reader = project, knowledge, reader_for(project)
        self._asked = files
        self._is_repository = not holds_home(self._reader.root, home_folder())
        self._files = self._from_root(files)
        self.applying = [r for r in self._reader.applying_to(self._files) if is_utf8(r.path)]
        """The rules that apply to the files, the most specific first."""

    def everywhere(self) -> list[Rule]:
        """Return every rule, those that apply first. This walks the repository."""
        if not self._is_repository:
            return []
        rules = (*self.applying, *self._reader.all(ignored_by_git(Path(self._reader.root))))
        return list({each.path: each for each in rules if is_utf8(each.path)}.values())

    def named(self, doc_ids: Sequence[str]) -> list[Rule]:
        """Return the rules that these ids stand for."""
        documents = self._knowledge.documents
        sources = ((documents[i].source_path or "") if i in documents else i for i in doc_ids)
        return [rule for path in self._from_root(sources) if (rule := self._reader.at(path))]

    def _from_root(self, files: Iterable[str]) -> list[str]:
        """Return those of the project's paths that are in the repository, from its root."""
        if not self._is_repository:
            return []
        paths = (normalised(os.path.join(self._project, each), self._reader.root) for each in files)
        return [each for each in paths if not os.path.isabs(each) and "\0" not in each]

    def imported(self) -> list[Rule]:
        """Return the rules that approved documents were imported from."""
        return self.named(
            [key for key, doc in self._knowledge.documents.items() if is_rule_copy(doc)]
        )

    def joined(self, rules: Sequence[Rule]) -> tuple[Resolver, dict[Edge, bool]]:
        """Return the guidelines with a document for each rule, and the edges that lead to those.

        Each edge comes with whether the files follow it, as a rule matches unlike an approved edge.
        """
        old = self._knowledge
        gone = {doc.doc_id for doc in old.documents.values() if self._is_orphan(doc)}
        documents = {key: each for key, each in old.documents.items() if key not in gone}
        copies = {each.source_path: each for each in documents.values() if each.source_path}
        by_text = {each.content.strip(): each for each in documents.values()}
        edges: dict[Edge, bool] = {}
        replaced = set()
        for rule in rules:
            if not (text := copied_text(self._reader, rule)):
                continue
            copy = copies.get(self._source(rule))
            document = None if copy else by_text.get(text.strip())
            if not document:
                document = by_text[text.strip()] = self._document(rule, text, copy)
                documents[document.doc_id] = document
            replaced.add(document.doc_id)
            followed = {matching_pattern(rule, file) for file in self._files}
            for pattern in rule.patterns:
                edge = _edge(pattern, document.doc_id)
                edges[edge] = edges.get(edge) or pattern in followed
        kept = {
            key: edge
            for key, edge in old.edges.items()
            if gone.isdisjoint(documents_of(edge))
            if not (
                edge.target_doc_id in replaced
                and key == edge_id_of(edge.target_doc_id, edge.source_value)
            )
        }
        return Resolver(old._replace(documents=documents, edges=kept)), edges

    def added_to(self, compiled: Compiled, runtime: str | None) -> Compiled:
        """Return a compile with the rules that apply, within what is left of the default budget."""
        kind = RUNTIMES[runtime].rule_loader if runtime in RUNTIMES else RuleLoader
        loader = kind(self._reader.root, self._start(), home_folder(), os.environ)
        sources = {self._source(rule) for rule in self.applying}
        approved, copies = [], {}
        for each in compiled.base.documents:
            if not (document := self._knowledge.documents.get(each.doc_id)):
                approved.append(each)  # It was approved a moment ago.
            elif each.source_path in sources:
                copies[each.source_path] = document
            elif holder := self._holder_of(document):
                copies.setdefault(self._source(holder), document)
            elif not (self._is_orphan(document) or self._has_moved_on(document)):
                approved.append(each)
        room = Request(()).budget - sum(each.content_bytes for each in approved if each.content)
        rules = list(self._delivered(loader, copies, room))
        outdated = (NOT_INITIALISED, NOTHING_APPLIES) if rules else ()
        warnings = [each for each in compiled.warnings if not each.startswith(outdated)]
        warnings += (
            f"{r.path} {r.fault}." for r in self._reader.candidates(self._files) if r.fault
        )
        base = attrs.evolve(compiled.base, documents=(*approved, *rules))
        return attrs.evolve(compiled, base=base, warnings=tuple(warnings))

    def _holder_of(self, document: Document) -> Rule | None:
        """Return a rule that applies and holds all the lines of a document, if there is one."""
        lines = bare_lines(document.content)
        holders = (r for r in self.applying if any(lines in bare_lines(t.text) for t in r.texts))
        return next(holders, None)

    def _delivered(
        self, loader: RuleLoader, copies: dict[str, Document], room: float
    ) -> Iterator[DeliveredDocument]:
        rules = [] if loader.is_distrusted() else self.applying
        loaded = {t.text for rule in filter(loader.loads, rules) for t in loader.loaded_texts(rule)}
        given: set[str] = set()
        for rule in (each for each in rules if not loader.is_switched_off(each)):
            fresh = [each for each in rule.texts if each.text and each.text not in given]
            if not fresh:
                continue
            given.update(each.text for each in fresh)
            lacking = [
                t for t in fresh if not (t.text in loaded or loader.is_named_in_settings(t.path))
            ]
            text = "\n\n".join(each.text for each in lacking or fresh)
            document = self._document(rule, text, copies.get(self._source(rule)))
            size = len(text.encode())
            is_inline = bool(lacking) and size <= room
            room -= size if is_inline else 0
            yield DeliveredDocument(
                document.doc_id,
                document.title,
                document.kind,
                "inline" if is_inline else "deferred" if lacking else "omitted",
                size,
                document.content_hash,
                content=text if is_inline else None,
                source_path=document.source_path,
                omit_reason=None if lacking else _LOADED_BY_RUNTIME,
            )

    def _document(self, rule: Rule, text: str, copy: Document | None) -> Document:
        path = self._source(rule)
        doc_id, kind = (copy.doc_id, copy.kind) if copy else (path, "guideline")
        return Document(doc_id, title_of(rule), kind, text, text_hash(text), LIVE, source_path=path)

    def _source(self, rule: Rule) -> str:
        """Return a rule file's path from the project's root."""
        return normalised(os.path.relpath(Path(self._reader.root, rule.path), self._project))

    def _start(self) -> str:
        return f"{self._project.relative_to(self._reader.root).as_posix()}/".removeprefix("./")

    @cached_property
    def _followed(self) -> list[Edge]:
        return route(build_routing_table(self._knowledge), self._asked).edges

    def _has_moved_on(self, document: Document) -> bool:
        return is_rule_copy(document) and has_moved_on(
            str(self._project), self._asked, document, self._followed
        )

    def _is_orphan(self, document: Document) -> bool:
        """Return whether a document was imported from a rule file that is gone."""
        return is_rule_copy(document) and not os.path.exists(
            self._project / str(document.source_path)
        )


def _edge(pattern: str, doc_id: str) -> Edge:
    return Edge(
        edge_id=edge_id_of(doc_id, pattern),
        source_type="path",
        source_value=pattern,
        target_doc_id=doc_id,
        edge_type=EDGE_TYPES["path"],
        priority=DEFAULT_PRIORITY,
        specificity=specificity_of(pattern),
    )
