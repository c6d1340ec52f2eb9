// The chart: its time axis, and what the pointer, the buttons and the keys do with it.
import {byId, causeLabel, element, put, shape} from "dom.js";
import {isPause, lineOf} from "events.js";
import {lanesOf} from "lanes.js";
import {headlineOf} from "losses.js";
import {clock, day, parseTime} from "recording.js";
import {chosenEvent, currentScene, go, rangeAround} from "view.js";
import {SECOND, greatest, joined, jvmName} from "words.js";

const [LEFT, RIGHT, TITLE, GAP, AXIS] = [62, 10, 19, 3, 24];
const REACH = 12; // of the pointer, in pixels
const DAY = 86400 * SECOND;
const STEPS = [...[1e3, 1e4, 1e5, 1e6, 1e7, 1e8].flatMap((ns) => [ns, 2 * ns, 5 * ns]),
               ...[1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 43200].map((one) => one * SECOND)];
const HEAP_KEYS = {fall: "Freed by a GC", left: "In use after it", committed: "Committed", maximum: "Maximum heap"};
const [chart, svg, band, tip] = ["chart", "lanes", "band", "tip"].map(byId);

let drawn = {};

// Ticks fall on round times of day.
function axis([from, until], x, right, bottom) {
  const least = (until - from) / Math.max((right - LEFT) / 110, 3.3);
  const apart = STEPS.find((ns) => ns >= least) ?? Math.ceil(least / DAY) * DAY;
  const digits = [0, 3].find((some) => apart >= SECOND / 10 ** some) ?? 6;
  const label = (time) =>
    (until - from < DAY ? clock(time, digits) : `${day(time).slice(5)} ${clock(time).slice(0, 5)}`);
  const midnight = parseTime(`${day(from)}T00:00:00Z`);
  const first = midnight + Math.ceil((from - midnight) / apart) * apart;
  const times = Array.from({length: Math.floor((until - first) / apart) + 1}, (_, at) => first + at * apart);
  return times.map((time) => [
    shape("line", {class: "grid", x1: x(time), x2: x(time), y1: TITLE, y2: bottom + 4}),
    x(time) + label(time).length * 3.5 < right + RIGHT &&
      shape("text", {class: "time", x: x(time), y: bottom + 17}, label(time))]);
}

function showLegend(scene) {
  const causes = new Set(scene.events.filter(isPause).map((pause) => pause.cause));
  const ofHeap = Object.entries(HEAP_KEYS).filter(([className]) => svg.querySelector(`.${className}`))
    .map(([className, text]) => [element("i", {className: `swatch ${className}`}), text]);
  put(byId("legend"), [...[...causes].map((cause) => causeLabel(cause)), ...ofHeap]
    .map((item) => element("span", {className: "key"}, item)));
  byId("in-view").textContent = scene.range ? headlineOf(scene) : "";
}

function draw(scene, heapJvm, width) {
  const [from, until] = scene.shown;
  const right = width - RIGHT;
  const x = (time) => LEFT + (time - from) / (until - from) * (right - LEFT);
  const time = (at) => from + (at - LEFT) / (right - LEFT) * (until - from);
  const marks = [];
  let top = 0;
  const sheets = lanesOf(scene, heapJvm).map((lane) => {
    const group = shape("g", {id: lane.id ?? ""}, shape("text", {class: "title", y: top + 13}, lane.title));
    const sheet = {x, left: LEFT, right, top: top + TITLE, group, add: (...shapes) => group.append(...shapes),
                   mark: (event, x0, x1, y0, y1, floor = y1) => marks.push({event, x0, x1, y0, y1, floor})};
    lane.draw(sheet);
    top += TITLE + lane.height + GAP;
    return sheet;
  });
  const ring = shape("rect", {id: "ring"});
  svg.setAttribute("viewBox", `0 0 ${width} ${top + AXIS}`);
  put(svg, axis(scene.shown, x, right, top), sheets.map((sheet) => sheet.group), ring);
  showLegend(scene);
  drawn = {scene, heapJvm, width, marks, sheets, ring, time};
}

function showRing(event) {
  const mark = drawn.marks.find((one) => one.event === event && one.y1 > one.y0);
  const place = mark ? [mark.x0, mark.x1, mark.y0, mark.y1] :
    event && drawn.sheets.map((sheet) => sheet.place?.(event)).find(Boolean);
  const margin = event && isPause(event) ? 9 : 2;
  const [x0, x1, y0, y1] = place || [0, 0, 0, 0];
  const frame = {x: x0 - margin, y: y0 - margin, width: x1 - x0 + 2 * margin, height: y1 - y0 + 2 * margin,
                 rx: margin, visibility: place ? "visible" : "hidden"};
  for (const [attribute, value] of Object.entries(frame)) drawn.ring.setAttribute(attribute, value);
}

