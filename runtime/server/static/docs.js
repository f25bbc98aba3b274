// Shows the server's own OpenAPI description.

import { add } from "./dom.js";

const { paths } = await (await fetch("openapi.json")).json();
for (const [path, methods] of Object.entries(paths)) {
  for (const [method, { description, parameters = [], requestBody, responses }] of Object.entries(methods)) {
    const article = add(document.body, "article");
    add(article, "h2", { textContent: `${method.toUpperCase()} ${path}` });
    add(article, "p", { textContent: description });
    const list = add(article, "ul");
    const lines = [
      ...parameters.map(({ name, description, schema }) => `?${name}: ${description}${schema.enum ? ` (${schema.enum.join(", ")})` : ""}`),
      ...Object.keys(requestBody?.content ?? {}).map(type => `Body: ${type}`),
      ...Object.entries(responses).map(([status, { description }]) => `${status}: ${description}`),
    ];
    for (const textContent of lines) add(list, "li", { textContent });
  }
}
