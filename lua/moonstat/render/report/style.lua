-- The style sheet of every report.
return [[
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
h1, h2, p, li, figcaption, .label, .name { overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin: .5rem 0 1rem; }
h2 { font-size: 1.15rem; margin: 2.25rem 0 .75rem; padding-bottom: .25rem; border-bottom: 1px solid var(--line); }
p, ul { max-width: 52rem; }
.faint, output { color: var(--faint); }
.lead { font-size: 1.1rem; font-weight: 600; }
.good { color: var(--good); font-weight: 600; }
.bad { color: var(--bad); font-weight: 600; }
.notable { color: var(--notable); font-weight: 600; }
input, .tools button { font: inherit; color: inherit; background: var(--paper); border: 1px solid var(--faint);
  border-radius: 4px; padding: .2rem .5rem; }
.tools { display: flex; gap: 1rem; align-items: center; margin: .4rem 0; }
#filter { position: sticky; top: 0; z-index: 2; max-width: none; margin: 0; padding: .4rem 0; background: var(--paper); }
#filter input { flex: 0 1 24rem; min-width: 0; font-size: 16px; }
#filter output { white-space: nowrap; }
#tooltip { position: absolute; z-index: 3; max-width: min(90vw, 30rem); width: max-content; box-sizing: border-box;
  margin: 0; padding: .2rem .5rem; border-radius: 4px; background: var(--ink); color: var(--paper); pointer-events: none; }
.filtered { margin: .5rem 0 1.5rem; }
.filtered > .faint { margin: .4rem 0; }
/* Until the script has taken over, a long list would only be laid out in vain. */
@media (scripting: enabled) { .filtered:not(.live) .items > :nth-child(n + 40) { display: none; } }

.scroll { max-height: 70vh; width: fit-content; max-width: 100%; overflow: auto; box-sizing: border-box;
  border: 1px solid var(--line); border-radius: 4px;
  /* A shadow on the right while there is more: the cover moves with the content. */
  background: linear-gradient(var(--paper) 0 0) right / 14px 100% no-repeat local,
    linear-gradient(to left, #8886, #8880) right / 14px 100% no-repeat; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .7rem; text-align: left; vertical-align: top; }
td { max-width: 30rem; white-space: pre-wrap; overflow-wrap: break-word; }
tbody tr { border-top: 1px solid var(--line); }
tbody tr:hover { background: var(--shade); }
thead { position: sticky; top: 0; background: var(--shade); }
th { white-space: nowrap; }
th button { all: unset; cursor: pointer; }
th button:focus-visible { outline: 2px solid var(--ink); }
th[aria-sort=ascending] button::after { content: " ↑"; }
th[aria-sort=descending] button::after { content: " ↓"; }
.number { text-align: right; white-space: nowrap; }
td.name { min-width: 6rem; }
td.name:first-child { min-width: 14rem; }

figure { margin: 0; }
figcaption { font-weight: 600; }
.pan { overflow-x: auto; }
.image { display: block; max-width: 100%; height: auto; }
.narrow { display: none; }
.image .paper { fill: var(--paper); }
.image .ink { fill: var(--ink); }
.image .ink-line { stroke: var(--ink); }
.image .grid { stroke: var(--line); }
.image .dimmed { opacity: .15; }

.strip, .strip svg, svg.axis, .ticks { display: block; width: 100%; overflow: visible; }
.area, .strip { position: relative; }
.strip { fill: currentColor; stroke: currentColor; }
.ticks { position: absolute; height: 100%; stroke: var(--line); }
.ticks.baseline { stroke: var(--ink); stroke-dasharray: 4 3; }
svg.axis { height: 18px; font-size: 12px; fill: var(--ink); text-anchor: middle; }
p.axis { margin: 0; max-width: none; text-align: center; }
figure b { font-weight: 400; white-space: nowrap; }
.forest .plot { --names: min(40vw, 30rem); margin: .5rem 1.5rem 0 var(--names); font-size: 13px; }
.forest .items > div { display: grid; grid-template-columns: calc(var(--names) - 7rem) 7rem 1fr;
  margin-left: calc(-1 * var(--names)); align-items: center; }
.forest .items > div:nth-child(odd) { background: #8881; }
.forest b { padding-left: .5rem; }
.forest .strip { height: 20px; stroke-width: 1.5; }
.forest .open circle { fill: var(--paper); }
.forest path { fill: none; }
.samples .items { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 19rem), 1fr)); gap: .75rem; }
.samples figure { padding: .4rem 1.5rem; border: 1px solid var(--line); border-radius: 4px; font-size: 13px; }
.samples figcaption { margin: 0 -1rem; }
.samples .area p { position: relative; display: flex; justify-content: space-between; gap: .5rem; margin: 0 -1rem;
  background: var(--paper); }
.samples .strip { height: 28px; }
.samples circle { stroke: none; fill-opacity: .6; }

@media (max-width: 56rem) {
  /* A row's names are stacked, and its outcome comes right after them. */
  .changes, .changes thead, .changes tbody { display: block; width: max-content; }
  .changes tr { display: grid; grid: repeat(4, auto) 1fr / min(100vw - 13.5rem, 24rem) 4.75rem 6.75rem;
    grid-auto-flow: column; grid-auto-columns: 8rem; padding: .25rem 0; }
  .changes tr > * { grid-row: 1 / -1; order: 2; padding: 0 .3rem; white-space: pre-wrap; overflow-wrap: anywhere; }
  .changes tr > .outcome { order: 1; }
  .changes tr > .name { grid-area: auto / 1; order: 0; min-width: 0; }
  .changes td.name + .name { color: var(--faint); }
  .changes td:empty { padding: 0; }
}
@media (max-width: 40rem) {
  main { padding-inline: .75rem; }
  .wide { display: none; }
  .narrow { display: block; }
  .forest .plot { margin-inline: 1rem; }
  .forest .items > div:nth-child(n) { grid-template-columns: 1fr auto; align-items: stretch; margin: 0 -1rem; background: none; }
  .forest .items :is(.label, b) { position: relative; border-top: 1px solid var(--line); background: var(--paper); }
  .forest .strip { grid-column: 1 / -1; width: calc(100% - 2rem); margin: 0 1rem; }
}
[hidden] { display: none !important; }
@media print { .scroll { max-height: none; } #filter, .tools button { display: none; } }
]]
