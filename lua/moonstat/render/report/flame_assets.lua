-- The style and the script of a page that holds a flame graph.
local assets = {}

assets.style = [[
.flame p { max-width: none; }
.flame .tools { flex-wrap: wrap; row-gap: 0; }
.flame .tools button:disabled { opacity: .5; }
.flame .legend { display: flex; flex-wrap: wrap; gap: 0 1rem; font-size: 13px; }
.flame .legend i { display: inline-block; width: 1.1em; height: .8em; margin-right: .35em; }
.flame .controls { position: sticky; top: 0; z-index: 2; padding-top: .3rem; background: var(--paper); }
.flame .detail { display: flex; margin: 0; height: 1.7em; font-size: 13px; white-space: pre; }
.flame .detail :first-child { overflow: hidden; text-overflow: ellipsis; }
.flame .detail :last-child { flex: none; }
.flame .boxes { position: relative; print-color-adjust: exact; }
.flame .boxes button { all: unset; position: absolute; display: flex; height: 19px; overflow: hidden;
  font-size: 12px; line-height: 19px; white-space: pre; cursor: pointer; scroll-margin-top: 8em;
  box-shadow: inset -1px 0 var(--paper); }
.flame .boxes span { padding: 0 3px; overflow: hidden; text-overflow: ellipsis; }
.flame .boxes span + span { flex: none; padding-left: 0; }
.flame .boxes .ancestor { font-style: italic; opacity: .75; }
.flame .searching button { opacity: .35; }
.flame .searching .match { opacity: 1; font-weight: 600; box-shadow: inset 0 0 0 1.5px var(--ink); }
.flame .boxes button:focus-visible { outline: 2px solid var(--ink); z-index: 1; opacity: 1; }
]]

