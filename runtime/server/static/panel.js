// Shows a diagram: over the drawing, and as rows that can be corrected.

import { add, addShape, byId } from "./dom.js";

export function drawGraph(diagram) {
  const svg = byId("graph");
  svg.replaceChildren();
  if (!diagram) return;
  const { width, height, scale = 1, shift = [0, 0] } = diagram.picture ?? diagram;
  svg.setAttribute("viewBox", [-shift[0], -shift[1], width, height].map(side => side / scale).join(" "));
  const size = 13 * width / scale / svg.clientWidth;
  for (const { id, kind, box: [x0, y0, x1, y1] } of diagram.nodes) {
    addShape(svg, "rect", { x: x0, y: y0, width: x1 - x0, height: y1 - y0 });
    addShape(svg, "text", { x: x0, y: Math.max(y0 - size / 4, size - shift[1] / scale), "font-size": size }).textContent = `${id} ${kind}`;
  }
  for (const { points } of diagram.edges.filter(edge => edge.points.length > 1)) {
    const [[x0, y0], [x1, y1]] = points.slice(-2);
    const transform = `translate(${x1} ${y1}) rotate(${Math.atan2(y1 - y0, x1 - x0) * 180 / Math.PI}) scale(${size})`;
    addShape(svg, "polyline", { points: points.join(" ") });
    addShape(svg, "polygon", { points: "0,0 -1,0.4 -1,-0.4", transform });
  }
}

// `correct(item, change, keepRows)` records a correction; rows are kept while one is being typed in.
export function listParts(diagram, notation, correct) {
  const [nodes, edges] = [byId("nodes"), byId("edges")];
  nodes.replaceChildren();
  edges.replaceChildren();
  if (!diagram) return;

  function choice(row, item, field, options) {
    const select = add(row, "select", { ariaLabel: `${field} of ${item.id}` });
    for (const option of options) add(select, "option", { textContent: option ?? "start", selected: option === item[field] });
    select.onchange = () => correct(item.id, { [field]: options[select.selectedIndex] });
  }

  function finish(row, item) {
    const label = add(row, "textarea", { rows: 1, value: item.text ?? "", ariaLabel: `label of ${item.id}` });
    label.oninput = () => correct(item.id, { text: label.value || null }, true);
    add(row, "button", { textContent: "×", ariaLabel: `remove ${item.id}`, onclick: () => correct(item.id, { removed: true }) });
  }

  const ids = diagram.nodes.map(node => node.id);
  for (const node of diagram.nodes) {
    const row = add(nodes, "div", { className: "row" });
    add(row, "b", { textContent: node.id });
    choice(row, node, "kind", notation.nodes.map(kind => kind.name));
    finish(row, node);
  }
  for (const edge of diagram.edges) {
    const row = add(edges, "div", { className: "row" });
    choice(row, edge, "source", notation.initial_arrows ? [null, ...ids] : ids);
    const onclick = () => correct(edge.id, { source: edge.target, target: edge.source });
    add(row, "button", { textContent: "→", title: "Reverse", ariaLabel: `reverse ${edge.id}`, disabled: !edge.source, onclick });
    choice(row, edge, "target", ids);
    if (notation.edges.length > 1) choice(row, edge, "kind", notation.edges.map(kind => kind.name));
    finish(row, edge);
  }
}
