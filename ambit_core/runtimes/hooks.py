"""The interface of a runtime's `hooks.py`, and the functions that find those modules.

A runtime's folder under `clients/` may hold a `hooks.py`. It defines `CONVENTIONS`, which the
classifier needs, and `DIALECT` if the runtime can run Ambit's hooks. These modules are on the hook
path, so they import no descriptor, and a hook that is told its runtime imports only that one.
"""

from __future__ import annotations

import os

from ambit_core.policy import hook_json
from ambit_core.policy.calls import Call, Conventions
from ambit_core.runtimes import clients

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from types import ModuleType
    from typing import Any

    from ambit_core.policy.events import CallEvent
    from ambit_core.runtimes.rule_files import RuleLoader

    Payload = Mapping[str, Any]
    """The JSON object that a runtime gives its hook."""

_END_REASONS = (
    *("clear", "resume", "logout", "exit", "prompt_input_exit", "bypass_permissions_disabled"),
    *("completed", "aborted", "error", "window_close", "user_close"),
)


class HookDialect:
    """How a runtime words its hook events, and how a hook must answer them.

    The defaults describe the format that most runtimes share. They accept each common spelling of
    an event or tool, because some runtimes also run the hooks that were set up for another.
    """

    runtime: str
    """The runtime's id. Its folder has the same name, with underscores for hyphens."""
    is_default = False
    """Whether this runtime is assumed when a hook names none and no dialect recognises it."""
    before_events: tuple[str, ...] = ("PreToolUse", "BeforeTool", "preToolUse")
    """The events that come just before a tool runs, and whose answer can stop it."""
    after_events: tuple[str, ...] = (
        *("PostToolUse", "PostToolUseFailure", "AfterTool"),
        *("postToolUse", "postToolUseFailure"),
    )
    """The events that report the end of a call."""
    reports_prompts = True
    """Whether the runtime sends an event every time that it asks the person about a call."""
    guideline_event: str | None = None
    """The event whose answer can give the model text without stopping the call, if there is one."""
    guideline_limit = 9_800
    """The most text that an answer may hold. It leaves room for words that the runtime adds."""
    adds_text_to_denial = False
    """Whether an answer that denies a call can also give the model text, besides its reason."""
    reading_tools: tuple[str, ...] = ("read", "read_file")
    """The lower-cased names of the tools that read a file, which brings up its guidelines."""
    editing_tools: tuple[str, ...] = (
        *("edit", "multiedit", "write", "notebookedit"),
        *("replace", "write_file", "apply_patch"),
    )
    """The lower-cased names of the tools that edit a file.

    Their calls are held back until the model has been given the file's constraints and rules.
    """

    def recognises(self, payload: Payload) -> bool:
        """Return whether the payload has a mark that only this runtime gives it."""
        return False

    def event_of(self, payload: Payload) -> object:
        """Return the name of the payload's event, or None if it names none."""
        return payload.get("hook_event_name")

    def folder_of(self, payload: Payload) -> str | None:
        """Return the folder that the agent works in, if the payload tells."""
        return _text(payload.get("cwd") or next(iter(payload.get("workspace_roots") or ()), None))

    def call_in(self, payload: Payload) -> Call:
        """Return the call that a payload is about. Raises an error if it is malformed."""
        about = payload.get("mcp_context") or payload.get("mcp_server")
        about = about if isinstance(about, dict) else {}
        return self.make_call(
            payload.get("tool_name"),
            payload.get("tool_input"),
            cwd=payload.get("cwd"),
            conversation=payload.get("session_id"),
            server=about.get("server_name") or about.get("name"),
            server_tool=about.get("tool_name"),
        )

    def make_call(self, tool: object, arguments: object, **fields: object) -> Call:
        """Return a `Call` from a hook's raw values, or raise `ValueError` if they are malformed."""
        if isinstance(arguments, str):
            # A string holds either the arguments as JSON, or the bare text of a patch.
            is_json = arguments.lstrip().startswith("{")
            arguments = hook_json.loads(arguments) if is_json else {"command": arguments}
        if not (isinstance(tool, str) and tool and isinstance(arguments, dict | None)):
            raise ValueError("it names no tool, or its arguments are not a map")
        texts = {name: _text(value) for name, value in fields.items()}
        return Call(self.runtime, tool, arguments or {}, **texts)

    def pending_call(self, payload: Payload) -> Call | None:
        """Return the call that the gate must judge, or None if no tool is about to run."""
        is_before = self.event_of(payload) in (*self.before_events, None)
        return self.call_in(payload) if is_before else None

    def shell_payload(self, command: str, folder: str) -> dict[str, Any]:
        """Return a payload such as the runtime sends before it runs a shell line, for a test."""
        call = {"tool_name": "bash", "tool_input": {"command": command}}
        return {"hook_event_name": self.before_events[0], "cwd": folder, **call}

    def can_ask(self, payload: Payload) -> bool:
        """Return whether the runtime can put this call to a person when the gate says "ask"."""
        return False

    def answer(self, decision: str, reason: str) -> dict[str, Any]:
        """Return the answer that stops a call. `decision` is "deny" or "ask"."""
        verdict = {"permissionDecision": decision, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}

    def guideline_answer(self, text: str) -> dict[str, Any]:
        """Return the answer to `guideline_event` that gives `text` to the model."""
        event = self.guideline_event
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def omitting_answer(self, files: Sequence[str]) -> dict[str, Any]:
        """Return the fields that keep the runtime from adding these rule files, if it has any."""
        return {}

    def holding_answer(self, reason: str, context: str) -> dict[str, Any]:
        """Return the hook's answer that denies an edit until the model has read the guidelines."""
        answer = self.answer("deny", reason)
        if self.adds_text_to_denial:
            answer["hookSpecificOutput"]["additionalContext"] = context
        return answer

    def size_of(self, text: str) -> int:
        """Return the size of a text in the unit of `guideline_limit`: by default, UTF-16 units."""
        return len(text.encode("utf-16-le", "replace")) // 2

    def conversation_of(self, payload: Payload) -> str:
        """Return the id of the conversation whose turn has ended or whose context was emptied."""
        return str(payload["session_id"])

    def ends_turn(self, payload: Payload) -> bool:
        """Return whether the event says that all the calls of the model's turn are over."""
        return self.event_of(payload) == "PostToolBatch"

    def empties_context(self, payload: Payload) -> bool:
        """Return whether the event says that the model's context was cleared or compacted."""
        is_start = self.event_of(payload) == "SessionStart"
        return is_start and payload.get("source") in ("compact", "clear")

    def end_reason(self, payload: Payload) -> str | None:
        """Return why the conversation ended, or None if the event is not about its end."""
        if self.event_of(payload) not in ("SessionEnd", "sessionEnd"):
            return None
        return payload["reason"] if payload.get("reason") in _END_REASONS else "other"

    def is_prompt(self, payload: Payload) -> bool:
        """Return whether the event says that the runtime is asking the person about a call."""
        return self.event_of(payload) == "PermissionRequest"

    def reported_call(self, payload: Payload) -> Call | None:
        """Return the call whose prompt or end the event reports, or None for any other event."""
        is_report = self.is_prompt(payload) or self.event_of(payload) in self.after_events
        return self.call_in(payload) if is_report else None

    def call_id(self, payload: Payload) -> object:
        """Return the runtime's id for the payload's call, or None if it gives none."""
        return payload.get("tool_use_id")

    def with_outcome(self, event: CallEvent, payload: Payload) -> CallEvent:
        """Return the event with the outcome that the payload reports for its call."""
        from ambit_core.policy.events import with_failure  # Only the ledger's hook needs it.

        if not str(self.event_of(payload)).endswith("Failure"):
            return event._replace(outcome="ok")
        if payload.get("is_interrupt"):
            return event._replace(outcome="interrupted")
        if payload.get("failure_type") == "permission_denied":
            return event._replace(outcome="denied")
        if payload.get("failure_type") == "timeout":
            return with_failure(event, "timeout")
        return with_failure(event, payload.get("error", payload.get("error_message")))


