"use strict";
// Labels are only ever given to textContent and fillText, so none is read as markup.
const { views, labels, degrees, domains, neighbours, distances } = JSON.parse(byId("entities").textContent);
const canvas = byId("plane");
const pen = canvas.getContext("2d");
const LISTED = 12;
const RINGED = 300;
const MARK = "#d81b60", INK = "#1c2430";
// Labels past these are those of neighbours that are not drawn.
const drawn = degrees.length;

const legend = domains
  ? [["domain 1", "#0072b2"], ["domain 2", "#e69f00"], ["both domains", "#009e73"]]
  : [["fewer than 4 facts", "#a9c7e0"], ["4 to 15", "#5b9bcc"], ["16 to 99", "#1d5a96"], ["100 or more", "#e07b00"]];
const kindOf = (i) => (domains ? domains[i] - 1 : [4, 16, 100].filter((least) => degrees[i] >= least).length);
const kinds = degrees.map((_, i) => kindOf(i));
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const folded = labels.slice(0, drawn).map(fold);

let x, y, isDisk, view, matches = [], chosen = -1, isQueued = false;
// The fingers or the mouse button that are down, and how far they have moved.
const pointers = new Map();
let travel = 0;

function byId(id) {
  return document.getElementById(id);
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function describe(i) {
  return `${labels[i]} (${degrees[i].toLocaleString("en")} ${degrees[i] === 1 ? "fact" : "facts"})`;
}

const pixelsPerUnit = () => 0.47 * canvas.clientWidth * view.zoom;

function projector() {
  const middle = canvas.clientWidth / 2, unit = pixelsPerUnit();
  return (px, py) => [middle + (px - view.x) * unit, middle - (py - view.y) * unit];
}

function circle([left, top], radius) {
  pen.beginPath();
  pen.arc(left, top, radius, 0, 2 * Math.PI);
}

function draw() {
  isQueued = false;
  const size = canvas.clientWidth, place = projector();
  canvas.width = canvas.height = size * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  if (isDisk) {
    circle(place(0, 0), pixelsPerUnit());
    pen.fillStyle = "#f7f9fb";
    pen.strokeStyle = "#8793a1";
    pen.fill();
    pen.stroke();
  }
  const side = Math.min(6, Math.max(1.6, (200 * Math.sqrt(view.zoom)) / Math.sqrt(drawn)));
  // Backwards, so that the entities with the most facts lie on top.
  for (let i = drawn - 1; i >= 0; i--) {
    const [left, top] = place(x[i], y[i]);
    pen.fillStyle = legend[kinds[i]][1];
    pen.fillRect(left - side / 2, top - side / 2, side, side);
  }
  // Rings leave every entity in the colour that the legend explains.
  const near = (neighbours[chosen] ?? []).filter((i) => i < drawn);
  pen.lineWidth = 2;
  for (const [colour, ringed] of [[MARK, matches.slice(0, RINGED)], [INK, near]]) {
    pen.strokeStyle = colour;
    for (const i of ringed) {
      circle(place(x[i], y[i]), 6);
      pen.stroke();
    }
  }
  name(new Set([...matches.slice(0, 1), ...near, ...matches.slice(0, LISTED)]), place, size);
}

function name(entities, place, size) {
  Object.assign(pen, { font: "13px system-ui, sans-serif", fillStyle: INK, strokeStyle: "#fff", lineWidth: 3 });
  const taken = [];
  for (const i of entities) {
    const [dot, top] = place(x[i], y[i]);
    const text = labels[i].length > 40 ? `…${labels[i].slice(-39)}` : labels[i];
    const width = pen.measureText(text).width;
    const left = dot + 10 + width > size && dot > size / 2 ? dot - 10 - width : dot + 10;
    if (taken.some((box) => Math.abs(box.top - top) < 14 && left < box.right && left + width > box.left)) continue;
    taken.push({ top, left, right: left + width });
    pen.strokeText(text, left, top + 4);
    pen.fillText(text, left, top + 4);
  }
}

function show(changes) {
  view = { ...view, ...changes };
  if (!isQueued) requestAnimationFrame(draw);
  isQueued = true;
}

function chooseView(kind) {
  [x, y] = views[kind];
  isDisk = kind === "disk";
  show({ x: 0, y: 0, zoom: 1 });
}

function zoom(factor, { offsetX = canvas.clientWidth / 2, offsetY = canvas.clientWidth / 2 } = {}) {
  const closer = Math.min(1000, Math.max(1, view.zoom * factor));
  const shift = (1 - view.zoom / closer) / pixelsPerUnit(), middle = canvas.clientWidth / 2;
  show({ zoom: closer, x: view.x + (offsetX - middle) * shift, y: view.y - (offsetY - middle) * shift });
}

function entityButton(i, text) {
  const button = element("button", text);
  button.onclick = () => {
    const wasNeighbour = byId("neighbours").contains(button);
    matches = [i];
    choose(i);
    show({ x: x[i], y: y[i], zoom: Math.max(view.zoom, 4) });
    // The list has been replaced, and the keyboard would lose its place.
    if (wasNeighbour) byId("neighbours").querySelector("button")?.focus({ preventScroll: true });
  };
  return button;
}

function choose(i) {
  chosen = i;
  const section = byId("chosen");
  section.hidden = i < 0;
  byId("marks").hidden = i < 0;
  section.querySelector("h3").textContent = i < 0 ? "" : `Nearest to ${labels[i]}, with distances`;
  section.querySelector(".note").hidden = i < neighbours.length;
  byId("neighbours").replaceChildren(
    ...(neighbours[i] ?? []).map((other, nth) =>
      element("li", other < drawn ? entityButton(other, labels[other]) : labels[other], " ", element("small", distances[i][nth].toFixed(3))),
    ),
  );
  show({});
}

function search() {
  const wanted = fold(byId("search").value.trim());
  matches = wanted ? [...folded.keys()].filter((i) => folded[i].includes(wanted)) : [];
  matches.sort((a, b) => (folded[b] === wanted) - (folded[a] === wanted));
  const ringed = matches.length > RINGED ? `; the ${RINGED} with the most facts are marked` : "";
  byId("found").textContent = wanted && `${matches.length.toLocaleString("en")} found${ringed}`;
  byId("matches").replaceChildren(...matches.slice(0, LISTED).map((i) => element("li", entityButton(i, describe(i)))));
  choose(matches[0] ?? -1);
}

function entityAt({ offsetX, offsetY, pointerType }) {
  const place = projector();
  let nearest = -1, gap = pointerType === "touch" ? 20 : 8;
  for (let i = 0; i < drawn; i++) {
    const [left, top] = place(x[i], y[i]);
    const distance = Math.hypot(left - offsetX, top - offsetY);
    if (distance < gap) [nearest, gap] = [i, distance];
  }
  return nearest;
}

// The middle of the pointers that are down, and how far apart they are.
function grip() {
  const [first, second = first] = pointers.values();
  return {
    offsetX: (first.offsetX + second.offsetX) / 2,
    offsetY: (first.offsetY + second.offsetY) / 2,
    span: Math.hypot(first.offsetX - second.offsetX, first.offsetY - second.offsetY),
  };
}

function hold({ pointerId, offsetX, offsetY }) {
  pointers.set(pointerId, { offsetX, offsetY });
}

function drag(event) {
  const before = grip();
  hold(event);
  const after = grip(), right = after.offsetX - before.offsetX, down = after.offsetY - before.offsetY;
  travel += Math.hypot(right, down);
  show({ x: view.x - right / pixelsPerUnit(), y: view.y + down / pixelsPerUnit() });
  if (before.span && after.span) zoom(after.span / before.span, after);
}

function point(event) {
  const tip = byId("tip"), nearest = entityAt(event);
  tip.hidden = nearest < 0;
  if (tip.hidden) return;
  const isRight = event.offsetX > canvas.clientWidth / 2;
  tip.textContent = describe(nearest);
  tip.style.top = `${event.offsetY + 12}px`;
  tip.style.left = isRight ? "" : `${event.offsetX + 12}px`;
  tip.style.right = isRight ? `${canvas.clientWidth - event.offsetX + 12}px` : "";
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0], isText = header.classList.contains("text");
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  const key = (row) => row.cells[header.cellIndex].textContent;
  const number = (row) => Number(key(row).replaceAll(",", ""));
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((a, b) => sign * (isText ? key(a).localeCompare(key(b), "en", { numeric: true }) : number(a) - number(b))));
}

