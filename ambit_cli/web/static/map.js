// The map view: a headline, the tree, and whatever is laid over it.
import { link, useAddress, useApi } from "./api.js";
import * as overlays from "./overlays.js";
import { Panel } from "./panel.js";
import { Search } from "./search.js";
import { Timeline } from "./timeline.js";
import { Tree, kindOf, useNodes } from "./tree.js";
import { Choice, Icon, Loaded, Problem, Prose, among, classes, html } from "./ui.js";

const LENSES = { standard: "Standard", attention: "Attention", authority: "Authority" };
const HEADLINES = {
  failing: { tone: "bad", icon: "warn" },
  next: { tone: "accent", icon: "plus" },
  complete: { tone: "good", icon: "check" },
  empty: { tone: "warn", icon: "search" },
};
const { PLAIN } = overlays;

export function MapView() {
  const [address, change] = useAddress();
  const scene = useApi("scene", { runtime: address.runtime }, { keep: true });
  if (scene.error) {
    return html`
      <main class="page">
        <h1>The map cannot be shown</h1>
        <${Problem} message=${scene.error} />
        ${
          address.runtime &&
          html`<a ...${link("/map")}>Show all runtimes</a>`
        }
      </main>
    `;
  }
  return html`
    <main class="map">
      <${Loaded} from=${scene}>
        ${(data) => html`<${Scene} scene=${data} address=${address} change=${change} />`}
      <//>
    </main>
  `;
}

function Scene({ scene: { headline, map, runtimes }, address, change }) {
  const { runtime, simulate } = address;
  const nodes = useNodes(map);
  const node = nodes.get(address.node);
  const about = { id: node?.id, runtime };
  const impact = useApi(node?.state === "reached" && "impact", about);
  const goal = useApi(node && !node.kind && node.state !== "reached" && "goal", about);
  const lensName = among(LENSES, address.lens) ?? "standard";
  const lens = useApi(lensName !== "standard" && `lens/${lensName}`, { runtime });
  const timeline = useApi(address.at && "timeline");
  const frames = timeline.data?.frames;
  const at =
    frames && Math.min(/^\d+$/.test(address.at) ? address.at : Infinity, frames.length - 1);
  const error = lens.error ?? timeline.error ?? (simulate && (impact.error ?? goal.error));

  const overlay =
    (simulate === "outage" && impact.data && overlays.outage(node, impact.data)) ||
    (simulate === "unlock" && goal.data?.simulation && overlays.unlock(node, goal.data)) ||
    (frames && overlays.past(frames[at], nodes)) ||
    (lens.data && overlays.lens(lensName, lens.data));
  const banner = overlay || { ...HEADLINES[headline.kind], ...headline };
  const select = (id) => change({ node: id, simulate: null, focus: null });
  const named = nodes.get(headline.id);

  return html`
    <div class=${classes("headline", banner.tone)} aria-live="polite">
      <span class="sign"><${Icon} name=${banner.icon} /></span>
      <div>
        <h1><${Prose} text=${banner.text} /></h1>
        <p><${Prose} text=${banner.detail} /></p>
      </div>
      ${
        overlay
          ? html`<button onClick=${() => change(PLAIN)}>Back to now</button>`
          : named &&
            html`<button onClick=${() => select(named.id)}>Show me</button>`
      }
      ${
        !frames &&
        html`<${Score} boxes=${map.capabilities} />`
      }
    </div>
    <div class="toolbar">
      <${Search} map=${map} onSelect=${select} />
      <select
        aria-label="Runtime"
        value=${runtime ?? ""}
        onChange=${(e) => change({ runtime: e.target.value, at: null })}
      >
        <option value="">All runtimes</option>
        ${Object.entries(runtimes).map(([id, name]) => html`<option value=${id}>${name}</option>`)}
      </select>
      <${Outages}
        parts=${map.parts}
        value=${simulate === "outage" && node?.kind ? node.id : ""}
        onPick=${(id) => change({ ...PLAIN, node: id, simulate: id && "outage", focus: null })}
      />
      <${Choice}
        label="Lens"
        options=${LENSES}
        value=${lensName}
        onPick=${(name) => change({ ...PLAIN, lens: name === "standard" ? null : name })}
      />
      <button
        aria-pressed=${Boolean(address.at)}
        onClick=${() => change({ ...PLAIN, runtime: null, at: address.at ? null : "now" })}
      >
        <${Icon} name="clock" />
        History
      </button>
      ${
        frames &&
        html`
          <${Timeline}
            frames=${frames}
            at=${at}
            onSeek=${(index) => change({ at: String(index) })}
          />
        `
      }
    </div>
    ${
      error &&
      html`<${Problem} message=${error} />`
    }
    <div class="stage" onKeyDown=${(event) => event.key === "Escape" && select(null)}>
      <${Tree}
        map=${map}
        selected=${node?.id}
        marks=${overlay?.marks}
        onSelect=${select}
        show=${named?.id}
        focus=${node && address.focus && [node.id, ...node.related]}
      />
      ${
        node &&
        html`<${Panel} ...${{ node, nodes, address, change, impact, goal }} />`
      }
    </div>
  `;
}

function Score({ boxes }) {
  const usable = boxes.filter((box) => box.state === "reached");
  const proven = usable.filter((box) => box.lifecycle === "verified");
  const failing = boxes.filter((box) => box.state === "failing");
  return html`
    <dl class="score">
      <div>
        <dt>usable</dt>
        <dd>
          ${usable.length}
          <small>/${boxes.length}</small>
        </dd>
      </div>
      <div>
        <dt>proven</dt>
        <dd>${proven.length}</dd>
      </div>
      <div>
        <dt>failing</dt>
        <dd>${failing.length}</dd>
      </div>
    </dl>
  `;
}

function Outages({ parts, value, onPick }) {
  const groups = Map.groupBy(
    parts.filter((each) => each.state === "reached" && each.kind !== "combination"),
    kindOf,
  );
  return html`
    <select
      aria-label="Simulate an outage"
      value=${value}
      onChange=${(event) => onPick(event.target.value)}
    >
      <option value="">Simulate an outage…</option>
      ${[...groups].map(
        ([kind, members]) => html`
          <optgroup label=${kind}>
            ${members.map((each) => html`<option value=${each.id}>${each.name}</option>`)}
          </optgroup>
        `,
      )}
    </select>
  `;
}
