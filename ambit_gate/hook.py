"""`ambit gate` as a runtime's hook, which is a fresh process for every tool call.

Whatever happens, it exits 0 and prints nothing or one JSON object, because a runtime reads a crash,
a timeout or a stray line as permission. It only narrows, so it never prints an allow.
"""

from __future__ import annotations

import _thread
import os
import time

from ambit_core.policy.hook_json import print_answer, read_payload
from ambit_core.runtimes.hooks import dialect_in, guess_dialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import NoReturn, TypeVar

    from ambit_core.policy.calls import Call, ConfiguredServer
    from ambit_core.policy.model import ActionRequest, Decision
    from ambit_core.policy.snapshot import ProjectRules, RulesSnapshot
    from ambit_core.runtimes.hooks import HookDialect, Payload

    Result = TypeVar("Result")

DEADLINE_SECONDS = 8.0
"""How long the hook may take to judge a call. It is less than the timeout of any runtime's hook."""
RECORDING_SECONDS = 4.0
_RESCAN_AFTER_SECONDS = 60

# None of these may be another means to the end that the person wants to be asked about.
_SAFER_FORMS = {
    "git.push": "Commits stay safe locally; a branch of its own may be allowed.",
    "git.force-push": "Safer: push a new commit, or push to a new branch.",
    "git.discard": "Safer: `git stash -u` sets changes aside and keeps them.",
    "pr.merge": "Safer: leave the pull request open for review.",
    "fs.delete-recursive": "Safer: leave it in place, and say what should go.",
    "package.publish": "Safer: add --dry-run.",
    "deploy": "Safer: a plan, a diff or a dry run.",
    "infra.destroy": "Safer: a plan or a dry run shows what would go.",
    "db.destroy": "Safer: a SELECT shows what would go.",
    "container.remove": "Safer: stop it and leave it in place.",
    "net.pipe-to-shell": "Safer: show the script, and leave running it to the person.",
    "secrets.read": "Safer: read the example file, or test that a variable is set.",
    "privilege.escalate": "Safer: do it without sudo, in the project or a virtual environment.",
    "opaque": "Write the command out plainly, with no variable or substitution as the program.",
}


def main(arguments: Sequence[str]) -> NoReturn:
    """Answer the event on standard input, as the gate or, given `context`, with guidelines."""
    try:
        if "context" in arguments:
            from ambit_gate.guidelines import deliver

            deliver(arguments)
        else:
            _GateHook(arguments).run()
    finally:
        # This skips Python's own shutdown, which is slow and would wait for a stuck thread.
        os._exit(0)