assets.script = [[
function readFlame({ texts, nodes }) {
  const open = [];
  return nodes.map(([level, name, detail, change, fill, textColour, merged, weight, total, base]) => {
    const node = { name: texts[name], detail: texts[detail], change: texts[change],
      fill: texts[fill], textColour: texts[textColour], merged, weight, total, base,
      parent: open[level - 1], children: [] };
    node.parent?.children.push(node);
    return open[level] = node;
  });
}

function percent(part, whole) {
  return `${whole > 0 ? Number((100 * part / whole).toPrecision(3)) : 0}%`;
}

// Marks the matches. One inside another counts once, and merged paths have no names to search.
function searchFlame(nodes, query, differential) {
  const root = nodes[0], found = { total: 0, base: 0 };
  let count = 0, unsearched = 0;
  for (const node of nodes) {
    node.match = query !== "" && node !== root && !node.merged && node.name.toLowerCase().includes(query);
    node.containsMatch = node.match;
    node.covered = node.parent?.covered || node.match;
    count += node.match;
    if (node.merged && !node.covered) unsearched += node.weight;
    if (node.match && !node.parent.covered) {
      found.total += node.total;
      found.base += node.base;
    }
  }
  for (let i = nodes.length - 1; i > 0; i--) nodes[i].parent.containsMatch ||= nodes[i].containsMatch;
  if (query === "") return "";
  const fraction = differential
    ? `${percent(found.base, root.base)} of the base and ${percent(found.total, root.total)} of the new side`
    : `${percent(found.total, root.total)} of the whole`;
  return `${count} ${count === 1 ? "path matches" : "paths match"}: ${fraction}`
    + (unsearched > 0 ? `; ${percent(unsearched, root.weight)} is in merged paths, which are not searched` : "");
}

function startFlame(figure) {
  const ROW = 20, MIN_WIDTH = 3, MIN_LABEL = 24, MIN_CHANGE = 100;
  const data = JSON.parse(figure.querySelector("script").textContent);
  const nodes = readFlame(data), root = nodes[0];
  const [area, input, reset, output, detail] = [".boxes", "input", ".tools button", "output", ".detail"]
    .map(selector => figure.querySelector(selector));
  let zoomed = root, rows = [], width = 0;

  // The children that are wide enough, and one box for the others, which a click opens.
  function shownChildren(node, minWeight) {
    const narrow = node.children.filter(child => child.weight < minWeight);
    if (narrow.length < 2) return node.children;
    const weight = narrow.reduce((sum, child) => sum + child.weight, 0);
    const count = narrow.reduce((sum, child) => sum + (child.merged || 1), 0);
    const group = { name: `(${count.toLocaleString("en")} narrow paths)`, change: "",
      detail: `${percent(weight, root.weight)} of the full width`, fill: data.grey, textColour: "#000",
      weight, parent: node.isGroup ? node.parent : node, children: narrow, isGroup: true,
      match: narrow.some(child => child.containsMatch) };
    return [...node.children.filter(child => child.weight >= minWeight), group];
  }

  function addBox(node, level, left, fraction) {
    const box = document.createElement("button"), pixels = fraction * width;
    Object.assign(box, { type: "button", tabIndex: -1, title: `${node.name}: ${node.detail}` });
    box.position = { node, level, left, right: left + fraction };
    Object.assign(box.style, { left: `${100 * left}%`, width: `${100 * fraction}%`,
      top: `${level * ROW}px`, background: node.fill, color: node.textColour });
    box.classList.toggle("match", Boolean(node.match));
    for (const words of [pixels >= MIN_LABEL && node.name, pixels >= MIN_CHANGE && node.change]) {
      if (words) box.appendChild(document.createElement("span")).textContent = words;
    }
    (rows[level] ??= []).push(box);
    return box;
  }

  function addTree(node, level, left) {
    const minWeight = zoomed.weight * MIN_WIDTH / width;
    const box = addBox(node, level, left, node.weight / zoomed.weight);
    if (node.isGroup && node !== zoomed) return;
    if (node.weight < minWeight) return box.classList.toggle("match", Boolean(node.containsMatch));
    for (const child of shownChildren(node, minWeight)) {
      if (child.weight >= minWeight / MIN_WIDTH) addTree(child, level + 1, left);
      left += child.weight / zoomed.weight;
    }
  }

  function draw() {
    const hadFocus = area.contains(document.activeElement), ancestors = [];
    width = area.clientWidth || 720;
    rows = [];
    for (let node = zoomed.parent; node; node = node.parent) ancestors.unshift(node);
    ancestors.forEach((node, level) => addBox(node, level, 0, 1).classList.add("ancestor"));
    addTree(zoomed, ancestors.length, 0);
    area.replaceChildren();
    for (const box of rows.flat()) area.append(box);
    area.style.height = `${rows.length * ROW}px`;
    reset.disabled = zoomed === root;
    rows[ancestors.length][0].tabIndex = 0;
    if (hadFocus) rows[ancestors.length][0].focus();
  }

  function zoom(node) {
    zoomed = node;
    draw();
    // The graph may have become shorter, and left the window.
    area.querySelector('[tabindex="0"]').scrollIntoView({ block: "nearest" });
  }

  function neighbour(box, key) {
    const { level, left, right } = box.position, row = rows[level], middle = (left + right) / 2;
    const inside = other => (other.position.left + other.position.right) / 2;
    switch (key) {
      case "ArrowLeft": return row[row.indexOf(box) - 1];
      case "ArrowRight": return row[row.indexOf(box) + 1];
      case "ArrowUp": return rows[level - 1]?.find(other => other.position.right > middle);
      case "ArrowDown": return rows[level + 1]?.find(other => inside(other) > left && inside(other) < right);
    }
  }

  const boxOf = event => event.target.closest("button");
  function describe(event) {
    const node = boxOf(event)?.position.node;
    detail.firstChild.textContent = node?.name ?? "";
    detail.lastChild.textContent = node ? `: ${node.detail}` : "";
  }
  area.addEventListener("mouseover", describe);
  area.addEventListener("focusin", describe);
  area.addEventListener("click", event => boxOf(event) && zoom(boxOf(event).position.node));
  area.addEventListener("keydown", event => {
    const box = boxOf(event);
    if (!box || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") zoom(box.position.node);
    else if (event.key === "Escape") zoom(root);
    else if (event.key === "/") input.focus();
    else if (event.key.startsWith("Arrow")) {
      const next = neighbour(box, event.key) ?? box;
      box.tabIndex = -1;
      next.tabIndex = 0;
      next.focus();
    } else return;
    event.preventDefault();
  });
  reset.addEventListener("click", () => {
    zoom(root);
    rows[0][0].focus();
  });
  function search() {
    output.textContent = searchFlame(nodes, input.value.toLowerCase(), data.differential);
    area.classList.toggle("searching", input.value !== "");
    draw();
  }
  input.addEventListener("input", search);
  onRestore(() => input.value && search());
  window.addEventListener("resize", () => area.clientWidth !== width && draw());
  figure.querySelector(".pan").remove();
  figure.querySelector("section").hidden = false;
  draw();
}

document.querySelectorAll(".flame").forEach(startFlame);
]]

return assets
