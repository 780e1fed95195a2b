-- The script of every report: filter, sorting and tooltips. Without it the page can still be read.
return [[
"use strict";
const TABLE_ROWS = 500;
const matches = (text, words) => words.every(word => text.includes(word));
const textOf = (element, selector) =>
  Array.from(element.querySelectorAll(selector), part => part.textContent).join(" ").toLowerCase();

// Rows or panels, of which only the first that match are in the document, since a browser takes
// seconds to lay out thousands.
function startList(box, noun, pageSize) {
  const parent = box.querySelector(".items"), caption = textOf(box, "figcaption:not(.label)");
  const items = Array.from(parent.children, element => ({ element }));
  const tools = Object.assign(document.createElement("p"), { className: "tools" });
  const [output, button] = ["output", "button"].map(tag => tools.appendChild(document.createElement(tag)));
  const count = array => array.length.toLocaleString("en");
  let words = [];
  function show(limit = pageSize) {
    const found = words.length === 0 ? items : items.filter(item =>
      matches(item.text ??= `${caption} ${textOf(item.element, "td, .label, b")}`, words));
    const shown = found.slice(0, limit);
    parent.replaceChildren(...shown.map(item => item.element));
    output.textContent = shown.length < found.length
      ? `The first ${count(shown)} of ${count(found)} ${found === items ? "" : "matching "}${noun}`
      : `${count(found)} of ${count(items)} ${noun}`;
    button.hidden = shown.length === found.length;
    tools.hidden = shown.length === items.length;
    box.querySelector(".scroll")?.scrollTo({ top: 0 });
  }
  button.textContent = "Show all";
  button.addEventListener("click", () => show(Infinity));
  box.append(tools);
  startSorting(box, items, show);
  show();
  box.classList.add("live");
  return { size: items.length, filter(wanted) { words = wanted; show(); } };
}

// Cells without a number come last in either direction.
function startSorting(box, items, show) {
  const collator = new Intl.Collator(undefined, { numeric: true }), headers = box.querySelectorAll("th");
  headers.forEach((header, column) => header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach(other => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
    for (const item of items) {
      const cell = item.element.children[column], key = cell.getAttribute("data-key");
      item.number = Number(key ?? NaN);
      item.name = key ?? cell.textContent;
    }
    items.sort((a, b) => isNaN(a.number) && isNaN(b.number) ? sign * collator.compare(a.name, b.name)
      : isNaN(a.number) - isNaN(b.number) || sign * ((a.number > b.number) - (a.number < b.number)));
    show();
  }));
}

// A mark goes by its tooltip and the chart's title. A chart with no match is hidden.
function startChart(box) {
  const caption = textOf(box, "figcaption"), titles = box.querySelectorAll(":not(text) > title");
  function filter(words) {
    let found = matches(caption, words);
    for (const title of titles) {
      const isMatch = matches(`${caption} ${title.textContent.toLowerCase()}`, words);
      title.parentNode.classList.toggle("dimmed", !isMatch);
      found ||= isMatch;
    }
    box.hidden = !found;
  }
  return { size: 1, filter };
}

function startFilter(field) {
  const MIN_SIZE = 8, start = (kind, begin) => Array.from(document.querySelectorAll(`.filtered.${kind}`), begin);
  const parts = [
    ...start("table", box => startList(box, "rows", TABLE_ROWS)),
    ...start("forest", box => startList(box, "rows", 40)),
    ...start("samples", box => startList(box, "series", 24)),
    ...start("chart", startChart),
  ];
  let applied = "";
  function apply() {
    if (field.value === applied) return;
    applied = field.value;
    parts.forEach(part => part.filter(applied.toLowerCase().match(/\S+/g) ?? []));
    const hidden = document.querySelectorAll(".chart[hidden]").length;
    field.nextElementSibling.textContent = hidden ? `${hidden} ${hidden === 1 ? "chart" : "charts"} hidden` : "";
  }
  field.parentNode.hidden = parts.reduce((sum, part) => sum + part.size, 0) < MIN_SIZE;
  field.addEventListener("input", apply);
  onRestore(apply);
}

// A browser puts back what was typed, on Back or on a reload, and sends no event for it.
function onRestore(apply) {
  window.addEventListener("pageshow", () => setTimeout(apply));
}

// A finger does not hover and is not exact, so a tap shows the tooltip of the nearest small mark,
// or else of what it hit.
function showTooltip({ target, clientX, clientY, pageX, pageY }) {
  const REACH = 24, tooltip = document.getElementById("tooltip");
  let title = target.querySelector("svg :scope > title"), nearest = REACH;
  for (const other of target.closest("svg")?.querySelectorAll(":not(text, .dimmed) > title") ?? []) {
    const { x, y, width, height } = other.parentNode.getBoundingClientRect();
    const distance = Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
    if (distance < nearest && width + height < REACH) [title, nearest] = [other, distance];
  }
  tooltip.hidden = !title;
  if (!title) return;
  tooltip.textContent = title.textContent;
  const room = document.documentElement.clientWidth - tooltip.offsetWidth;
  tooltip.style.left = `${Math.max(Math.min(pageX - tooltip.offsetWidth / 2, room - 4), 4)}px`;
  tooltip.style.top = `${pageY - tooltip.offsetHeight - REACH}px`;
}

document.querySelectorAll("#filter input").forEach(startFilter);
document.querySelectorAll(".appendix").forEach(box => startList(box, "rows", TABLE_ROWS));
document.addEventListener("pointerup", showTooltip);
]]
