"""The `Guidelines` facade, which `ambit_core.context` exports.

It lives above that package because its approvals are audited by `control`.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ambit_core import control
from ambit_core import workspace as workspace_package
from ambit_core._base.errors import GuidelineError
from ambit_core._base.files import StrPath
from ambit_core._base.knowledge import DEFAULT_PRIORITY, Knowledge
from ambit_core._base.locations import find_project
from ambit_core.context import compile_service, edits, reports, reviews, rule_reports
from ambit_core.context import imports as imports_package
from ambit_core.context import setup as setup_package
from ambit_core.context import share as share_package
from ambit_core.context import upkeep as upkeep_package
from ambit_core.context.changes import document_named
from ambit_core.context.compile_service import CompileService, KnownTags
from ambit_core.context.project_files import project_files
from ambit_core.context.proposals import (
    BundlePreflight,
    Consent,
    GuidelineRejection,
    KnowledgeVersion,
    LoadReview,
    preflight,
    select_bundle,
    select_for_rejection,
    select_proposal,
)
from ambit_core.context.results import Compiled, ContentMode, Request, Tagger
from ambit_core.context.store import NOT_INITIALISED, GuidelineStore
from ambit_core.graph.model import flat_ids

if TYPE_CHECKING:
    from ambit_core.context.live_rules import LiveRules


class Guidelines:
    """One project's guidelines: compile them, inspect them, and draft and decide changes.

    Get one from `Guidelines.open` or `Ambit.guidelines`. Every call sees the newest approved
    version, and threads may share the object. Any call raises `StoreError` if the guideline
    database cannot be used.
    """

    def __init__(
        self,
        store: GuidelineStore,
        templates: Sequence[Path] = (),
        tagger: Tagger | None = None,
        workspace: workspace_package.state.Workspace | None = None,
    ) -> None:
        self._store = store
        self._templates = templates
        self._compiles = CompileService(store, tagger)
        self._workspace = workspace

    @classmethod
    def open(
        cls,
        project: StrPath | None = None,
        *,
        db: StrPath | None = None,
        templates: Sequence[StrPath] = (),
        tagger: Tagger | None = None,
    ) -> Self:
        """Open a project's guidelines. No database is created until something is written.

        Args:
            project: The project's root folder. The default is the project around the working
                directory.
            db: The guideline database. The default is `.aegis/context.db` in the project.
            templates: Folders that are templates or hold templates, for `setup`.
            tagger: A function that chooses intent tags for a compile that has a plan but no tags.
        """
        root = Path(project or _project_here()).resolve()
        store = GuidelineStore(root, Path(db).absolute() if db else None)
        folders = [templates] if isinstance(templates, str | os.PathLike) else templates
        return cls(store, [Path(each).absolute() for each in folders], tagger)

    def close(self) -> None:
        """Close the guideline database. A later call opens it again."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def root(self) -> Path:
        """The project's root folder."""
        return self._store.root

    def knowledge(self) -> Knowledge:
        """Return everything that is approved, as a value that `Compiler` accepts."""
        return self._store.knowledge()

    def compile(
        self,
        target_files: Sequence[str],
        *,
        target_layers: Sequence[str] | None = None,
        agent_id: str | None = None,
        command: str | None = None,
        plan: str | None = None,
        intent_tags: Sequence[str] | None = None,
        max_inline_bytes: float | None = None,
        content_mode: ContentMode | None = None,
        include_debug: bool | None = None,
        min_relevance: float | None = None,
        defer_any: bool | None = None,
    ) -> Compiled:
        """Return exactly the approved documents that apply to these files, and log the compile.

        Args:
            target_files: Up to 1,000 paths, absolute or relative to the project. They need not
                exist.
            target_layers: Layers to use in place of the files' own layers.
            agent_id: A name for the caller, which `upkeep.workspace_status` shows to other agents.
            command: The kind of work, such as `review`. `scaffold` also delivers templates.
            plan: What the caller means to do. Each document then gets a relevance score.
            intent_tags: Tags from `known_tags`, whose documents are added to the result.
            max_inline_bytes: The budget for inline content. The default is 131,072.
            content_mode: Which documents with a source file come inline: those of up to 4,096 bytes
                (`auto`, the default), all (`always`) or none (`metadata`).
            include_debug: Whether to list the edges that did not match.
            min_relevance: With a plan, the score from 0 to 1 below which a document is left out.
            defer_any: Whether a document with no source file is deferred too if it does not fit,
                so that there is no `BudgetError`. `documents` gives its text.

        Raises:
            BudgetError: The documents that have no source file exceed the budget on their own.
            GuidelineError: There are too many files, or a path or another argument is too long.
            TypeError: `target_files` is one string, and not a list of them.
        """
        request = Request(
            target_files,
            target_layers=target_layers,
            agent_id=agent_id,
            command=command,
            plan=plan,
            intent_tags=intent_tags,
            max_inline_bytes=max_inline_bytes,
            content_mode=content_mode,
            include_debug=include_debug,
            min_relevance=min_relevance,
            defer_any=defer_any,
        )
        return self._compiles.compile(request)

    def compile_with_rules(self, files: Sequence[str], *, runtime: str | None = None) -> Compiled:
        """Return the approved documents and the rule files that apply to these files, each once.

        The rule files are read as they are now, and follow the approved documents in
        `base.documents`. No guideline database is needed. What exceeds the budget is deferred.

        Args:
            files: Up to 1,000 paths, absolute or relative to the project. They need not exist.
            runtime: The id of the runtime that asks. A rule that it loads by itself is `omitted`.

        Raises:
            GuidelineError: There are too many files, or a path is too long.
            TypeError: `files` is one string, and not a list of them.
        """
        compiled = self.compile(files, agent_id=runtime, defer_any=True)
        return self._live_rules(files).added_to(compiled, runtime)

    def _live_rules(self, files: Sequence[str] = ()) -> LiveRules:
        from ambit_core.context.live_rules import LiveRules  # Aegis's tools must not wait for it.

        return LiveRules(self.root, self._store.knowledge(), self._compiles.normalised(files))

    def audit(self, compile_id: str) -> Mapping[str, Any]:
        """Return a past compile's request, what it delivered, and each edge that it did not follow.

        Args:
            compile_id: The `compile_id` of a result of `compile`.

        Raises:
            GuidelineError: No logged compile has this id.
        """
        return compile_service.read_audit(self._store, compile_id)

    def known_tags(self) -> KnownTags:
        """Return the tags that `compile` accepts as `intent_tags`."""
        return self._compiles.known_tags()

    def rules(self, file: str) -> rule_reports.ApplicableRules:
        """Return the repository's own rule files that apply to a path, such as its AGENTS.md.

        The files are read as they are now. No guideline database is needed, and none is created.

        Args:
            file: A path, absolute or relative to the project. It need not exist.

        Raises:
            GuidelineError: The path is outside the repository or is too long, or the project is
                the home folder or one above it.
        """
        return rule_reports.applicable_rules(self.root, file)

    def explain(
        self,
        file: str,
        *doc_ids: str | Iterable[str],
        command: str | None = None,
        with_rules: bool = False,
    ) -> reports.GuidelineExplanation:
        """Explain why each document applies to a file, or why it does not.

        Args:
            file: A path, absolute or relative to the project.
            *doc_ids: The documents to explain. The default is those that apply or nearly apply.
            command: The command to assume, as in `compile`.
            with_rules: Whether the repository's rule files count as documents too.

        Raises:
            GuidelineError: The project has no guidelines yet, or the path is too long.
            UnknownIdError: One of `doc_ids` is not an approved document.
        """
        [file] = self._compiles.normalised([file])
        if with_rules:
            live, ids = self._live_rules([file]), flat_ids(doc_ids)
            if not (self._store.knowledge().version or live.applying or live.everywhere()):
                raise GuidelineError(NOT_INITIALISED)
            resolver, edges = live.joined([*live.applying, *live.imported(), *live.named(ids)])
            return reports.explain(resolver, file, ids, command, edges)
        self._store.require_knowledge()
        return reports.explain(self._compiles.resolver(), file, flat_ids(doc_ids), command)

    def documents(
        self, *doc_ids: str | Iterable[str], with_rules: bool = False
    ) -> reports.DocumentList:
        """List the approved documents, each with the edges and tags that lead to it.

        Args:
            *doc_ids: The documents to list, with their text. The default is all, without text.
            with_rules: Whether the repository's rule files count as documents too.

        Raises:
            GuidelineError: The project has no guidelines yet.
            UnknownIdError: One of `doc_ids` is not an approved document.
        """
        ids = flat_ids(doc_ids)
        if with_rules:
            live = self._live_rules()
            resolver, edges = live.joined(live.named(ids) if ids else live.everywhere())
            linked = {**resolver.knowledge.edges, **{each.edge_id: each for each in edges}}
            knowledge = resolver.knowledge._replace(edges=linked)
        else:
            knowledge = self._store.require_knowledge()
        named = [document_named(knowledge, each) for each in ids]
        return reports.list_documents(knowledge, named)

    def drawing(self, file: str | None = None, *, with_rules: bool = False) -> reports.GuidelineMap:
        """Lay out the documents and their edges as a diagram.

        Args:
            file: A path whose documents and edges are marked in the diagram.
            with_rules: Whether the repository's rule files count as documents too.

        Raises:
            GuidelineError: The path is too long.
        """
        files = self._compiles.normalised([file] if file else [])
        if with_rules:
            live = self._live_rules(files)
            resolver, edges = live.joined(live.everywhere())
            return reports.draw(resolver, files[0] if files else None, edges)
        return reports.draw(self._compiles.resolver(), files[0] if files else None)

    def coverage(self) -> reports.GuidelineCoverage:
        """Report which of the project's files have no guideline, and which guidelines have no file.

        The repository's rule files count too, so no guideline database is needed.

        Raises:
            GuidelineError: The project has neither guidelines nor rule files.
        """
        from ambit_core.context.rule_gaps import (
            survey_of,  # A compile must not wait for it to load.
        )

        survey = survey_of(self.root)
        if not survey.rules:
            self._store.require_knowledge()
        resolver, files = self._compiles.resolver(), project_files(self.root)
        gaps = survey.gaps(most_named=len(survey.rules))
        return reports.measure_coverage(
            resolver, files, survey.covered(self.root), survey.general(), gaps
        )

    def link(
        self, doc_id: str, *sources: edits.EdgeSource, priority: int = DEFAULT_PRIORITY
    ) -> edits.ProposedBundle:
        """Draft edges that make a document apply.

        Args:
            doc_id: The document that the edges lead to.
            *sources: Pairs of a source type (`path`, `layer`, `command` or `doc`) and its value,
                such as `("path", "src/**")`.
            priority: Among equally specific edges, the lowest number comes first.

        Raises:
            UnknownIdError: There is no such document.
            GuidelineError: The edges exist or are proposed already, a source is not valid, the
                edges would form a cycle, or the project has no guidelines yet.
        """
        return edits.link(self._store, doc_id, sources, priority)

    def unlink(self, doc_id: str, *sources: edits.EdgeSource) -> edits.ProposedBundle:
        """Draft the removal of edges that lead to a document.

        Args:
            doc_id: The document that the edges lead to.
            *sources: Pairs of a source type and its value, as in `link`.

        Raises:
            UnknownIdError: There is no such document.
            GuidelineError: There is no such edge, its removal is proposed already, or the project
                has no guidelines yet.
        """
        return edits.unlink(self._store, doc_id, sources)

    def layer(
        self, name: str, *patterns: str | Iterable[str], remove: bool = False
    ) -> edits.ProposedBundle:
        """Draft rules that put files in a layer, or the removal of such rules.

        Args:
            name: The layer's name.
            *patterns: Glob patterns for the files, relative to the project.
            remove: Whether to remove the rules with these patterns.

        Raises:
            GuidelineError: There is nothing to change, a pattern could match no file, or the
                project has no guidelines yet.
        """
        return edits.set_layer(self._store, name, flat_ids(patterns), remove=remove)

    def deprecate(self, doc_id: str, *, replaced_by: str | None = None) -> edits.ProposedBundle:
        """Draft the retirement of a document.

        Args:
            doc_id: The document to retire.
            replaced_by: The document that takes over its edges. Without one, they are removed.

        Raises:
            UnknownIdError: There is no such document.
            GuidelineError: This is proposed already, the document would replace itself, the moved
                edges would form a cycle, or the project has no guidelines yet.
        """
        return edits.deprecate(self._store, doc_id, replaced_by)

    def proposals(
        self, *, status: str | None = None, limit: int = 20, offset: int = 0
    ) -> reviews.GuidelineProposals:
        """List guideline proposals, newest first.

        Args:
            status: List only those that are `pending`, `approved` or `rejected`.
            limit: The most proposals to return.
            offset: The number of proposals to skip.
        """
        return reviews.list_proposals(self._store, status, limit, offset)

    def proposal(self, proposal_id: str) -> reviews.GuidelineProposalDetail:
        """Return one proposal in full, with the observations that led to it.

        Args:
            proposal_id: The proposal's full id.

        Raises:
            GuidelineError: There is no such proposal.
        """
        return reviews.proposal_detail(self._store, proposal_id)

    def preflight(self, bundle_id: str) -> BundlePreflight:
        """Report whether a bundle would apply, without changing anything.

        Args:
            bundle_id: The bundle's full id.

        Raises:
            GuidelineError: The bundle has no pending proposal.
        """
        return preflight(self._store, bundle_id)

    def approve(
        self,
        proposal_id: str,
        *,
        by: str,
        modifications: Mapping[str, Any] | None = None,
        consent: Consent | None = None,
    ) -> KnowledgeVersion:
        """Approve one proposal, which publishes a new version of the guidelines at once.

        This uses a person's authority. The approval is signed and audited in the person's store,
        just as `ambit approve` does it.

        Args:
            proposal_id: The proposal's full id.
            by: The name of the approver, for the record.
            modifications: Fields of the proposal's payload to change before it is applied.
            consent: A callback that is given a `GuidelineReview` of the change before anything is
                written. It returns to agree and raises to refuse, and its exception reaches the
                caller. No lock is held while it runs.

        Raises:
            GuidelineError: The proposal is not pending, cannot be applied, must be approved with
                its bundle, or has changed since `consent` saw it.
            StoreError: The approval cannot be audited, so nothing was changed.
        """
        selected = select_proposal(self._store, proposal_id, modifications or {}, consent)
        return self._approve(selected, by)

    def approve_bundle(
        self, bundle_id: str, *, by: str, consent: Consent | None = None
    ) -> KnowledgeVersion:
        """Approve all of a bundle's pending proposals as one version, or else none of them.

        This uses a person's authority, and is signed and audited as `approve` is.

        Args:
            bundle_id: The bundle's full id.
            by: The name of the approver, for the record.
            consent: A callback that is shown the whole bundle and raises to refuse, as in
                `approve`.

        Raises:
            GuidelineError: No proposal of the bundle is pending, one cannot be applied, or the
                bundle has changed since `consent` saw it.
            StoreError: The approval cannot be audited, so nothing was changed.
        """
        return self._approve(select_bundle(self._store, bundle_id, consent), by)

    def reject(self, proposal_id: str, reason: str, *, by: str) -> GuidelineRejection:
        """Reject one proposal, and audit that in the person's store.

        The same change is not drafted again from observations or by a sync.

        Args:
            proposal_id: The proposal's full id.
            reason: Why it is rejected, which is kept with the proposal.
            by: The name of the person who rejects it, for the record.

        Raises:
            GuidelineError: The proposal is not pending.
            StoreError: The rejection cannot be audited, so nothing was changed.
        """
        selected = [select_for_rejection(self._store, proposal_id)]
        with (
            self._audit_workspace() as workspace,
            control.guideline_proposals.rejecting(workspace, self._store, selected, by, reason),
        ):
            return GuidelineRejection(proposal_id)

    @cached_property
    def setup(self) -> setup_package.api.GuidelineSetup:
        """The calls that initialise the guidelines, follow a template and instruct agents."""
        return setup_package.api.GuidelineSetup(self._store, self._templates)

    @cached_property
    def imports(self) -> imports_package.api.GuidelineImports:
        """The calls that draft documents from text, files and other tools' rules."""
        return imports_package.api.GuidelineImports(self._store)

    @cached_property
    def upkeep(self) -> upkeep_package.api.GuidelineUpkeep:
        """The calls that record observations, sync with source files and report on health."""
        return upkeep_package.api.GuidelineUpkeep(self._store, self.setup)

    @cached_property
    def share(self) -> share_package.api.GuidelineSharing:
        """The calls that share the guidelines with a team through the `aegis-share` folder."""
        return share_package.api.GuidelineSharing(self._store)

    def _approve(self, selected: LoadReview, by: str) -> KnowledgeVersion:
        approving = control.guideline_proposals.approving
        with (
            self._audit_workspace() as workspace,
            approving(workspace, self._store, [selected], by) as decision,
        ):
            return decision.versions[0]

    @contextmanager
    def _audit_workspace(self) -> Iterator[workspace_package.state.Workspace]:
        """Yield the workspace that audits decisions: the owning `Ambit`'s, or the default one."""
        if self._workspace:
            yield self._workspace
            return
        from ambit_core.runtimes.machine import this_machine  # Most calls audit nothing.

        workspace = workspace_package.state.Workspace(this_machine(project=self.root))
        # Closing the whole workspace would read the agents' configs to refresh the status line.
        with closing(workspace.database):
            yield workspace


def _project_here() -> str:
    """Return the working directory if it has a shared bundle, or else the project around it."""
    here = os.getcwd()
    has_bundle = os.path.isdir(os.path.join(here, "aegis-share"))
    return here if has_bundle else find_project(here, os.path.expanduser("~"))