for (const [kind, [text, colour]] of legend.entries()) {
  const dot = element("span");
  dot.style.background = colour;
  if (kinds.includes(kind)) byId("legend").append(element("li", dot, text));
}
for (const header of document.querySelectorAll(".sortable th")) header.onclick = () => sortBy(header);
byId("search").oninput = search;
byId("closer").onclick = () => zoom(2);
byId("farther").onclick = () => zoom(1 / 2);
byId("whole").onclick = () => show({ x: 0, y: 0, zoom: 1 });
canvas.ondblclick = (event) => zoom(2, event);
canvas.onwheel = (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoom(event.deltaY < 0 ? 1.25 : 0.8, event);
};
canvas.onpointerdown = (event) => {
  if (event.button) return;
  travel = pointers.size ? Infinity : 0;
  canvas.setPointerCapture(event.pointerId);
  hold(event);
  byId("tip").hidden = true;
};
canvas.onpointermove = (event) => (pointers.has(event.pointerId) ? drag(event) : point(event));
canvas.onpointerup = (event) => {
  const tapped = pointers.delete(event.pointerId) && travel < 8 ? entityAt(event) : -1;
  if (tapped < 0) return;
  matches = [tapped];
  choose(tapped);
};
canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
canvas.onpointerleave = () => (byId("tip").hidden = true);
window.onresize = () => show({});
for (const radio of document.getElementsByName("view")) radio.onchange = () => chooseView(radio.value);
chooseView(views.disk ? "disk" : "plane");
