// The recording, and words for its numbers. Text from it enters the page only as text nodes.

// Label, colour, and a shape in a box from -6 to 6, so that colour is never the only sign.
const CAUSES = {
  gc_work: ["GC work", "grey", "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"],
  vm_work: ["VM work", "sky", "M-5-1.5h10v3h-10z"],
  kernel_work: ["Kernel work", "pink", "M-1.5-6h3v4.5h4.5v3h-4.5v4.5h-3v-4.5h-4.5v-3h4.5z"],
  cpu_contention: ["Waited for CPU", "orange", "M0-6l6 6l-6 6l-6-6z"],
  cpu_throttled: ["Throttled", "red", "M0-6l6 11h-12z"],
  cpu_steal: ["CPU stolen", "brown", "M-5-5h10l-10 10h10z"],
  blocked_io: ["Blocked on I/O", "purple", "M-4.5-4.5h9v9h-9z"],
  swapping: ["Swapping", "blue", "M-5-6l11 6l-11 6z"],
  stopped: ["Stopped", "brown", "M-5-5h3.5v10h-3.5zM1.5-5h3.5v10h-3.5z"],
  slow_safepoint: ["Slow safepoint", "green", "M0 6l6-11h-12z"],
  unknown: ["Unknown", "ink", "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0M-3 0a3 3 0 1 1 6 0a3 3 0 1 1-6 0"],
};
const causeOf = (name) => (Object.hasOwn(CAUSES, name) ? CAUSES[name] : CAUSES.unknown);
const isHealthy = (cause) => cause === "gc_work" || cause === "vm_work";
const byId = (id) => document.getElementById(id);
const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);
const highest = (items, value) => items.reduce((best, item) => Math.max(best, value(item) ?? 0), 0);

function duration(ns) {
  if (ns == null) return "–";
  const [size, unit] = [[36e11, "h"], [12e10, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "µs"]]
    .find(([least]) => ns >= least * 0.9995) ?? [1, "ns"];
  return ns ? `${+(ns / (unit === "min" ? 6e10 : size)).toPrecision(3)}\u00a0${unit}` : "0";
}
const count = (number) => number?.toLocaleString("en") ?? "–";
const megabytes = (bytes) => (bytes == null ? "?" : `${count(Math.floor(bytes / 2 ** 20))}\u00a0MB`);
const percent = (part, whole) => (whole ? `${+(100 * part / whole).toPrecision(part < whole / 10 ? 2 : 3)}%` : "–");
const stamp = (us) => new Date(us / 1000).toISOString().slice(0, -1).replace("T", " ");

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

function causeLabel(cause) {
  const [label, colour, shape] = causeOf(cause);
  const span = element("span", {className: "cause"});
  span.innerHTML = `<svg viewBox="-6.5 -6.5 13 13"><path d="${shape}" fill="var(--${colour})"/></svg>`;
  span.append(label);
  return span;
}

// A heading is its text, or [text, class of the column].
function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell, column) => element(
    tag, {className: Array.isArray(headings[column]) ? headings[column][1] : ""}, cell)));
  return element("table", {}, element("thead", {}, row("th", headings.map((heading) => [heading].flat()[0]))),
                 element("tbody", {}, rows.map((cells) => row("td", cells))));
}

function loadRecording() {
  const recording = {jvms: new Map(), pauses: [], headers: [], refusals: []};
  const jvmOf = (id, pid) => {
    if (!recording.jvms.has(id)) recording.jvms.set(id, {pid, about: {}, summaries: [], lost: []});
    return recording.jvms.get(id);
  };
  document.querySelectorAll("script.index").forEach((script, batch) => {
    let line = 0;
    for (const item of JSON.parse(script.textContent)) {
      if (Array.isArray(item)) {
        const [id, pid, us, ns, cause, operation, before, after] = item;
        recording.pauses.push({jvm: jvmOf(id, pid), us, ns, cause, operation, before, after, batch, line: line++});
      } else if (item.type === "header") recording.headers.push(item);
      else if (item.type === "untraceable") recording.refusals.push(item);
      else if (item.type === "jvm") jvmOf(item.jvm_id, item.pid).about = item;
      else if (item.type === "lost") jvmOf(item.jvm_id, item.pid).lost.push(item);
      else jvmOf(item.jvm_id, item.pid).summaries.push(item);
    }
  });
  recording.pauses.sort((a, b) => a.us - b.us);
  return recording;
}

// Resolves to [the whole record, a line on its culprit].
async function loadPause(pause) {
  const packed = atob(document.querySelectorAll("script.details")[pause.batch].textContent);
  const stream = new Blob([Uint8Array.from(packed, (byte) => byte.charCodeAt(0))]).stream();
  const reader = stream.pipeThrough(new DecompressionStream("deflate")).pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let piece; !(piece = await reader.read()).done;) text += piece.value;
  return JSON.parse(text.split("\n")[pause.line]);
}

// Adds up one table of the summaries, which count every pause, recorded or not.
function totals(summaries, key) {
  const rows = new Map();
  for (const [name, row] of summaries.flatMap((summary) => Object.entries(summary[key]))) {
    const total = rows.get(name) ?? {name};
    for (const [field, value] of Object.entries(row)) {
      if (value != null) total[field] = field === "max_ns" ? Math.max(total[field] ?? 0, value) : (total[field] ?? 0) + value;
    }
    rows.set(name, total);
  }
  return [...rows.values()].sort((a, b) => (b.total_ns ?? b.sum_of_pauses_ns) - (a.total_ns ?? a.sum_of_pauses_ns));
}

const jvmName = (jvm) => `${jvm.about.name ?? "JVM"} (PID ${jvm.pid}${jvm.about.host ? ` on ${jvm.about.host}` : ""})`;
