export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f5f2; --card: #fff; --sunk: #f1f0ec; --line: #e0ded7; --edge: #8b8d92; --text: #1f2226; --soft: #5c6068;
  --accent: #225cb3; --on-accent: #fff;
  --critical: #b3261e; --warning: #8f5200; --good: #1b6e3c;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #121417; --card: #1a1d22; --sunk: #22262c; --line: #2d323a; --edge: #6f7680; --text: #dcdfe4; --soft: #9aa1ac;
    --accent: #8ab4f0; --on-accent: #10151d;
    --critical: #f2918a; --warning: #e3b064; --good: #7cc79a;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  margin: 0; background: var(--page); color: var(--text); overflow-wrap: anywhere;
  font: 1rem/1.5 system-ui, -apple-system, "Segoe UI", Roboto, sans-serif; -webkit-text-size-adjust: 100%;
}
h1, h2, h3, p, ul, ol, dl, dd, pre, figure { margin: 0; padding: 0; }
ul, ol { list-style: none; }
h1 { font-size: 1.6rem; line-height: 1.2; letter-spacing: -.01em; }
h2 { font-size: 1.05rem; }
h3, figcaption { font-size: .9rem; font-weight: 600; }
a { color: var(--accent); text-underline-offset: .15em; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
code, pre { font: .82rem/1.5 ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
pre { padding: .65rem .8rem; border-radius: .4rem; background: var(--sunk); white-space: pre-wrap; max-height: 22rem; overflow: auto; }
small, .soft { color: var(--soft); font-size: .875rem; font-weight: 400; }
time { white-space: nowrap; }
summary { cursor: pointer; }
.critical { --tone: var(--critical); }
.warning { --tone: var(--warning); }
.recovered { --tone: var(--good); }
.closed { --tone: var(--soft); }

.bar, main, footer { max-width: 66rem; margin: 0 auto; padding: 0 1rem; }
header { background: var(--card); border-bottom: 1px solid var(--line); }
.bar { display: flex; align-items: center; gap: 1rem; min-height: 3.1rem; }
.brand { display: flex; align-items: center; gap: .45rem; min-width: 0; margin-right: auto; white-space: nowrap; }
.brand svg { flex: none; width: 1.15rem; }
.brand small { overflow: hidden; text-overflow: ellipsis; }
.bar nav { display: flex; gap: 1rem; white-space: nowrap; }
.bar nav a { padding: .85rem 0 .75rem; border-bottom: 2px solid transparent; color: var(--soft); font-size: .93rem; text-decoration: none; }
.bar nav a:hover, .bar nav [aria-current] { border-color: var(--accent); color: var(--text); }
main { display: grid; gap: 1.5rem; padding-top: 1.25rem; }
main, .stack, section, .split, .card { grid-template-columns: minmax(0, 1fr); align-content: start; }
footer { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: .5rem 1rem; padding-block: 2rem; }
section, .stack { display: grid; gap: .6rem; }
.line { display: flex; flex-wrap: wrap; align-items: center; gap: .4rem .6rem; }
.apart { gap: 1.25rem; }
.tight { row-gap: 0; }
.spread { align-items: center; justify-content: space-between; }
.card { display: grid; gap: .9rem; padding: 1rem; background: var(--card); border: 1px solid var(--line); border-radius: .6rem; }
.lead { font-size: 1.1rem; }
.narrow { width: 100%; max-width: 25rem; margin: 8vh auto 0; }
.split { display: grid; gap: 1.5rem; }

.banner { display: flex; gap: .6rem; padding: .65rem .9rem; border-radius: .5rem; font-size: .93rem;
  background: color-mix(in srgb, var(--tone) 10%, var(--card)); border: 1px solid color-mix(in srgb, var(--tone) 35%, var(--card)); }
.banner > .icon { margin-top: .3rem; }
.icon { flex: none; width: .8rem; height: .8rem; color: var(--tone); }
.status { display: inline-flex; align-items: center; gap: .4rem; color: var(--tone); font-size: .875rem; font-weight: 600; }
.lead.status { font-size: 1rem; }
.tag { padding: .05rem .5rem; border: 1px solid var(--line); border-radius: .35rem; background: var(--sunk); color: var(--soft); font-size: .8rem; }
.tag b { color: var(--text); font-weight: 600; }
.facts { display: grid; grid-template-columns: fit-content(38%) minmax(0, 1fr); gap: .35rem 1rem; font-size: .93rem; }
.facts li + li { margin-top: .35rem; }
.facts dt { color: var(--soft); overflow-wrap: normal; }
.chart { display: block; font-family: inherit; }
.chart text { paint-order: stroke; stroke: var(--card); stroke-width: 3px; stroke-linejoin: round; }

.rows { gap: 0; padding: 0; }
.rows > li + li { border-top: 1px solid var(--line); }
.row { position: relative; display: grid; grid-template-columns: minmax(0, 1fr) auto; align-items: center; gap: .25rem 1rem; padding: .7rem 1rem; }
.row > .end { justify-self: end; text-align: right; }
.whole { grid-column: 1 / -1; }
.row form.search { margin-top: .4rem; }
.soft a { color: inherit; }
.name { color: inherit; font-weight: 600; text-decoration: none; }
a.name:hover { text-decoration: underline; }
a.name.cover::after { content: ""; position: absolute; inset: 0; }
summary.row { list-style: none; padding-right: 2.2rem; }
summary.row::-webkit-details-marker { display: none; }
summary.row::after { content: ""; position: absolute; right: 1rem; width: .45rem; height: .45rem; rotate: -45deg; border: solid var(--soft); border-width: 0 2px 2px 0; }
[open] > summary.row::after { rotate: 45deg; }
.opened { padding: 0 1rem 1rem; }
.strip { display: flex; align-items: flex-end; gap: 2px; height: 1.1rem; }
.strip i { width: 4px; height: 45%; border-radius: 1px; background: var(--tone); }
.strip.runs i { width: 8px; }
.strip .critical { height: 100%; }
.strip .warning { height: 100%; background: none; border: 1px solid var(--tone); }
.strip .closed { height: 2px; }

.timeline li { position: relative; display: grid; gap: .1rem; padding: 0 0 1.1rem 1.6rem; font-size: .93rem; }
.timeline li:last-child { padding-bottom: 0; }
.timeline li > .icon { position: absolute; top: .3rem; left: 0; }
.timeline li:not(:last-child)::before { content: ""; position: absolute; top: 1.45rem; bottom: 0; left: calc(.4rem - .5px); border-left: 1px solid var(--line); }
.timeline summary { color: var(--soft); font-size: .875rem; }
.timeline .facts { padding-top: .4rem; }

label { display: grid; gap: .2rem; font-size: .875rem; color: var(--soft); }
input, select, button, .button { min-height: 2.75rem; padding: .45rem .8rem; border: 1px solid var(--edge); border-radius: .45rem;
  background: var(--card); color: var(--text); font: inherit; font-size: 1rem; }
input, select { width: 100%; min-width: 0; }
::placeholder { color: var(--soft); opacity: 1; }
button, .button { display: inline-flex; align-items: center; justify-content: center; font-size: .93rem; font-weight: 600; text-decoration: none; white-space: nowrap; cursor: pointer; }
button:hover, .button:hover { background: var(--sunk); }
.primary, .primary:hover { border-color: var(--accent); background: var(--accent); color: var(--on-accent); }
.small { min-height: 2.1rem; padding: .2rem .7rem; font-size: .85rem; }
.joined { display: flex; gap: .5rem; }
.action { border-top: 1px solid var(--line); margin-bottom: -.9rem; }
.action:first-child { border-top: 0; margin-top: -.9rem; }
.action summary { padding: .7rem 0; font-size: .93rem; font-weight: 600; }
.action form { padding-bottom: .9rem; }

@media (min-width: 52rem) {
  main { padding-top: 2rem; gap: 1.75rem; }
  .split { grid-template-columns: minmax(0, 1fr) 22rem; align-items: start; }
  .split > .side { grid-area: 1 / 2; }
  .split > .side + * { grid-area: 1 / 1; }
  .pair { column-gap: 2.5rem; grid-template-columns: repeat(auto-fit, minmax(22rem, 1fr)); }
  .search { width: 22rem; }
  .row.four { grid-template-columns: minmax(0, 1fr) 8rem 12rem 9rem; }
  .row.four > .end:nth-child(2) { justify-self: start; }
  .row.four > .strip { justify-content: flex-end; }
}
@media (max-width: 51.99rem) {
  .search { width: 100%; }
  .row > span > small { display: block; }
}
@media (forced-colors: active) { .strip i { border: 1px solid; } }
`;
