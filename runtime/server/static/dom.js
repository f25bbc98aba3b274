// Everything that comes from a drawing goes in as text or as an attribute, never as markup.

export const byId = id => document.getElementById(id);

export function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

export function addShape(parent, tag, attributes) {
  const shape = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return parent.appendChild(shape);
}

export function say(message, isError = false) {
  Object.assign(byId("status"), { textContent: message, className: isError ? "error" : "" });
}

export function guarded(action) {
  return (...given) => Promise.resolve().then(() => action(...given)).catch(error => say(error.message, true));
}

// For a file that is chosen, dropped or pasted.
export function onFile(open) {
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => open(target.files[0]).then(() => target.value = "");
  document.ondragover = event => event.preventDefault();
  document.ondrop = event => (event.preventDefault(), open(event.dataTransfer.files[0]));
  document.onpaste = event => open(event.clipboardData.files[0]);
}
