// The math page: strokes, or a part of a photo, to LaTeX.

import { post } from "./api.js";
import { Board } from "./board.js";
import { add, byId, guarded, onFile, say } from "./dom.js";

const PROMPT = "Write one formula here, or drop or paste a photo.";
let photo = null;  // the file, while one is shown
let turn = 0;  // an answer that comes after a newer question is dropped

const board = new Board(byId("canvas"), guarded(recognize));

async function recognize() {
  const own = ++turn;
  const crop = photo && board.selection?.map(side => `crop=${side * photo.zoom}`).join("&");
  const response = await post(`v1/latex?${crop ?? ""}`, photo?.file ?? asInkML(board.strokes));
  const formula = await response.json();
  if (own !== turn) return;
  list(formula.alternatives.filter(({ latex }) => latex));
  say(photo ? "Drag a box around one formula." : formula.latex ? `${formula.symbols.length} symbols` : PROMPT);
}

function asInkML(strokes) {
  return `<ink>${strokes.map(stroke => `<trace>${stroke.map(point => point.join(" ")).join(",")}</trace>`).join("")}</ink>`;
}

function typeset(parent, { mathml }) {
  parent.replaceChildren(new DOMParser().parseFromString(mathml, "application/xml").documentElement);
}

function list(alternatives) {
  byId("alternatives").replaceChildren();
  const buttons = alternatives.map(alternative => {
    const button = add(byId("alternatives"), "button", { title: alternative.latex, onclick: () => pick(alternative, button) });
    typeset(add(button, "span"), alternative);
    add(button, "small", { textContent: `${Math.round(100 * alternative.score)}%` });
    return button;
  });

  function pick(alternative, chosen) {
    buttons.forEach(button => button.ariaCurrent = button === chosen);
    alternative ? typeset(byId("typeset"), alternative) : byId("typeset").replaceChildren();
    byId("latex").value = alternative?.latex ?? "";
    byId("copy").disabled = !alternative;
  }

  pick(alternatives[0], buttons[0]);
}

function useTool(tool) {
  board.tool = tool;
  byId("erase").ariaPressed = tool === "eraser";
  byId("erase").disabled = byId("undo").disabled = tool === "select";
}

function startOver() {
  [photo, turn] = [null, turn + 1];
  board.show(null, 1200, 500);
  useTool("pen");
  list([]);
  say(PROMPT);
}

// The server renders the photo, so every format that it reads can be shown.
onFile(guarded(async file => {
  if (!file) return;
  const response = await post("v1/recognize?format=picture&page=1", file);
  const picture = await createImageBitmap(await response.blob());
  startOver();
  photo = { file, zoom: response.headers.get("X-Page-Width") / picture.width };
  board.show(picture);
  useTool("select");
  say("Drag a box around one formula.");
}));

byId("clear").onclick = startOver;
byId("undo").onclick = () => board.undo();
byId("erase").onclick = () => useTool(board.tool === "eraser" ? "pen" : "eraser");
byId("copy").onclick = guarded(async () => {
  if (!navigator.clipboard) throw new Error("Browsers allow copying only on localhost or over HTTPS: select the LaTeX instead.");
  await navigator.clipboard.writeText(byId("latex").value);
  say("Copied.");
});
startOver();
