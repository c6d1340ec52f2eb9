// The chart's lanes. Each has a `title` and a `height`, and `draw` puts what is in view on a sheet:
//   sheet.x(time), left, right and top place it; sheet.add takes shapes, and sheet.mark what can be clicked.
import {shape} from "dom.js";
import {isPause, spanOf, titleOf} from "events.js";
import {capital, causeOf, duration, greatest, groups, highest, joined, jvmName, percent, size,
        stallLabel} from "words.js";

const CELL = 5; // pixels: of the marks of one cause in such a square, only the longest is drawn
const ROW = 15;
const MAX_ROWS = 3;
const MAX_LANES = 12;
const PHASES = "Phases: marking blue, updating green";
const LETTER_PX = 6.5; // the width of a letter, roughly

const box = (x, y, width, height, attributes) => shape("rect", {x, y, width, height, ...attributes});
const ink = (colour) => ({fill: `var(--${colour})`});

function rule(sheet, y, label, className = "rule") {
  sheet.add(shape("line", {class: className, x1: sheet.left, x2: sheet.right, y1: y, y2: y}),
            shape("text", {class: "tick", x: sheet.left - 6, y: y + 4}, label));
}

function across(sheet, event, least) {
  const left = Math.min(Math.max(sheet.x(event.time), sheet.left), sheet.right - least);
  return [left, Math.max(Math.min(sheet.x(event.end), sheet.right), left + least)];
}

function longestPerCell(events, cellOf) {
  const cells = new Map();
  for (const event of events) {
    const cell = cellOf(event);
    if (!(cells.get(cell)?.ns >= event.ns)) cells.set(cell, event);
  }
  return [...cells.values()];
}

function drawPause(sheet, pause, y, bottom) {
  const {colour, shape: d} = causeOf(pause.cause);
  const [left, right] = across(sheet, pause, 0);
  const isOpen = pause.type === "open_pause";
  if (right - left >= 2) {
    sheet.add(box(left, y, right - left, bottom - y, {class: "column", ...ink(colour)}));
    sheet.add(shape("line", {class: isOpen ? "length open" : "length", x1: left, x2: right, y1: y, y2: y,
                             stroke: `var(--${colour})`}));
  }
  const label = `${titleOf(pause)}, ${duration(pause.ns)}`;
  if (right - left > label.length * LETTER_PX + 20) sheet.add(shape("text", {x: left + 10, y: y + 23}, label));
  sheet.add(shape("path", {class: `mark ${pause.type} ${pause.cause}`, d, transform: `translate(${left} ${y})`,
                           ...ink(colour)}));
  sheet.mark(pause, left, right, y, y, right - left > 2 * CELL ? bottom : y);
}

// On a scale of powers of ten.
function drawPauses(sheet, pauses, height) {
  const decade = (pause) => Math.log10(Math.max(pause.ns ?? 0, 1e3));
  const bottom = sheet.top + height;
  if (!pauses.length) {
    sheet.add(shape("text", {class: "none", x: sheet.left, y: sheet.top + 20}, "No pauses in this stretch"));
    return;
  }
  const low = Math.floor(pauses.reduce((least, pause) => Math.min(least, decade(pause)), 30) - 0.05);
  const high = Math.max(Math.ceil(highest(pauses, decade) + 0.05), low + 1);
  const y = (power) => bottom - (power - low) / (high - low) * (height - 6);
  for (let power = low; power <= high; power += high - low > 8 ? 2 : 1) rule(sheet, y(power), duration(10 ** power));
  const cellOf = (pause) => Math.round(sheet.x(pause.time) / CELL) * 1000 + Math.round(y(decade(pause)) / CELL);
  const causes = [...groups(pauses, (pause) => pause.cause).values()].sort((a, b) => b.length - a.length);
  for (const pause of causes.flatMap((own) => longestPerCell(own, cellOf))) {
    drawPause(sheet, pause, y(decade(pause)), bottom);
  }
  sheet.place = (pause) => isPause(pause) && [...across(sheet, pause, 0), y(decade(pause)), y(decade(pause))];
}

// As high as the share of it that was lost: second by second, where there is room for that.
function fillSpan(sheet, event, bottom, colour) {
  const hasRoom = event.pieces && sheet.x(event.end) - sheet.x(event.time) > CELL * event.pieces.length;
  for (const piece of hasRoom ? event.pieces : [event]) {
    const [left, right] = across(sheet, piece, 2);
    const height = Math.max((ROW - 2) * (spanOf(piece) ? (piece.ns ?? 0) / spanOf(piece) : 1), 2);
    if (sheet.x(piece.end) >= sheet.left && sheet.x(piece.time) <= sheet.right) {
      const edge = !event.pieces && right - left > CELL ? {class: "edged"} : {};
      sheet.add(box(left, bottom - height, right - left, height, {...edge, ...ink(colour)}));
    }
  }
}

// Those that overlap go in rows below each other.
function drawSpans(sheet, events, rows, colourOf) {
  const ends = Array(rows).fill(-Infinity);
  const cellOf = (event) => {
    const [left, right] = across(sheet, event, 2);
    return right - left > CELL && events.length < 2000 ? event : Math.round(left / 3) + (event.outcome ? 0.5 : 0);
  };
  for (const event of longestPerCell(events, cellOf).sort((a, b) => a.time - b.time)) {
    const [left, right] = across(sheet, event, 2);
    const free = ends.findIndex((end) => end <= event.time);
    const row = free < 0 ? ends.indexOf(Math.min(...ends)) : free;
    const [top, colour] = [sheet.top + row * ROW, colourOf(event)];
    const label = event.type === "stall" ? event.thread ?? "" : titleOf(event);
    ends[row] = Math.max(ends[row], event.end);
    sheet.add(box(left, top, right - left, ROW - 2, {class: `mark span ${event.type}`, ...ink(colour)}));
    fillSpan(sheet, event, top + ROW - 2, colour);
    if (event.type !== "holdup" && !event.span_ns && right - left > label.length * LETTER_PX + 8) {
      sheet.add(shape("text", {class: "inside", x: left + 4, y: top + ROW - 5}, label));
    }
    sheet.mark(event, left, right, top, top + ROW - 2);
  }
  sheet.place = (event) =>
    events.includes(event) && [...across(sheet, event, 2), sheet.top, sheet.top + rows * ROW - 2];
}

