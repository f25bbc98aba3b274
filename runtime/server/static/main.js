// Ties the board, the server and the panel together.

import { post } from "./api.js";
import { Board } from "./board.js";
import { Corrections } from "./corrections.js";
import { add, byId, guarded, onFile, say } from "./dom.js";
import { drawGraph, listParts } from "./panel.js";

const model = await (await fetch("v1/model")).json();
let recognised = null, diagram = null, file = null, corrections = new Corrections();
let turn = 0;  // an answer that comes after a newer question is dropped
let pause;

const board = new Board(byId("canvas"), () => {
  clearTimeout(pause);
  pause = setTimeout(guarded(async () => recognize(await board.snapshot())), 200);
});

async function recognize(upload, page = 1) {
  const own = ++turn;
  const response = await post(`v1/recognize?page=${page}`, upload);
  const result = await response.json();
  if (own !== turn) return;
  recognised = result;
  await refresh();
  if (own !== turn) return;
  const { notation, nodes, edges } = diagram;
  say(nodes.length ? `${notation}: ${nodes.length} nodes, ${edges.length} edges` : "No diagram found yet.");
}

async function refresh(keepRows = false) {
  const shown = diagram = recognised && corrections.applyTo(recognised);
  drawGraph(diagram);
  if (!keepRows) listParts(diagram, model.notations[diagram?.notation], guarded(correct));
  byId("download").disabled = byId("add").disabled = !diagram?.nodes.length;
  for (const option of byId("format").options) {
    const { only } = model.formats[option.value];
    option.disabled = Boolean(only && diagram && only !== diagram.notation);
  }
  const problems = diagram ? await (await post("v1/problems", JSON.stringify(diagram))).json() : [];
  if (shown !== diagram) return;
  byId("problems").replaceChildren();
  for (const { id, message } of problems) add(byId("problems"), "li", { textContent: id ? `${id}: ${message}` : message });
}

function correct(id, change, keepRows) {
  if (board.filming) stopCamera();
  corrections.record(diagram, [...diagram.nodes, ...diagram.edges].find(item => item.id === id), change);
  return refresh(keepRows);
}

function stopCamera() {
  turn++;
  board.stopCamera();
  byId("camera").ariaPressed = "false";
}

function startOver(picture) {
  stopCamera();
  clearTimeout(pause);
  [recognised, corrections] = [null, new Corrections()];
  byId("pages").hidden = true;
  board.show(picture);
  return refresh();
}

// The server renders the page, so every format that it reads can be shown.
const open = guarded(async (chosen, page = 1) => {
  if (!chosen) return;
  say(`Reading ${chosen.name}…`);
  const response = await post(`v1/recognize?format=picture&page=${page}`, chosen);
  await startOver(await createImageBitmap(await response.blob()));
  file = chosen;
  Object.assign(byId("page"), { value: page, max: response.headers.get("X-Page-Count") });
  byId("pages").hidden = byId("page").max === "1";
  await recognize(file, page);
});

onFile(open);
byId("page").onchange = ({ target }) => open(file, target.valueAsNumber);
byId("undo").onclick = () => board.undo();
byId("clear").onclick = () => (startOver(null), say("Draw a diagram here, or drop or paste a photo."));

byId("camera").onclick = guarded(async () => {
  if (board.filming) {
    stopCamera();
    return recognize(await board.snapshot());
  }
  await board.startCamera();
  [recognised, corrections] = [null, new Corrections()];
  byId("camera").ariaPressed = "true";
  while (board.filming) {
    const frame = await board.snapshot();
    if (board.filming) await recognize(frame);
    await new Promise(resolve => setTimeout(resolve, 150));
  }
});

byId("add").onclick = guarded(() => {
  const kind = model.notations[diagram.notation].edges[0].name;
  return correct(null, { kind, source: diagram.nodes[0].id, target: diagram.nodes.at(-1).id });
});

for (const name of Object.keys(model.formats)) add(byId("format"), "option", { textContent: name, selected: name === "drawio" });
byId("download").onclick = guarded(async () => {
  const format = byId("format").value;
  const response = await post(`v1/export?format=${format}`, JSON.stringify(diagram));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: `diagram${model.formats[format].suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
});
