"""The gate as a Claude Agent SDK hook, which defers a call on "ask" and denies it on "no".

On "yes" the hook gives no answer, so the agent's own permission rules still apply.
"""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal, cast

import attrs

from ambit_gate.adapters._shared import ApprovalRequest, GatedCall, needs_extra
from ambit_gate.gate import Gate

with needs_extra("claude-agent"):
    from claude_agent_sdk import (
        CanUseTool,
        ClaudeAgentOptions,
        HookCallback,
        HookContext,
        HookInput,
        HookJSONOutput,
        HookMatcher,
        PermissionResult,
        PermissionResultAllow,
        PermissionResultDeny,
        PreToolUseHookInput,
        ResultMessage,
        ToolPermissionContext,
    )


def gated_options(
    gate: Gate,
    options: ClaudeAgentOptions,
    *,
    resume: ResultMessage | None = None,
    actor: str | None = None,
) -> ClaudeAgentOptions:
    """Return a copy of the options that puts the gate before every tool.

    Args:
        gate: The gate that judges the calls.
        options: The options of the run. Their own hooks and permission callback are kept, and any
            arguments that those rewrite are judged again.
        resume: The result of a run that paused for approval, to go on from there.
        actor: The user of the run. With none, an approval holds for the run's session alone.
    """
    keeper = _Keeper(gate, actor, {} if options.can_use_tool else None)
    deferred = resume.deferred_tool_use if resume else None
    hooks = dict(options.hooks or {})
    hooks["PreToolUse"] = [
        *(
            replace(matcher, hooks=[_checked_hook(keeper, hook) for hook in matcher.hooks])
            for matcher in hooks.get("PreToolUse", [])
        ),
        # By default, a hook that fails or times out lets the tool run.
        HookMatcher(hooks=[_hook(keeper, deferred.id if deferred else None)], on_failure="block"),
    ]
    return replace(
        options,
        hooks=hooks,
        can_use_tool=options.can_use_tool and _checked_prompt(keeper, options.can_use_tool),
        resume=resume.session_id if resume else options.resume,
    )


async def approval_request(
    gate: Gate, result: ResultMessage, *, actor: str | None = None
) -> ApprovalRequest | None:
    """Return what to ask a person about a run's deferred call, or None if no answer is needed.

    Args:
        gate: The gate that judges the calls.
        result: The message with which the run ended.
        actor: The same `actor` that `gated_options` was given.
    """
    if (call := result.deferred_tool_use) is None:
        return None
    return await _Keeper(gate, actor).call(call.name, call.input, result.session_id).aquestion()


@attrs.frozen
class _Keeper:
    """The gate before one user's runs."""

    gate: Gate
    actor: str | None
    sessions: dict[str | None, str] | None = None
    """The session of each call, by its id, for a permission callback, which is not told it."""

    def call(self, tool: str, arguments: dict[str, Any], session: str) -> GatedCall:
        return GatedCall(self.gate, tool, arguments, f"session {session}", lambda: self.actor)

    async def refusal_of_change(
        self, tool: str, judged: dict[str, Any], changed: dict[str, Any] | None, session: str
    ) -> str | None:
        if changed is None or changed == judged:
            return None
        return await self.call(tool, changed, session).arefusal()


def _hook(keeper: _Keeper, resumed_id: str | None) -> HookCallback:
    async def hook(event: HookInput, _id: str | None, _context: HookContext) -> HookJSONOutput:
        use = cast(PreToolUseHookInput, event)
        call = keeper.call(use["tool_name"], use["tool_input"], use["session_id"])
        if use["tool_use_id"] != resumed_id and (request := await call.aquestion()):
            if "agent_id" not in use:
                return _answer("defer", request["reason"])
            # Deferring would end the subagent without a word, and the run would go on.
            advice = f"Make the same call once proposal {request['proposal']} is approved."
            return _answer("deny", f"The call did not run. {request['reason']} {advice}")
        if reason := await call.arefusal():
            return _answer("deny", reason)
        if keeper.sessions is not None:
            keeper.sessions[use["tool_use_id"]] = use["session_id"]
        return {}

    return hook


def _checked_hook(keeper: _Keeper, hook: HookCallback) -> HookCallback:
    """Wrap a hook to judge any arguments that it rewrites, which the gate's hook never sees."""

    async def checked(event: HookInput, id_: str | None, context: HookContext) -> HookJSONOutput:
        call = cast(PreToolUseHookInput, deepcopy(event))
        output = await hook(event, id_, context)
        changed = cast(Any, output or {}).get("hookSpecificOutput", {}).get("updatedInput")
        reason = await keeper.refusal_of_change(
            call["tool_name"], call["tool_input"], changed, call["session_id"]
        )
        return _answer("deny", reason) if reason else output

    return checked


def _checked_prompt(keeper: _Keeper, can_use_tool: CanUseTool) -> CanUseTool:
    """Wrap the permission callback, which runs after the hooks and can rewrite arguments too."""

    async def checked(
        tool: str, arguments: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResult:
        judged, call_id = deepcopy(arguments), context.tool_use_id
        session = (keeper.sessions or {}).pop(call_id, f"of call {call_id}")
        result = await can_use_tool(tool, arguments, context)
        if not isinstance(result, PermissionResultAllow):
            return result
        final = arguments if result.updated_input is None else result.updated_input
        reason = await keeper.refusal_of_change(tool, judged, final, session)
        return PermissionResultDeny(message=reason) if reason else result

    return checked


def _answer(decision: Literal["deny", "defer"], reason: str) -> HookJSONOutput:
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        }
    }