const isEvacuation = (event) => event.type === "phase" && /evacuation/i.test(event.name);

function phaseColour(phase) {
  if (/update/i.test(phase.name)) return "green";
  return /marking/i.test(phase.name) ? "blue" : "grey";
}

// [rank, title, colour]: events with one title share a lane.
function laneOf(event) {
  if (event.type === "holdup") return [0, titleOf(event), causeOf(event.cause).colour];
  if (event.type === "stall") return [1, `${capital(stallLabel(event.kind))} stalls`, "pink"];
  if (event.type === "collection") return [2, `${event.name ?? "GC"} cycles`, event.outcome ? "red" : "blue"];
  if (isEvacuation(event)) return [3, "Concurrent evacuation", "orange"];
  return event.type === "phase" ? [4, PHASES, phaseColour(event)] : [5, "Handshakes", "brown"];
}

function rowsNeeded(events) {
  const ends = [];
  for (const event of events) {
    const free = ends.findIndex((end) => end <= event.time);
    ends[free < 0 ? ends.length : free] = event.end;
    if (ends.length === MAX_ROWS) break;
  }
  return ends.length;
}

// The whole run decides which there are, so that zooming moves none.
function spanLanes(scene) {
  const byTitle = (events) => groups(events.filter((event) => !isPause(event)), (event) => laneOf(event)[1]);
  const inView = byTitle(scene.events);
  const all = [...byTitle(scene.allEvents)].sort(([, [a]], [, [b]]) => laneOf(a)[0] - laneOf(b)[0]);
  return all.slice(0, MAX_LANES).map(([title, events]) => {
    const rows = rowsNeeded(events);
    return {title: events.some((event) => event.outcome) ? `${title}, red if given up` : title, height: rows * ROW,
            draw: (sheet) => drawSpans(sheet, inView.get(title) ?? [], rows, (event) => laneOf(event)[2])};
  });
}

// Each stroke falls from before a collection to after it.
function drawHeap(sheet, collections, maxBytes, height) {
  const peak = (own) => highest(own, (one) => Math.max(one.before_kb, one.after_kb));
  const top = maxBytes ?? 1024 * Math.max(peak(collections), 1024);
  const y = (kb) => sheet.top + height - Math.min(kb * 1024 / top, 1) * (height - 6);
  const x = (event) => Math.round(Math.min(Math.max(sheet.x(event.end), sheet.left), sheet.right));
  rule(sheet, y(0), "0");
  rule(sheet, y(top / 2048), size(top / 2));
  rule(sheet, y(top / 1024), size(top), maxBytes ? "rule maximum" : "rule");
  const columns = [...groups(collections, x)].sort(([a], [b]) => a - b);
  const committed = columns.map(([at, own]) => [at, own.at(-1).committed_kb]).filter(([, kb]) => kb != null);
  const d = committed.map(([at, kb], step) => `${step ? `H${at}V` : `M${at} `}${y(kb)}`).join("");
  if (d) sheet.add(shape("path", {class: "committed", d}));
  for (const [at, own] of columns) {
    const lowest = greatest(own, (one) => -one.after_kb);
    const [high, low] = [y(peak(own)), y(lowest.after_kb)];
    const fullest = y(highest(own, (one) => one.after_kb));
    sheet.add(box(at - 0.5, high, 1, low - high, {class: "fall"}),
              box(at - 2, fullest - 2, 4, low - fullest + 4, {class: "left"}));
    sheet.mark(lowest, at, at, low, low);
  }
}

const hasHeap = (event) => event.before_kb != null && event.after_kb != null;

// A cycle's own pauses free nothing, and G1's and CMS's cycles end with the young generation in any state.
const makesRoom = (event) =>
  (event.type === "pause" ? event.gc_kind !== "other" : !["G1", "CMS"].includes(event.run.about.collector));

function heapLane(scene, jvm) {
  const ownOf = (events) => events.filter((event) => event.run.jvm === jvm && hasHeap(event));
  const all = ownOf(scene.allEvents);
  if (!all.length) return [];
  const collections = ownOf(scene.events).filter(all.some(makesRoom) ? makesRoom : hasHeap);
  const [last, maxBytes] = [greatest(collections, (event) => event.end), jvm.about.heap_max_bytes || null];
  const level = last && (maxBytes ? percent(last.after_kb * 1024, maxBytes) : size(last.after_kb * 1024));
  const title = joined(": ", maxBytes ? "Heap" : "Heap, maximum unknown", last && `${level} in use after the last GC`);
  return [{title: joined(" · ", title, scene.jvms.length > 1 && jvmName(jvm)), height: 100, id: "heap",
           draw: (sheet) => drawHeap(sheet, collections, maxBytes, 100)}];
}

// The heap is that of one JVM.
export function lanesOf(scene, jvm) {
  const pauses = {title: "Pauses, by length", height: 178,
                  draw: (sheet) => drawPauses(sheet, scene.events.filter(isPause), 170)};
  return [...(scene.allEvents.some(isPause) ? [pauses] : []), ...spanLanes(scene), ...heapLane(scene, jvm)];
}
