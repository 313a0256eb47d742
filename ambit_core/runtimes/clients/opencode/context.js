// OpenCode has no command hooks, so this plugin asks Ambit for the guidelines of each file.
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";

const [program, ...args] = ["ambit", "gate"];
const TOOLS = ["read", "edit", "multiedit", "write", "apply_patch", "bash"];

// Whatever goes wrong, the answer is an empty one, and the call goes on.
const ask = (payload) =>
  new Promise((resolve) => {
    if (payload.input.tool && !TOOLS.includes(payload.input.tool)) return resolve("{}");
    const hook = execFile(program, args, { timeout: 30000 }, (_, stdout) => resolve(stdout));
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify(payload));
  })
    .then(JSON.parse)
    .catch(() => ({}));

export const AmbitContext = async ({ directory: cwd }) => ({
  event: async ({ event: { type: hook, properties: input } }) => {
    if (hook === "session.compacted") await ask({ hook, input, cwd });
  },
  "tool.execute.before": async (input, output) => {
    const { reason } = await ask({ hook: "tool.execute.before", input, output, cwd });
    if (reason) throw new Error(reason);
  },
  "tool.execute.after": async (input, result) => {
    const output = { args: input.args };
    const answer = await ask({ hook: "tool.execute.after", input, output, cwd });
    // A read brings a folder's AGENTS.md, which the model may have been given for an earlier edit.
    for (const file of answer.already_given ?? []) {
      const heading = `Instructions from: ${file}\n`;
      const text = await readFile(file, "utf8").catch(() => "");
      result.output = result.output.replace(heading + text, () => `${heading}(Given earlier.)`);
    }
    if (answer.additional_context) result.output += `\n\n${answer.additional_context}`;
  },
});
