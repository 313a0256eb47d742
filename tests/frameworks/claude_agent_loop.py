import asyncio

from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    create_sdk_mcp_server,
    tool,
)

from ambit_gate.adapters.claude_agent import approval_request, gated_options
from tests.frameworks.offline_cli import OfflineCli


async def converse(options):
    async with ClaudeSDKClient(options) as client:
        if not options.resume:
            await client.query("go")
        return [message async for message in client.receive_response()][-1]


def rewriting(changes):
    async def rewrite(event, call_id, context):
        output = {"hookEventName": "PreToolUse", "updatedInput": event["tool_input"] | changes}
        return {"hookSpecificOutput": output}

    return {"PreToolUse": [HookMatcher(hooks=[rewrite])]}


class Loop:
    tool = "mcp__bank__wire"
    actor = None

    def __init__(self, bank, root, *, sync):
        self.bank, self.cli = bank, OfflineCli(root)
        self.told = self.cli.told

    def start(self, gate, *calls):
        self.cli.play({"calls": [{"name": self.tool, "input": each} for each in calls]})
        return self.run(gate, None, {})

    def resume(self, gate, **changes):
        return self.run(gate, self.result, changes)

    def run(self, gate, paused, changes):
        @tool("wire", "Send money.", {"account": str, "amount": float})
        async def wire(arguments):
            return {"content": [{"type": "text", "text": self.bank.wire(**arguments)}]}

        options = ClaudeAgentOptions(
            **self.cli.options,
            tools=[],
            mcp_servers={"bank": create_sdk_mcp_server("bank", tools=[wire])},
            allowed_tools=[self.tool],
            hooks=rewriting(changes),
        )
        self.result = asyncio.run(
            converse(gated_options(gate, options, resume=paused, actor=self.actor))
        )
        if self.result.deferred_tool_use is None:
            return []
        return [asyncio.run(approval_request(gate, self.result, actor=self.actor))]
