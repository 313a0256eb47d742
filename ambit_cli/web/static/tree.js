// The capability tree, as the server laid it out. The live map and the shared file both draw it.
import { useMemo } from "preact/hooks";
import { Canvas, Edges, placed } from "./canvas.js";
import { Icon, KEYSTONE, LIFECYCLES, STATES, classes, html } from "./ui.js";

const KINDS = { mcp: "server", human: "person", project: "in the project", tool: "CLI tool" };

export const kindOf = (node) => KINDS[node.kind] ?? node.kind ?? "capability";

export const useNodes = (map) =>
  useMemo(() => new Map([...map.capabilities, ...map.parts].map((each) => [each.id, each])), [map]);

function plainMark(box, nodes) {
  const [first, ...others] = box.suppliers
    .map((id) => nodes.get(id))
    .filter((e) => e.state === "reached");
  const supplier = first && first.name + (others.length ? ` +${others.length}` : "");
  return { ...STATES[box.state], ...(box.state === "reached" && supplier && { label: supplier }) };
}

// `marks` replace the states, and what has none fades. `focus` keeps only some ids in view.
export function Tree({ map, selected, marks, focus, show, onSelect }) {
  const nodes = useNodes(map);
  const size = { width: map.box_width, height: map.box_height };
  const isShown = (id) => !focus || focus.includes(id);
  const boxes = map.capabilities.filter((box) => isShown(box.id));
  const markOf = (box) => (marks ? marks[box.id] : plainMark(box, nodes));
  const lines = map.edges.flatMap(({ source, target, kind, path }) => {
    const isOurs = selected === source || selected === target;
    if (!isShown(source) || !isShown(target) || (kind === "follows" && (!isOurs || marks)))
      return [];
    const isFaint = marks && !(marks[source] && marks[target]);
    return [{ path, isOurs, look: classes(kind, isOurs && "lit", isFaint && "faint") }];
  });
  // An entry has no box of its own, so it is shown by what it supplies or takes with it.
  const supplied = (id) => map.capabilities.filter((box) => box.suppliers.includes(id));
  const ringed = marks ? [] : supplied(selected);
  const subject = selected ?? show;
  const wanted =
    map.capabilities.find((box) => box.id === subject) ??
    map.capabilities.find((box) => marks?.[box.id]?.tone === "bad") ??
    supplied(subject)[0];

  return html`
    <${Canvas}
      label="Capabilities by era"
      width=${map.width}
      height=${map.height}
      legend=${
        !marks &&
        html`<${Legend} />`
      }
      show=${wanted && { ...wanted, ...size }}
      spots=${boxes.map((box) => ({ x: box.x, y: box.y, ...size, tone: markOf(box)?.tone }))}
    >
      ${map.eras.map(
        (era) => html`
          <div class="era" style=${{ left: `${era.x}px`, width: `${size.width}px` }}>
            <strong>${era.name}</strong>
            <span>${marks ? "\u00a0" : `${era.reached} of ${era.total}`}</span>
          </div>
        `,
      )}
      <${Edges}
        width=${map.width}
        height=${map.height}
        lines=${lines.sort((a, b) => a.isOurs - b.isOurs)}
      />
      ${boxes.map(
        (box) => html`
          <${Box}
            key=${box.id}
            box=${{ ...box, ...size }}
            mark=${markOf(box)}
            isPlain=${!marks}
            isRinged=${ringed.includes(box)}
            isSelected=${box.id === selected}
            onSelect=${onSelect}
          />
        `,
      )}
    <//>
  `;
}

function Box({ box, mark, isPlain, isRinged, isSelected, onSelect }) {
  const check = ["verified", "degraded"].includes(box.lifecycle) && LIFECYCLES[box.lifecycle];
  const pins = [box.keystone && KEYSTONE, check].filter((each) => each && isPlain);
  const pin = ({ tone, icon }) => html`<span class="pin ${tone}"><${Icon} name=${icon} /></span>`;
  const caption = ({ icon, label }) =>
    html`<span class="caption"><${Icon} name=${icon} /><span>${label}</span></span>`;
  return html`
    <button
      data-id=${box.id}
      style=${placed(box)}
      class=${classes("box", mark?.tone ?? "faded", mark?.strong && "strong", isRinged && "ringed")}
      aria-pressed=${isSelected}
      aria-description=${[STATES[box.state], ...pins].map((each) => each.label).join(", ")}
      title=${box.name}
      onClick=${() => onSelect(isSelected ? null : box.id)}
    >
      <span class="name">${box.name}</span>
      ${mark && caption(mark)}
      <span class="pins">${pins.map(pin)}</span>
    </button>
  `;
}

const Legend = () => html`
  <ul class="legend" aria-label="Legend">
    ${[STATES.reached, LIFECYCLES.verified, STATES.failing, STATES.next, STATES.blocked].map(
      (each) => html`
        <li class=${each.tone}>
          <${Icon} name=${each.icon} />
          ${each.label}
        </li>
      `,
    )}
    <li class="keystone">
      <${Icon} name="keystone" />
      keystone
    </li>
    <li>
      <${Icon} name="arrow" />
      is required by (dashed: is a part of)
    </li>
  </ul>
`;
