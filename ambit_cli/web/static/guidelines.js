// The project's rule files and documents: type a path, and see what applies and why.
import { useAddress, useApi, useSettled } from "./api.js";
import { Canvas, Edges, placed } from "./canvas.js";
import { Drawer } from "./drawer.js";
import { Empty, Icon, Loaded, Problem, SearchBox, Tag, classes, count, html } from "./ui.js";

export function GuidelinesView() {
  const [address, change] = useAddress();
  const text = useSettled(address.path?.trim());
  const drawing = useApi("guidelines", { text }, { keep: true });
  const hasDocuments = drawing.data?.documents > 0;
  const explained = useApi(text && hasDocuments && "guidelines/explain", { text }, { keep: true });
  const open = (doc) => change({ doc });

  if (!hasDocuments) {
    return html`
      <main class="page">
        <h1>Guidelines</h1>
        <${Loaded} from=${drawing}>
          ${() => html`
            <${Empty} title="This project has no guidelines yet.">
              Write an <code>AGENTS.md</code> or another agent's rule file, and it appears here. Or run${" "}
              <code>aegis init</code>${" "}
              to keep approved documents.
            <//>
          `}
        <//>
      </main>
    `;
  }
  const { documents, shown, rule_files } = drawing.data;
  const counts = [
    rule_files > 0 && count(rule_files, "rule file"),
    documents > rule_files && count(documents - rule_files, "approved document"),
  ];
  return html`
    <main class="map">
      <div class="headline">
        <div>
          <h1>Guidelines</h1>
          <p>
            ${counts.filter(Boolean).join(" and ")}${shown < documents && `, ${shown} of them shown`}.
            Type a path to see what applies to it.
          </p>
        </div>
        <${SearchBox}
          look="path"
          label="A file's path"
          placeholder="src/billing/invoice.ts"
          value=${address.path}
          onType=${(path) => change({ path, doc: null })}
        />
      </div>
      <div class="stage">
        <${Drawing}
          drawing=${drawing.data}
          asked=${Boolean(text)}
          selected=${address.doc}
          onSelect=${open}
        />
        ${
          address.doc
            ? html`<${Document} id=${address.doc} onClose=${() => open(null)} />`
            : text &&
              html`
                <aside class="panel" tabindex="0" aria-label="What applies" aria-live="polite">
                  <${Loaded} from=${explained}>
                    ${(data) => html`<${Explanation} ...${data} onSelect=${open} />`}
                  <//>
                </aside>
              `
        }
      </div>
    </main>
  `;
}

function Drawing({ drawing, asked, selected, onSelect }) {
  const size = { width: drawing.box_width, height: drawing.box_height };
  const toneOf = (box) =>
    box.applies ? "good" : asked ? "faded" : box.doc_id ? "plain" : "accent";
  const lines = drawing.edges
    .toSorted((a, b) => a.applies - b.applies)
    .map(({ path, applies }) => ({ path, look: applies ? "lit" : asked && "faint" }));
  return html`
    <${Canvas}
      label="Documents and what leads to them"
      width=${drawing.width}
      height=${drawing.height}
      spots=${drawing.boxes.map((box) => ({ x: box.x, y: box.y, ...size, tone: toneOf(box) }))}
    >
      <${Edges} width=${drawing.width} height=${drawing.height} lines=${lines} />
      ${drawing.boxes.map((box) => {
        const look = {
          class: classes("box single", toneOf(box), !box.doc_id && "source"),
          style: placed({ ...box, ...size }),
          title: box.name,
        };
        const inside = html`
          <span class="name">${box.name}</span>
          <span class="caption">
            ${
              box.applies &&
              html`<${Icon} name="check" />`
            }
            <span>${box.kind}${box.applies && box.doc_id && ", applies"}</span>
          </span>
        `;
        return box.doc_id
          ? html`
              <button
                key=${box.id}
                ...${look}
                aria-pressed=${box.doc_id === selected}
                onClick=${() => onSelect(box.doc_id)}
              >
                ${inside}
              </button>
            `
          : html`<div key=${box.id} ...${look}>${inside}</div>`;
      })}
    <//>
  `;
}

const Explanation = ({ file, layer, applies, does_not_apply, warnings, onSelect }) => html`
  <header>
    <div>
      <p class="kicker">${layer ? `in the layer ${layer}` : "file"}</p>
      <h2>${file}</h2>
    </div>
  </header>
  ${warnings.map((warning) => html`<${Problem} message=${warning} />`)}
  <h3>
    ${applies.length
      ? count(applies.length, "document applies", "documents apply")
      : "No document applies"}
  </h3>
  <ul class="reasons">
    ${applies.map(
      (each) => html`
        <li>
          <button class="text" onClick=${() => onSelect(each.doc_id)}>${each.title}</button>
          ${" "}
          <${Tag} tone=${each.kind === "constraint" ? "warn" : "quiet"}>${each.kind}<//>
          <p class="quiet">${each.because}</p>
        </li>
      `,
    )}
  </ul>
  ${
    does_not_apply.length > 0 &&
    html`
      <h3>Only just missed</h3>
      <ul class="reasons">
        ${does_not_apply.map(
          (each) => html`
            <li>
              <strong>${each.title}</strong>
              <p class="quiet">${each.reasons.join("; ")}</p>
            </li>
          `,
        )}
      </ul>
    `
  }
`;

function Document({ id, onClose }) {
  const answer = useApi("guidelines/document", { id });
  const [entry] = answer.data?.documents ?? [];
  return html`
    <${Drawer} kind=${entry?.kind} title=${entry?.title ?? id} onClose=${onClose}>
      <${Loaded} from=${answer}>
        ${() => html`
          <p class="quiet">
            <code>${entry.doc_id}</code>
            ${
              entry.source_path &&
              entry.source_path !== entry.doc_id &&
              html`${" "}
                from${" "}
                <code>${entry.source_path}</code>
              `
            }
          </p>
          <pre class="wrapped">${entry.content}</pre>
        `}
      <//>
    <//>
  `;
}