// Among events of the chosen one's kind.
function neighbour(direction) {
  const chosen = chosenEvent();
  const isAlike = (event) => (isPause(chosen) ? isPause(event) : event.type === chosen.type);
  const alike = currentScene().events.filter(isAlike);
  return alike[alike.indexOf(chosen) + direction];
}

export function showTimeline(scene, event, paperWidth) {
  byId("timeline").hidden = !scene.allEvents.length;
  if (!scene.allEvents.length) return;
  const heapJvm = scene.jvms.length === 1 ? scene.jvms[0] : event?.run.jvm;
  const width = paperWidth ?? chart.clientWidth;
  if (!width) return;
  if (drawn.scene !== scene || drawn.heapJvm !== heapJvm || drawn.width !== width) draw(scene, heapJvm, width);
  showRing(event);
  byId("chosen").textContent = event ? `${clock(event.time, 3)} ${lineOf(event)}` : "";
  byId("previous").disabled = !neighbour(-1);
  byId("next").disabled = !neighbour(1);
  byId("zoom-out").disabled = !scene.range;
}

function step(direction, how) {
  const event = neighbour(direction);
  if (event) go({event}, how);
}

// Zooming in closes in on the chosen event.
function zoom(factor, how) {
  const [from, until] = currentScene().shown;
  const {time, end} = (factor < 1 && chosenEvent()) || {time: from, end: until};
  const centre = (Math.max(time, from) + Math.min(end, until)) / 2;
  go({range: rangeAround(centre - (until - from) * factor / 2, centre + (until - from) * factor / 2)}, how);
}

// A mark near the pointer wins over the column under a long pause.
function markNear({x, y}) {
  const distance = ({x0, x1, y0, y1, floor}) => {
    const away = Math.hypot(Math.max(x0 - x, x - x1, 0), Math.max(y0 - y, y - y1, 0));
    return x >= x0 && x <= x1 && y >= y0 && y <= floor ? Math.min(away, REACH - 1) : away;
  };
  const nearest = greatest(drawn.marks, (mark) => -distance(mark) - (mark.x1 - mark.x0) / 1e6);
  return nearest && distance(nearest) < REACH ? nearest : null;
}

function showTip(point, mark) {
  tip.hidden = !mark;
  if (!mark) return;
  tip.textContent = joined(" · ", lineOf(mark.event), drawn.scene.jvms.length > 1 && jvmName(mark.event.run.jvm));
  tip.style.left = "0";
  tip.style.left = `${Math.max(Math.min(point.x + 12, chart.clientWidth - tip.offsetWidth), 0)}px`;
  tip.style.top = `${point.y < 60 ? point.y + 18 : point.y - 12 - tip.offsetHeight}px`;
}

function followPointer() {
  let pressed = null;
  const pointOf = ({clientX, clientY}) => {
    const {left, top} = svg.getBoundingClientRect();
    return {x: clientX - left, y: clientY - top};
  };
  const isDrag = (point) => pressed != null && Math.abs(point.x - pressed) > 5;
  chart.onpointerdown = (pointer) => {
    if (pointer.button) return;
    pressed = pointOf(pointer).x;
    chart.setPointerCapture(pointer.pointerId);
  };
  chart.onpointermove = (pointer) => {
    const point = pointOf(pointer);
    band.hidden = !isDrag(point);
    band.style = `left:${Math.min(pressed, point.x)}px;width:${Math.abs(point.x - pressed)}px`;
    showTip(point, !isDrag(point) && markNear(point));
  };
  chart.onpointerleave = chart.onpointercancel = () => {
    pressed = null;
    tip.hidden = band.hidden = true;
  };
  chart.onpointerup = (pointer) => {
    const point = pointOf(pointer);
    const within = (at) => drawn.time(Math.min(Math.max(at, LEFT), drawn.width - RIGHT));
    if (isDrag(point)) go({range: rangeAround(...[pressed, point.x].map(within).sort((a, b) => a - b))});
    else if (pressed != null && markNear(point)) go({event: markNear(point).event});
    chart.onpointercancel();
  };
}

const KEYS = new Map([
  ["ArrowLeft", (how) => step(-1, how)], ["ArrowRight", (how) => step(1, how)], ["Escape", () => go({range: null})],
  ["+", (how) => zoom(0.5, how)], ["=", (how) => zoom(0.5, how)], ["-", (how) => zoom(2, how)],
]);

addEventListener("keydown", (key) => {
  const isTyping = key.target === byId("jvm") && key.key.length === 1;
  if (!KEYS.has(key.key) || key.altKey || key.ctrlKey || key.metaKey || isTyping || byId("timeline").hidden) return;
  key.preventDefault();
  KEYS.get(key.key)({replaces: key.repeat});
});
addEventListener("resize", () => showTimeline(currentScene(), chosenEvent()));
followPointer();
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