class _GateHook:
    """One run of the gate's hook."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._is_observing = any("--observe" in word.split("=") for word in arguments)
        self._named_dialect = dialect_in(arguments)
        self._payload: Payload = {}
        self._call: Call | None = None

    @property
    def _dialect(self) -> HookDialect:
        return self._named_dialect or guess_dialect(self._payload)

    def run(self) -> None:
        """Judge the call on standard input, and stop it unless it may run."""
        decision = None
        try:
            decision = within(DEADLINE_SECONDS, self._read_and_judge)
            if not decision or decision.verdict == "yes":
                return
            from ambit_core.policy.reasons import without_secrets

            decision = without_secrets(decision, self._call.arguments if self._call else {})
            reason = advice(decision, can_ask=self._dialect.can_ask(self._payload))
            may_ask = decision.verdict == "ask"
        except BaseException as error:
            reason, may_ask = failure_reason(error), True
        if not self._is_observing:
            self._stop(decision, reason, may_ask=may_ask)

    def _read_and_judge(self) -> Decision | None:
        self._payload = read_payload()
        self._call = self._dialect.pending_call(self._payload)
        return self._judge(self._call) if self._call else None

    def _stop(self, decision: Decision | None, reason: str, *, may_ask: bool) -> None:
        dialect = self._dialect
        asks = may_ask and dialect.can_ask(self._payload)
        print_answer(dialect.answer("ask" if asks else "deny", reason))
        # Recording comes last, so that a fault in it cannot cost the answer.
        from ambit_gate.ledger import log_verdict, record_stop

        def record() -> None:
            log_verdict(dialect.runtime, self._call, decision)
            if self._call:
                record_stop(self._call, dialect.call_id(self._payload), asks=asks)

        within(RECORDING_SECONDS, record)  # It can get stuck where judging did.

    def _judge(self, call: Call) -> Decision:
        call = call._replace(cwd=os.path.realpath(call.cwd or os.curdir))
        decision, rules = judge(call)
        if self._is_observing:
            from ambit_core._base.locations import find_project, home_folder, locate
            from ambit_core.policy.events import record_verdict

            home = home_folder()
            path, project = (
                locate(home, os.environ).observations,
                find_project(call.cwd or "", home),
            )
            record_verdict(path, call, decision, project, time.time())
            return decision
        needs_approval = decision.verdict == "ask" and not self._dialect.can_ask(self._payload)
        if needs_approval and not rules.policy.fault:
            return decide_with_approval(call)
        return decision


def judge(call: Call, unlisted: ConfiguredServer | None = None) -> tuple[Decision, ProjectRules]:
    """Return the decision on a call, whose `cwd` is a real path, and the rules that gave it.

    `unlisted` is the call's server, if no config declares it.
    """
    # These imports are here so that a failure in one of them gets an answer too.
    from ambit_core._base.locations import find_project, home_folder, locate
    from ambit_core.policy.decide import decide
    from ambit_core.policy.requests import call_site, requests_of
    from ambit_core.policy.snapshot import is_on_a_server, read_snapshot

    home, now, cwd = home_folder(), time.time(), call.cwd or os.curdir
    locations, project = locate(home, os.environ), find_project(cwd, home)

    def requests_under(rules: ProjectRules) -> list[ActionRequest]:
        return requests_of(call, rules.with_server(unlisted), call_site(rules, cwd, home, project))

    def is_usable(snapshot: RulesSnapshot) -> bool:
        requests = requests_under(snapshot.rules)
        return not _needs_rescan(snapshot, requests, now, is_shared=is_shared)

    snapshot, is_shared = read_snapshot(locations, project), is_on_a_server(locations)
    requests = requests_under(snapshot.rules) if snapshot else []
    if snapshot and not _needs_rescan(snapshot, requests, now, is_shared=is_shared):
        rules = snapshot.rules
    else:
        from ambit_gate.rebuild import rebuilt_rules

        rules = rebuilt_rules(existing_folder(cwd), locations, project, is_usable)
        requests = requests_under(rules)
    return decide(rules.policy, requests, now=now), rules


def within(seconds: float, work: Callable[[], Result]) -> Result:
    """Return the result of `work`, or raise `AmbitError` if it takes longer than `seconds`.

    A thread, unlike an alarm signal, works on every system and outlasts a hung disk. `_thread` is
    built into Python, whereas importing `threading` would slow every call.
    """
    results: list[Result] = []
    errors: list[BaseException] = []
    running = _thread.allocate_lock()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        running.release()

    running.acquire()
    _thread.start_new_thread(run, ())
    if not running.acquire(timeout=seconds):
        from ambit_core._base.errors import AmbitError

        raise AmbitError(f"it did not answer within {seconds:g} seconds.")
    if errors:
        raise errors[0]
    return results[0]


def decide_with_approval(call: Call, unlisted: ConfiguredServer | None = None) -> Decision:
    """Decide a call that nobody can be asked about, by spending or drafting a proposal for it."""
    from ambit_core.control import hook_approvals

    return hook_approvals.decide_with_approval(existing_folder(call.cwd or "."), call, unlisted)


def existing_folder(folder: str) -> str:
    """Return the folder or, if an agent has just deleted it, its nearest existing ancestor."""
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder


def _needs_rescan(
    snapshot: RulesSnapshot, requests: list[ActionRequest], now: float, *, is_shared: bool
) -> bool:
    """Return whether a config may have changed, since the snapshot, in a way that bears on a call.

    Runtimes rewrite their configs often, so a change counts at once only if it could take the call
    out of a grant's reach or into it. `is_shared` says that the store is on a database server.
    """
    policy = snapshot.rules.policy
    request = next((each for each in requests if each.tool), None)
    is_old = abs(now - snapshot.made) > _RESCAN_AFTER_SECONDS
    # An old snapshot of a shared store is in use only while its server is down.
    if not (request or policy.fault) or (is_old and is_shared):
        return False
    from ambit_core._base.files import stamp

    is_unknown = request is not None and not request.entry
    if is_old and is_unknown:
        return True
    is_urgent = policy.fault or any(
        is_unknown or not grant.subject.startswith(("act:", "tool:")) for grant in policy.grants
    )
    return bool(is_old or is_urgent) and any(stamp(path) != was for path, was in snapshot.configs)


def advice(decision: Decision, *, can_ask: bool) -> str:
    """Return what a stopped agent is told: the reason, what to do now and the way to approval."""
    sentences = [f"Ambit: {decision.reason}"]
    if decision.verdict == "no":
        sentences.append("Do not try another way to do the same.")
    else:
        sentences.append(_SAFER_FORMS.get(decision.action or "", ""))
        if not can_ask:
            sentences.append("This runtime cannot ask them, so tell the person what you need.")
    return " ".join(filter(None, (*sentences, decision.change)))


def failure_reason(error: BaseException, part: str = "hook") -> str:
    """Return what to say when the gate itself has failed, as a "hook" or a "proxy"."""
    from ambit_core._base.errors import AmbitError

    # Only Ambit's own messages are known to quote nothing from the call.
    cause = error if isinstance(error, AmbitError) else f"unreadable input ({type(error).__name__})"
    return (
        f"Ambit's gate could not judge this call, so a person must: {cause} "
        f"They can run `ambit doctor`, or remove the {part}."
    )
