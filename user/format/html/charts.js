// The two charts over time. They are canvases, since a recording may have a million pauses.

const MARGIN = {left: 62, right: 14, top: 10, bottom: 22};
const TIME_STEPS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5,
                       18e5, 36e5, 108e5, 216e5, 432e5, 864e5];
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Clears the canvas and draws the axes. `ticks` are [share of the height, label].
function startChart(canvas, [from, until], ticks) {
  const {clientWidth: width, clientHeight: height} = canvas;
  Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
  const pen = canvas.getContext("2d");
  const across = width - MARGIN.left - MARGIN.right;
  const x = (us) => MARGIN.left + (us - from) / (until - from) * across;
  const y = (share) => height - MARGIN.bottom - share * (height - MARGIN.top - MARGIN.bottom);
  const label = (text, align, ...at) => Object.assign(pen, {fillStyle: colour("quiet"), textAlign: align}).fillText(text, ...at);
  const rule = (...box) => Object.assign(pen, {fillStyle: colour("line")}).fillRect(...box);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  for (const [share, text] of ticks) {
    rule(MARGIN.left, Math.round(y(share)), across, 1);
    label(text, "right", MARGIN.left - 6, y(share) + 4);
  }
  const least = (until - from) / 1000 / Math.max(across / 110, 1);
  const step = 1000 * (TIME_STEPS_MS.find((ms) => ms >= least) ?? Math.ceil(least / 864e5) * 864e5);
  const [first, last] = step < 1e6 ? [11, 23] : until - from < 864e8 ? [11, 19] : [5, 16];
  for (let us = Math.ceil(from / step) * step; us <= until; us += step) {
    rule(Math.round(x(us)), y(0), 1, 5);
    if (x(us) < width - 36) label(stamp(us).slice(first, last), "center", x(us), height - 4);
  }
  return {pen, x, y, time: (at) => from + (at - MARGIN.left) / across * (until - from)};
}

// Returns the marks that were drawn, for finding the one under the pointer.
function drawPauses(pauses, range, chosen) {
  const decade = (pause) => Math.log10(Math.max(pause.ns, 1e3));
  const low = Math.floor(pauses.reduce((least, pause) => Math.min(least, decade(pause)), 6));
  const high = Math.max(Math.ceil(highest(pauses, decade) + 0.05), low + 1);
  const ticks = Array.from({length: high - low + 1}, (_, step) => [step / (high - low), duration(10 ** (low + step))]);
  const {pen, x, y, time} = startChart(byId("pauses"), range, ticks);
  const place = (pause) => ({pause, x: x(pause.us), y: y((decade(pause) - low) / (high - low))});
  // Of the marks of one cause that would cover each other, only the longest is drawn.
  const cells = new Map(Object.keys(CAUSES).map((cause) => [cause, new Map()]));
  for (const mark of pauses.map(place)) {
    const taken = cells.get(mark.pause.cause);
    const cell = Math.round(mark.x / 3) * 1000 + Math.round(mark.y / 3);
    if (!(taken.get(cell)?.pause.ns > mark.pause.ns)) taken.set(cell, mark);
  }
  for (const [cause, taken] of cells) {
    const shape = new Path2D(CAUSES[cause][2]);
    pen.fillStyle = colour(CAUSES[cause][1]);
    for (const mark of taken.values()) {
      pen.translate(mark.x, mark.y);
      pen.fill(shape);
      pen.translate(-mark.x, -mark.y);
    }
  }
  if (pauses.includes(chosen)) {
    Object.assign(pen, {strokeStyle: colour("ink"), lineWidth: 2}).beginPath();
    pen.arc(place(chosen).x, place(chosen).y, 10, 0, 2 * Math.PI);
    pen.stroke();
  }
  return {marks: [...cells.values()].flatMap((taken) => [...taken.values()]), time};
}

function drawHeap(collections, range) {
  const most = Math.max(highest(collections, (pause) => Math.max(pause.before, pause.after)), 2 ** 21);
  const top = 2 ** Math.ceil(Math.log2(most));
  const {pen, x, y} = startChart(byId("heap"), range, [0, 0.5, 1].map((share) => [share, megabytes(share * top)]));
  // One stroke per column of pixels, from the highest before to the lowest after.
  const columns = new Map();
  for (const {us, before, after} of collections) {
    const [high, low] = columns.get(Math.round(x(us))) ?? [before, after];
    columns.set(Math.round(x(us)), [Math.max(high, before), Math.min(low, after)]);
  }
  pen.fillStyle = colour("grey");
  for (const [at, [high, low]] of columns) pen.fillRect(at - 0.5, y(high / top), 1, y(low / top) - y(high / top));
  pen.fillStyle = colour("blue");
  for (const [at, [, low]] of columns) pen.fillRect(at - 2, y(low / top) - 2, 4, 4);
}
