// Proposals to read and decide. A decision names the hash of what was shown.
import { useState } from "preact/hooks";
import { useAction, useApi } from "./api.js";
import { Body, STATES } from "./proposal.js";
import { Badge, Empty, Icon, Loaded, Problem, count, html } from "./ui.js";

const waits = (proposal) => proposal.state === "draft" || proposal.void;

export function ProposalsView({ session }) {
  const answer = useApi("proposals");
  // By hash, so that a tick does not carry over to a proposal that has changed since.
  const [ticked, setTicked] = useState([]);
  const [decision, send] = useAction();
  const all = answer.data?.proposals ?? [];
  const [open, decided] = [all.filter(waits), all.filter((each) => !waits(each))];
  const chosen = open.filter((each) => ticked.includes(each.hash));
  const decide = (verb, some, why = "") =>
    send(verb, { shown: Object.fromEntries(some.map((each) => [each.id, each.hash])), why }).then(
      () => setTicked([]),
    );
  const flip = ({ hash }) =>
    setTicked(ticked.includes(hash) ? ticked.filter((each) => each !== hash) : [...ticked, hash]);
  const locked = !session.writable || decision.busy;

  return html`
    <main class="page narrow">
      <header>
        <div>
          <h1>${open.length ? `${count(open.length, "proposal")} to decide` : "Proposals"}</h1>
          <p class="quiet">
            ${
              session.writable
                ? html`
                    Approving signs exactly what you see. No config changes until you run${" "}
                    <code>ambit apply</code>
                    .
                  `
                : html`
                    To decide here, start${" "}
                    <code>ambit web</code>${" "}
                    in a terminal.
                  `
            }
          </p>
        </div>
      </header>
      ${
        decision.error &&
        html`<${Problem} message=${decision.error} />`
      }
      <p class="done" role="status">
        ${decision.data?.proposals.map((each) => `${each.title} is ${each.state}.`).join(" ")}
      </p>
      <${Loaded} from=${answer}>
        ${() => html`
          ${
            !open.length &&
            html`
              <${Empty} title="Nothing waits for you.">
                When you or an agent draft a change, as with${" "}
                <code>ambit add hosting --draft</code>
                , it shows here.
              <//>
            `
          }
          ${open.map(
            (each) => html`
              <article class="card proposal" key=${each.id} aria-label=${each.title}>
                <header>
                  <label>
                    <input
                      type="checkbox"
                      disabled=${locked}
                      checked=${ticked.includes(each.hash)}
                      onChange=${() => flip(each)}
                    />
                    <h2>${each.title}</h2>
                  </label>
                  <${Badge} of=${STATES[each.state]} />
                </header>
                <${Body} proposal=${each} />
                <${Decide} proposals=${[each]} locked=${locked} decide=${decide} />
              </article>
            `,
          )}
          ${
            chosen.length > 1 &&
            html`
              <div class="card bulk">
                <${Decide} proposals=${chosen} locked=${locked} decide=${decide} />
              </div>
            `
          }
          ${
            decided.length > 0 &&
            html`<h2 class="divider">Decided</h2>`
          }
          ${decided.map(
            (each) => html`
              <details class="card proposal" key=${each.id} open=${each.state === "approved"}>
                <summary>
                  <strong>${each.title}</strong>
                  <${Badge} of=${STATES[each.state]} />
                </summary>
                <${Body} proposal=${each} />
                ${
                  each.state === "approved" &&
                  html`
                    <p>
                      ${
                        each.kind === "change"
                          ? html`
                              To make the change:${" "}
                              <code>ambit apply ${each.id}</code>
                            `
                          : "The same call will now pass once."
                      }
                    </p>
                  `
                }
              </details>
            `,
          )}
        `}
      <//>
    </main>
  `;
}

function Decide({ proposals, locked, decide }) {
  const [why, setWhy] = useState("");
  const many = proposals.length > 1 ? ` ${proposals.length}` : "";
  // Approving a guideline applies it, which the map never does.
  const elsewhere = proposals.filter((each) => each.kind === "guideline");
  return html`
    <footer class="decide">
      ${
        elsewhere.length
          ? html`
              <span>
                It takes effect at once, so sign it in a terminal:${" "}
                <code>ambit approve ${proposals.map((each) => each.id).join(" ")}</code>
              </span>
            `
          : html`
              <button
                class="primary"
                disabled=${locked}
                onClick=${() => decide("approve", proposals)}
              >
                <${Icon} name="check" />
                Approve${many}
              </button>
            `
      }
      <input
        aria-label="Reason for rejecting"
        placeholder="Reason, if you reject"
        disabled=${locked}
        value=${why}
        onInput=${(e) => setWhy(e.target.value)}
      />
      <button disabled=${locked} onClick=${() => decide("reject", proposals, why)}>
        <${Icon} name="cross" />
        Reject${many}
      </button>
    </footer>
  `;
}
