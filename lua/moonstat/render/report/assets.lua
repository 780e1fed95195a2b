-- The style and the script embedded in every report. Without the script it can still be read.
local assets = {}

assets.style = [[
:root {
  --paper: #fff; --ink: #1c2024; --faint: #5c6570; --line: #dde1e6; --shade: #f4f6f8;
  --good: #00694d; --bad: #b3360a; --notable: #7a5a00;
}
@media (prefers-color-scheme: dark) {
  :root {
    --paper: #16191d; --ink: #e3e6ea; --faint: #9aa4af; --line: #343a42; --shade: #1f2429;
    --good: #4fd1a5; --bad: #ff9466; --notable: #e6c14d;
  }
}
body { margin: 0; background: var(--paper); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 72rem; margin: 0 auto; padding: 1.5rem 1.25rem 4rem; }
h1, h2, p, li { overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin: .5rem 0 1rem; }
h2 { font-size: 1.15rem; margin: 2.25rem 0 .75rem; padding-bottom: .25rem; border-bottom: 1px solid var(--line); }
p, ul { max-width: 52rem; }
.faint, output { color: var(--faint); }
.lead { font-size: 1.1rem; font-weight: 600; }
.good { color: var(--good); font-weight: 600; }
.bad { color: var(--bad); font-weight: 600; }
.notable { color: var(--notable); font-weight: 600; }
.table { margin: 1rem 0; }
.tools { display: flex; gap: 1rem; align-items: center; margin: 0 0 .5rem; }
input { font: inherit; color: inherit; background: var(--paper); border: 1px solid var(--faint); border-radius: 4px; padding: .2rem .5rem; }
.scroll { max-height: 70vh; width: fit-content; max-width: 100%; overflow: auto; border: 1px solid var(--line); border-radius: 4px; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .7rem; text-align: left; vertical-align: top; }
td { max-width: 30rem; white-space: pre-wrap; overflow-wrap: break-word; border-top: 1px solid var(--line); }
th { position: sticky; top: 0; background: var(--shade); white-space: nowrap; }
th button { all: unset; cursor: pointer; }
th button:focus-visible { outline: 2px solid var(--ink); }
th[aria-sort=ascending] button::after { content: " ↑"; }
th[aria-sort=descending] button::after { content: " ↓"; }
.number { text-align: right; white-space: nowrap; }
tbody tr:hover { background: var(--shade); }
figure { margin: 1rem 0; overflow-x: auto; }
svg { max-width: 100%; height: auto; }
svg .paper { fill: var(--paper); }
svg .ink { fill: var(--ink); }
svg .ink-line { stroke: var(--ink); }
svg .grid { stroke: var(--line); }
@media print { .scroll { max-height: none; } .tools { display: none; } }
]]

assets.script = [[
"use strict";
const collator = new Intl.Collator(undefined, { numeric: true });

// Cells without a number come last in either direction.
function sortRows(body, column, sign) {
  const items = Array.from(body.rows, row => {
    const cell = row.cells[column];
    return { row, key: Number(cell.dataset.key), text: cell.textContent };
  });
  items.sort((a, b) => isNaN(a.key) && isNaN(b.key) ? sign * collator.compare(a.text, b.text)
    : isNaN(a.key) - isNaN(b.key) || sign * ((a.key > b.key) - (a.key < b.key)));
  body.replaceChildren(...items.map(item => item.row));
}

// A row stays if it contains every word.
function filterRows(body, query) {
  const words = query.toLowerCase().split(/\s+/);
  let count = 0;
  for (const row of body.rows) {
    row.words ??= Array.from(row.cells, cell => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every(word => row.words.includes(word));
    count += !row.hidden;
  }
  return count;
}

for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody"), headers = box.querySelectorAll("th");
  headers.forEach((header, column) => header.addEventListener("click", () => {
    const descending = header.getAttribute("aria-sort") === "ascending";
    headers.forEach(other => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    sortRows(body, column, descending ? -1 : 1);
  }));
  box.querySelector("input")?.addEventListener("input", event => {
    const count = filterRows(body, event.target.value);
    box.querySelector("output").textContent = `${count} of ${body.rows.length} rows`;
  });
}
]]

return assets
