// Draws the report page from the data that format_html.c put in it. Names only ever become text.
"use strict";

const ROWS_AT_A_TIME = 200;
const FLAME_ROW_PIXELS = 22;
const NARROWEST_FRAME_PERCENT = 0.2;
const NARROWEST_LABEL_PERCENT = 2;
const OCCASIONS = {
  exit: "at exit",
  request: "while running",
  check: "at a leak check",
  protect: "in protect mode",
  diff: "growth since the earlier report",
};

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("report").textContent);
const lostSites = report.sites.filter((site) => site.kind !== "live");
const isMisuse = report.reason === "protect";
const liveSites = report.sites.filter((site) => site.kind === "live");

const view = {
  live: liveSites.length > 0 && (lostSites.length === 0 || location.hash === "#live"),
  zoom: [], // function names, from the outermost
  column: "bytes",
  descending: true,
  rows: ROWS_AT_A_TIME,
  open: new Set([lostSites[0], liveSites[0]]),
};

const sortKeys = {
  bytes: (site) => site.bytes,
  blocks: (site) => site.blocks,
  kind: (site) => site.kind,
  function: (site) => report.frames[site.own]?.name ?? "",
  root: (site) => site.root ?? "",
};

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  for (const child of children) node.append(child);
  return node;
}

const number = (value) => value.toLocaleString("en-US");
const counted = (value, unit) => `${number(value)} ${unit}${value === 1 ? "" : "s"}`;
const sum = (sites, field) => sites.reduce((total, site) => total + site[field], 0);
const amount = (sites) =>
  `${counted(sum(sites, "bytes"), "byte")} in ${counted(sum(sites, "blocks"), "block")}`;
const nameAt = (site, depth) => report.frames[site.stack[site.stack.length - 1 - depth]]?.name;

function filteredSites() {
  const sites = view.live ? liveSites : lostSites;
  const wanted = byId("filter").value.trim().toLowerCase();
  if (!wanted) return sites;
  const matches = report.frames.map((frame) =>
    `${frame.name} ${frame.place}`.toLowerCase().includes(wanted));
  return sites.filter((site) => site.stack.some((frame) => matches[frame]));
}

// The flame graph.

function frameColour(name) {
  let hash = 0;
  for (const letter of name) hash = (hash * 31 + letter.codePointAt(0)) % 997;
  return `hsl(${(view.live ? 185 : 8) + (hash % 40)} 85% ${70 + (hash % 11)}%)`;
}

function addFlameBox(tag, label, depth, left, width) {
  const box = element(tag, "", width < NARROWEST_LABEL_PERCENT ? "" : label);
  box.title = label;
  box.style.cssText = `left:${left}%;width:${width}%;top:${depth * FLAME_ROW_PIXELS}px`;
  return byId("flame").appendChild(box);
}

function addFlameFrame(path, sites, left, width) {
  const name = path.at(-1) ?? `all: ${amount(sites)}`;
  const frame = addFlameBox("button", name, path.length, left, width);
  if (path.length) frame.title += `\n${amount(sites)}`;
  frame.classList.toggle("caller", path.length < view.zoom.length);
  frame.style.background = frameColour(name);
  frame.onclick = () => update({ zoom: path });
}

function groupByCallee(sites, depth) {
  const groups = new Map();
  for (const site of sites) {
    const name = nameAt(site, depth);
    if (name === undefined) continue;
    if (!groups.has(name)) groups.set(name, { name, sites: [], bytes: 0 });
    groups.get(name).sites.push(site);
    groups.get(name).bytes += site.bytes;
  }
  return [...groups.values()].sort((one, other) => other.bytes - one.bytes);
}

// Only frames wide enough to see are made, so a huge report stays quick. Returns the depth reached.
function addFlameTree(path, sites, left, percentPerByte) {
  let deepest = path.length;
  const callees = groupByCallee(sites, path.length);
  const isNarrow = (callee) => callee.bytes * percentPerByte < NARROWEST_FRAME_PERCENT;
  for (const callee of callees.filter((callee) => !isNarrow(callee))) {
    const width = callee.bytes * percentPerByte;
    const calleePath = [...path, callee.name];
    addFlameFrame(calleePath, callee.sites, left, width);
    deepest = Math.max(deepest, addFlameTree(calleePath, callee.sites, left, percentPerByte));
    left += width;
  }
  const rest = callees.filter(isNarrow);
  const restWidth = sum(rest, "bytes") * percentPerByte;
  if (restWidth < NARROWEST_FRAME_PERCENT) return deepest;
  addFlameBox("span", counted(rest.length, "smaller callee"), path.length + 1, left, restWidth);
  return Math.max(deepest, path.length + 1);
}

// Returns the sites under the zoomed frame.
function drawFlame(sites) {
  byId("flame").replaceChildren();
  addFlameFrame([], sites, 0, 100);
  view.zoom.forEach((name, depth) => {
    sites = sites.filter((site) => nameAt(site, depth) === name);
    addFlameFrame(view.zoom.slice(0, depth + 1), sites, 0, 100);
  });
  const deepest = addFlameTree(view.zoom, sites, 0, 100 / (sum(sites, "bytes") || 1));
  byId("flame").style.height = `${(deepest + 1) * FLAME_ROW_PIXELS}px`;
  return sites;
}