def dialect_named(runtime: str) -> HookDialect | None:
    """Return the dialect of the runtime with this id, without importing any other runtime's."""
    folder = runtime.replace("-", "_")
    if not (folder.isidentifier() and any(_has_hooks(root, folder) for root in clients.__path__)):
        return None
    dialect: HookDialect | None = getattr(_hooks_in(folder), "DIALECT", None)
    return dialect if dialect and dialect.runtime == runtime else None


def dialect_in(arguments: Sequence[str]) -> HookDialect | None:
    """Return the dialect of the first runtime that a hook's command line names, if it names one."""
    words = (word for argument in arguments for word in argument.split("="))
    return next(filter(None, map(dialect_named, words)), None)


def dialects() -> dict[str, HookDialect]:
    """Return the dialect of every runtime that can run hooks, by the runtime's id."""
    found = (getattr(module, "DIALECT", None) for module in hook_modules())
    return {dialect.runtime: dialect for dialect in found if dialect}


def guess_dialect(payload: Payload) -> HookDialect:
    """Return the dialect that recognises a payload, or else the default one."""
    return max(dialects().values(), key=lambda each: (each.recognises(payload), each.is_default))


def all_conventions() -> Conventions:
    """Return the conventions of all runtimes, merged."""
    merged: list[Any] = list(Conventions())
    for module in hook_modules():
        merged = [
            old | new if isinstance(old, dict) else (*old, *new)
            for old, new in zip(merged, module.CONVENTIONS, strict=True)
        ]
    return Conventions._make(merged)


def conventions_of(dialect: HookDialect) -> Conventions:
    """Return the conventions of one runtime, without importing any other runtime's."""
    conventions: Conventions = _hooks_in(dialect.runtime.replace("-", "_")).CONVENTIONS
    return conventions


def rule_loader_of(dialect: HookDialect) -> type[RuleLoader]:
    """Return the loader of a runtime that has a `guideline_event`, from its `rule_loader.py`."""
    module = f"{clients.__name__}.{dialect.runtime.replace('-', '_')}.rule_loader"
    loader: type[RuleLoader] = __import__(module, fromlist=["Loader"]).Loader
    return loader


def hook_modules() -> list[ModuleType]:
    """Import and return the `hooks.py` of every runtime that has one."""
    return [
        _hooks_in(folder)
        for root in clients.__path__
        for folder in sorted(os.listdir(root))
        if _has_hooks(root, folder)
    ]


def _has_hooks(root: str, folder: str) -> bool:
    return os.path.isfile(os.path.join(root, folder, "hooks.py"))


def _hooks_in(folder: str) -> ModuleType:
    return __import__(f"{clients.__name__}.{folder}.hooks", fromlist=["CONVENTIONS"])


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None
