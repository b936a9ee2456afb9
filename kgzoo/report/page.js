"use strict";
// Labels are only ever given to textContent and fillText, so none is read as markup.
const { views, labels, degrees, domains } = JSON.parse(byId("entities").textContent);
const canvas = byId("plane");
const pen = canvas.getContext("2d");
const LISTED = 12;
const MARK = "#d81b60";

const legend = domains
  ? [["domain 1", "#0072b2"], ["domain 2", "#e69f00"], ["both domains", "#009e73"]]
  : [["fewer than 4 facts", "#a9c7e0"], ["4 to 15", "#5b9bcc"], ["16 to 99", "#1d5a96"], ["100 or more", "#e07b00"]];
const kindOf = (i) => (domains ? domains[i] - 1 : [4, 16, 100].filter((least) => degrees[i] >= least).length);
const kinds = labels.map((_, i) => kindOf(i));
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const folded = labels.map(fold);

let x, y, isDisk, view, matches = [], isQueued = false;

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
  const side = Math.min(6, Math.max(1.6, (200 * Math.sqrt(view.zoom)) / Math.sqrt(labels.length)));
  pen.globalAlpha = matches.length ? 0.3 : 0.8;
  // Backwards, so that the entities with the most facts lie on top.
  for (let i = labels.length - 1; i >= 0; i--) {
    const [left, top] = place(x[i], y[i]);
    pen.fillStyle = legend[kinds[i]][1];
    pen.fillRect(left - side / 2, top - side / 2, side, side);
  }
  pen.globalAlpha = 1;
  pen.fillStyle = MARK;
  for (const i of matches) {
    circle(place(x[i], y[i]), matches.length > 500 ? 1.5 : 4);
    pen.fill();
  }
  nameMatches(place, size);
}

function nameMatches(place, size) {
  Object.assign(pen, { font: "13px system-ui, sans-serif", fillStyle: "#1c2430", strokeStyle: "#fff", lineWidth: 3 });
  const taken = [];
  for (const i of matches.slice(0, LISTED)) {
    const [dot, top] = place(x[i], y[i]);
    const text = labels[i].length > 40 ? `…${labels[i].slice(-39)}` : labels[i];
    const width = pen.measureText(text).width;
    const left = dot + 8 + width > size ? dot - 8 - width : dot + 8;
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

function choose(name) {
  [x, y] = views[name];
  isDisk = name === "disk";
  show({ x: 0, y: 0, zoom: 1 });
}

function zoom(factor, { offsetX = canvas.clientWidth / 2, offsetY = canvas.clientWidth / 2 } = {}) {
  const closer = Math.min(1000, Math.max(1, view.zoom * factor));
  const shift = (1 - view.zoom / closer) / pixelsPerUnit(), middle = canvas.clientWidth / 2;
  show({ zoom: closer, x: view.x + (offsetX - middle) * shift, y: view.y - (offsetY - middle) * shift });
}

function search() {
  const wanted = fold(byId("search").value.trim());
  matches = wanted ? [...folded.keys()].filter((i) => folded[i].includes(wanted)) : [];
  matches.sort((a, b) => (folded[b] === wanted) - (folded[a] === wanted));
  byId("found").textContent = wanted && `${matches.length.toLocaleString("en")} found`;
  byId("matches").replaceChildren(
    ...matches.slice(0, LISTED).map((i) => {
      const button = element("button", describe(i));
      button.onclick = () => {
        matches = [i];
        show({ x: x[i], y: y[i], zoom: Math.max(view.zoom, 4) });
      };
      return element("li", button);
    }),
  );
  show({});
}

function point(event) {
  const tip = byId("tip"), place = projector();
  let nearest = -1, gap = 8;
  for (let i = 0; i < labels.length; i++) {
    const [left, top] = place(x[i], y[i]);
    const distance = Math.hypot(left - event.offsetX, top - event.offsetY);
    if (distance < gap) [nearest, gap] = [i, distance];
  }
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
  body.append(...[...body.rows].sort((a, b) => sign * (isText ? key(a).localeCompare(key(b)) : number(a) - number(b))));
}

for (const [kind, [name, colour]] of legend.entries()) {
  const dot = element("span");
  dot.style.background = colour;
  if (kinds.includes(kind)) byId("legend").append(element("li", dot, name));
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
canvas.onpointermove = (event) => {
  if (!event.buttons) return point(event);
  show({ x: view.x - event.movementX / pixelsPerUnit(), y: view.y + event.movementY / pixelsPerUnit() });
};
canvas.onpointerleave = () => (byId("tip").hidden = true);
window.onresize = () => show({});
for (const radio of document.getElementsByName("view")) radio.onchange = () => choose(radio.value);
choose(views.disk ? "disk" : "plane");