// The table.

function frameText(index, inFull) {
  const frame = report.frames[index];
  if (!frame) return [element("span", "place", "no recorded stack")];
  const place = inFull
    ? frame.place + (frame.inlined ? " (inlined)" : "")
    : frame.place.slice(frame.place.lastIndexOf("/") + 1);
  return [element("span", "name", frame.name), " ", element("span", "place", place)];
}

function stepItem(step, index, steps) {
  const blocks = step.blocks > 1 ? `a chain of ${number(step.blocks)} blocks, the last` : "a block";
  const pointer = index + 1 < steps.length ? ` (pointer at +${step.offset})` : "";
  const origin = step.own === null ? [] : [" from ", ...frameText(step.own, false)];
  return element("li", "", `${blocks} of ${counted(step.bytes, "byte")}${pointer}`, ...origin);
}

function detailsRow(site) {
  const section = (title, className, items) =>
    element("section", "", element("h3", "", title), element("ol", className, ...items));
  const stacks = site.allocated
    ? [["Freed at", site.stack], ["First freed at", site.freed], ["Allocated at", site.allocated]]
    : [["Allocated at", site.stack]];
  const frameItem = (frame) => element("li", "", ...frameText(frame, true));
  const sections = stacks
    .filter(([, stack], index) => index === 0 || stack.length > 0)
    .map(([title, stack]) => section(title, "", stack.map(frameItem)));
  if (site.root) {
    const steps = [element("li", "", site.root), ...site.steps.map(stepItem)];
    sections.push(section(site.allocated ? "What points to it" : "Why it is alive", "path", steps));
  }
  const cell = element("td", "", element("div", "", ...sections));
  cell.colSpan = view.live ? 5 : 4;
  return element("tr", "details", cell);
}

function addSiteRow(site) {
  const row = element("tr", "site",
    element("td", "number", number(site.bytes)),
    element("td", "number", number(site.blocks)),
    element("td", site.kind, site.kind),
    element("td", "", ...frameText(site.own, false)),
    element("td", "", site.root ?? ""));
  const setOpen = (open) => {
    if (row.ariaExpanded === "true") row.nextSibling.remove();
    if (open) row.after(detailsRow(site));
    row.ariaExpanded = String(open);
    view.open[open ? "add" : "delete"](site);
  };
  row.tabIndex = 0;
  row.onclick = () => setOpen(!view.open.has(site));
  row.onkeydown = (event) => { if (event.key === "Enter") row.click(); };
  byId("sites").append(row);
  setOpen(view.open.has(site));
}

function drawTable(sites) {
  const key = sortKeys[view.column];
  const direction = view.descending ? -1 : 1;
  const sorted = [...sites].sort((a, b) => direction * ((key(a) > key(b)) - (key(a) < key(b))));
  byId("sites").replaceChildren();
  sorted.slice(0, view.rows).forEach(addSiteRow);
  byId("count").textContent = `${counted(sites.length, "site")}; click one for its stack`;
  byId("more").hidden = sites.length <= view.rows;
  for (const column in sortKeys) byId(`by-${column}`).ariaSort = "none";
  byId(`by-${view.column}`).ariaSort = view.descending ? "descending" : "ascending";
}

// The page.

function update(changes) {
  Object.assign(view, { rows: ROWS_AT_A_TIME }, changes);
  const sites = filteredSites();
  const nothing = view.live ? "No live blocks." : isMisuse ? "No errors." : "No leaks.";
  byId("show-lost").ariaPressed = String(!view.live);
  byId("show-live").ariaPressed = String(view.live);
  byId("nothing").textContent = byId("filter").value ? "No stack matches the filter." : nothing;
  byId("nothing").hidden = sites.length > 0;
  byId("results").hidden = sites.length === 0;
  byId("results").className = view.live ? "" : "lost-view";
  drawTable(drawFlame(sites));
}

function start() {
  const suppressed = report.suppressed ? `; ${counted(report.suppressed, "byte")} suppressed` : "";
  const sign = report.reason === "diff" ? "+" : "";
  document.title = `${report.program}: cgc report`;
  byId("program").textContent = report.program;
  byId("occasion").textContent = `pid ${report.pid}, ${OCCASIONS[report.reason]}${suppressed}`;
  byId("show-lost").textContent = `${isMisuse ? "Misused" : "Lost"}: ${sign}${amount(lostSites)}`;
  byId("show-live").hidden = isMisuse;
  if (isMisuse) byId("by-function").firstChild.textContent = "Freed in";
  byId("show-live").textContent = `Live: ${sign}${amount(liveSites)}`;
  byId("show-lost").onclick = () => update({ live: false, zoom: [] });
  byId("show-live").onclick = () => update({ live: true, zoom: [] });
  byId("filter").oninput = () => update({ zoom: [] });
  byId("more").onclick = () => update({ rows: view.rows + ROWS_AT_A_TIME });
  for (const column in sortKeys) {
    const isNumeric = column === "bytes" || column === "blocks";
    byId(`by-${column}`).onclick = () =>
      update({ column, descending: column === view.column ? !view.descending : isNumeric });
  }
  update({});
}

start();
