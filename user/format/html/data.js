// The recording, and words for its numbers. Text from it enters the page only as text nodes.

// html.c puts CAUSES before this: each name's label, colour, shape, and whether it is healthy.
const causeOf = (name) => (Object.hasOwn(CAUSES, name) ? CAUSES[name] : CAUSES.unknown);
const isHealthy = (cause) => causeOf(cause)[3];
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
    if (!recording.jvms.has(id)) recording.jvms.set(id, {pid, about: {}, summaries: [], lost: [], losses: []});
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
      else if (item.type === "loss") jvmOf(item.jvm_id).losses.push(item);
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

// {a: {b: 1}} gives [["a.b", 1]].
const leavesOf = (object, prefix = "") => Object.entries(object).flatMap(([key, value]) =>
  (value instanceof Object ? leavesOf(value, `${prefix}${key}.`) : [[prefix + key, value]]));

// Adds up one table of the summaries, which count every pause, recorded or not.
function totals(summaries, key) {
  const rows = new Map();
  for (const [name, row] of summaries.flatMap((summary) => Object.entries(summary[key] ?? {}))) {
    const total = rows.get(name) ?? {name};
    for (const [field, value] of leavesOf(row)) {
      if (value != null) total[field] = field === "max_ns" ? Math.max(total[field] ?? 0, value) : (total[field] ?? 0) + value;
    }
    rows.set(name, total);
  }
  return [...rows.values()].sort((a, b) => (b.total_ns ?? b.sum_of_pauses_ns ?? b.duration_ns) - (a.total_ns ?? a.sum_of_pauses_ns ?? a.duration_ns));
}

const timeLost = (summaries) => sum(summaries, (summary) => summary.time_lost_ns ?? summary.total_ns);

function placeOf(about) {
  const container = about.container_name ?? about.container_id?.replace(/^([0-9a-f]{12})[0-9a-f]{52}$/, "$1");
  const places = [about.k8s_pod && `pod ${about.k8s_namespace}/${about.k8s_pod}`, container && `container ${container}`];
  return places.filter(Boolean).join(", ") || about.unit;
}

function jvmName(jvm) {
  const about = jvm.about.type ? jvm.about : jvm.summaries[0]?.jvm ?? {};
  const process = `PID ${jvm.pid}${about.host ? ` on ${about.host}` : ""}`;
  return `${about.name ?? "JVM"} (${[placeOf(about), process].filter(Boolean).join(", ")})`;
}
