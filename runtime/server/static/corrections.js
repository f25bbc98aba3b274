// A person's corrections. They are kept by place, so they outlast each new recognition.

function placeOf(item, diagram) {
  return item.box.map((side, i) => side / (i % 2 ? diagram.height : diagram.width));
}

function overlap(a, b) {
  const area = ([x0, y0, x1, y1]) => Math.max(x1 - x0, 0) * Math.max(y1 - y0, 0);
  const shared = area(a.map((side, i) => (i < 2 ? Math.max : Math.min)(side, b[i])));
  return shared / (area(a) + area(b) - shared);
}

const centre = ({ box }) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];

export class Corrections {
  #list = [];
  #added = 0;

  // `change` may hold text, kind, source, target or removed. Without an item it adds an edge.
  record(diagram, item, change) {
    const ends = {};
    for (const end of ["source", "target"].filter(end => end in change)) {
      const node = diagram.nodes.find(node => node.id === change[end]);
      ends[end] = node ? placeOf(node, diagram) : null;
    }
    const part = diagram.nodes.includes(item) ? "nodes" : "edges";
    const added = item ? (item.id.startsWith("added") ? item.id : null) : `added${++this.#added}`;
    this.#list.push({ part, added, place: item && placeOf(item, diagram), change, ends });
  }

  applyTo(recognised) {
    const diagram = structuredClone(recognised);
    const find = (part, place) => diagram[part]
      .map(item => [overlap(place, placeOf(item, diagram)), item])
      .filter(([share]) => share > 0.5)
      .sort((a, b) => b[0] - a[0])[0]?.[1];
    for (const { part, added, place, change, ends } of this.#list) {
      if (!place) diagram.edges.push({ id: added, box: [0, 0, 0, 0], points: [], text: null });
      const item = added ? diagram.edges.find(edge => edge.id === added) : find(part, place);
      if (!item) continue;
      const before = [item.target, item.source];
      Object.assign(item, change, { score: 1 });
      for (const [end, at] of Object.entries(ends)) item[end] = at && find("nodes", at)?.id;
      if (Object.keys(ends).length) reroute(item, before, diagram);
      if ("text" in change) {
        diagram.texts.filter(text => text.owner === item.id).forEach((text, i) => text.text = i ? null : change.text);
      }
    }
    diagram.nodes = diagram.nodes.filter(node => !node.removed);
    const ids = new Set(diagram.nodes.map(node => node.id));
    diagram.edges = diagram.edges.filter(e => !e.removed && ids.has(e.target) && (e.source === null || ids.has(e.source)));
    diagram.edges.forEach(edge => ids.add(edge.id));
    diagram.texts = diagram.texts.filter(text => text.owner === null || ids.has(text.owner));
    return diagram;
  }
}

function reroute(edge, [oldTarget, oldSource], diagram) {
  const [source, target] = [edge.source, edge.target].map(id => diagram.nodes.find(node => node.id === id));
  if (edge.source === oldTarget && edge.target === oldSource) edge.points.reverse();
  else edge.points = source && target && source !== target ? [centre(source), centre(target)] : [];
}
