// All about the selected node.
import { useApi } from "./api.js";
import { Chips, Drawer } from "./drawer.js";
import { PLAIN } from "./overlays.js";
import { kindOf } from "./tree.js";
import {
  Badge,
  DEPTHS,
  Icon,
  KEYSTONE,
  LIFECYCLES,
  Loaded,
  Problem,
  Prose,
  STATES,
  count,
  duration,
  html,
  moment,
} from "./ui.js";

const FALLING = { label: "would stop", tone: "quiet", icon: "bolt" };
const FRAGILE = { label: "its loss alone stops this", tone: "warn", icon: "warn" };
const CHECKED_KINDS = [undefined, "mcp", "tool", "device"];

export function Panel({ node, nodes, address, change, impact, goal }) {
  const why = useApi("why", { id: node.id, runtime: address.runtime });
  const select = (id) => change({ node: id, simulate: null, focus: null });
  const chips = (title, ids, look) => html`
    <${Chips} key=${node.id + title} ...${{ title, ids, nodes, look }} onSelect=${select} />
  `;
  const toggle = (key, value, icon, label, cleared) => html`
    <button
      aria-pressed=${address[key] === value}
      onClick=${() => change({ ...cleared, [key]: address[key] === value ? null : value })}
    >
      <${Icon} name=${icon} />
      ${label}
    </button>
  `;
  const hasChecks =
    CHECKED_KINDS.includes(node.kind) && ["reached", "failing"].includes(node.state);
  const falls = impact.data?.stops
    .map((stop) => stop.id)
    .filter((id) => id !== node.id && nodes.has(id));

  return html`
    <${Drawer} kind=${kindOf(node)} title=${node.name} onClose=${() => select(null)}>
      <p class="tags">
        <${Badge} of=${STATES[node.state]} />
        ${
          node.state === "reached" &&
          hasChecks &&
          html`<${Badge} of=${LIFECYCLES[node.lifecycle]} />`
        }
        ${node.depth && html`<${Badge} of=${DEPTHS[node.depth]} />`}
        ${
          node.keystone &&
          html`<${Badge} of=${KEYSTONE} />`
        }
      </p>
      <div class="buttons">
        ${node.state === "reached" && toggle("simulate", "outage", "bolt", "Simulate outage", PLAIN)}
        ${goal.data?.simulation && toggle("simulate", "unlock", "plus", "Simulate unlock", PLAIN)}
        ${toggle("focus", "on", "fit", "Focus")}
      </div>
      <${Loaded} from=${why}>
        ${(facts) => html`
          ${
            facts.description &&
            html`<p>${facts.description}</p>`
          }
          ${[...facts.errors, ...facts.findings].map(
            ({ message, fix }) => html`
              <${Problem} message=${`${message.replace(/\.$/, "")}. ${fix}`} />
            `,
          )}
          ${
            goal.data &&
            html`<${Steps} goal=${goal.data} />`
          }
          ${chips(
            "Supplied by",
            facts.suppliers.map((each) => each.id),
          )}
          ${chips(
            "Supplies",
            facts.supplies.map((each) => each.id),
          )}
          ${chips("Combines into", [...new Set(facts.combines_into.map((each) => each.id))])}
          ${chips(
            "Requires",
            facts.requires.map((each) => each.id),
          )}
          ${
            falls &&
            (falls.length
              ? chips("Falls with it", falls, FALLING)
              : html`
                  <h3>Falls with it</h3>
                  <p class="quiet">Nothing else.</p>
                `)
          }
          ${chips("Single points of failure", facts.single_points, FRAGILE)}
          ${
            hasChecks &&
            html`<${Evidence} ids=${[node.id, ...(node.suppliers ?? [])]} nodes=${nodes} />`
          }
          ${
            facts.declared.length > 0 &&
            html`
              <h3>Declared in</h3>
              <ul class="plain">
                ${facts.declared.map(
                  (each) => html`
                    <li>
                      <code>${each.source}</code>
                      ${each.enabled ? "" : " (off)"}
                    </li>
                  `,
                )}
              </ul>
            `
          }
        `}
      <//>
    <//>
  `;
}

const Steps = ({ goal }) => html`
  <h3>${count(goal.steps.length, "step")}, about ${duration(goal.minutes)}</h3>
  <ol class="steps">
    ${goal.steps.map(
      (step) => html`
        <li>
          <strong>${step.name}</strong>${" "}
          <span class="quiet">${duration(step.minutes)}</span>
          <br />
          <${Prose} text=${step.how} />
        </li>
      `,
    )}
  </ol>
  ${
    goal.evidence.length > 0 &&
    html`<p class="quiet">Why: ${goal.evidence.map((each) => each.text).join(" ")}</p>`
  }
  ${
    goal.command &&
    html`
      <p class="quiet">
        To draft it:${" "}
        <code>${goal.command}</code>
      </p>
    `
  }
`;

const OUTCOMES = {
  passed: { label: "passed", tone: "good", icon: "check" },
  failed: { label: "failed", tone: "bad", icon: "cross" },
};

function Evidence({ ids, nodes }) {
  const runs = useApi("checks").data?.runs.filter(
    (run) => ids.includes(run.id) && OUTCOMES[run.outcome],
  );
  return (
    runs &&
    html`
      <h3>Evidence</h3>
      ${
        !runs.length &&
        html`
          <p class="quiet">
            No check has run.${" "}
            <code>ambit verify</code>${" "}
            runs them.
          </p>
        `
      }
      <ul class="plain">
        ${runs.slice(0, 4).map(
          (run) => html`
            <li>
              <${Badge} of=${OUTCOMES[run.outcome]} />${" "}
              ${nodes.get(run.id)?.name}${" "}
              <span class="quiet">${run.depth}, ${moment(run.at)}</span>
            </li>
          `,
        )}
      </ul>
    `
  );
}
