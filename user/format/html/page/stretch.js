// One run's summary for a stretch of time, with the fields and figures that `report --since --until` gives.
import {NOTABLE_OPEN_NS} from "tables.js";
import {spanOf} from "events.js";
import {scaled, stalledTime} from "overlap.js";
import {groups, highest, length, sum} from "words.js";

const knownSum = (items, value) => (items.some((item) => value(item) != null) ? sum(items, value) : null);
const tableOf = (items, keyOf, rowOf) =>
  Object.fromEntries([...groups(items, (item) => keyOf(item) || "unknown")].map(([key, own]) => [key, rowOf(own)]));
const totalsOf = (items, keyOf, noun = "pauses") => tableOf(items, keyOf, (own) =>
  ({[noun]: own.length, total_ns: sum(own, length), max_ns: highest(own, length)}));

export const workOf = (pauses) =>
  pauses.flatMap((pause) => Object.entries(pause.work ?? {}).map(([activity, ns]) => ({activity, ns})));

export function percentiles(pauses) {
  const lengths = Float64Array.from(pauses, length).sort();
  const at = (percent) => lengths[Math.ceil(lengths.length * percent / 100) - 1] ?? null;
  return {p50_ns: at(50), p99_ns: at(99), max_ns: at(100)};
}

// How much of an event counts for the stretch, or null. A pause that begins in it counts whole.
export function partOf(row, [from, until]) {
  const time = row.traced ?? row.time;
  const [begin, end] = [Math.max(time, from), Math.min(row.end, until)];
  const isInside = time >= from && time <= until;
  if (row.type === "pause" && isInside) return {row, start: row.start, span: row.ns, ns: row.ns};
  if (row.type === "pause" || row.type === "open_pause") {
    if (end <= begin || (row.type === "pause" && row.ns < NOTABLE_OPEN_NS)) return null;
    const endedBy = row.type === "pause" ? "release" : row.ended_by;
    return {row, isOpen: true, endedBy: row.end > until ? null : endedBy, ns: end - begin};
  }
  if ((row.type !== "stall" && row.type !== "holdup") || (!isInside && end <= begin)) return null;
  const start = row.start == null ? null : row.start + begin - time;
  return {row, isStall: row.type === "stall", start, span: end - begin, ns: scaled(row.ns, end - begin, spanOf(row))};
}

function ofPauses(pauses, buckets) {
  const histogram = buckets.map(({le_ns}) => ({le_ns, count: 0}));
  for (const pause of pauses) {
    const bucket = histogram.find(({le_ns}) => le_ns == null || pause.ns <= le_ns);
    if (bucket) bucket.count++;
  }
  return {
    pauses: pauses.length, total_ns: sum(pauses, length), ...percentiles(pauses), histogram,
    work_ns: sum(pauses, (pause) => pause.work_ns), samples: knownSum(pauses, (pause) => pause.samples),
    by_cause: totalsOf(pauses, (pause) => pause.cause),
    by_operation: totalsOf(pauses, (pause) => pause.operation),
    by_gc_cause: totalsOf(pauses.filter((pause) => pause.gc_cause), (pause) => pause.gc_cause),
    by_requester: totalsOf(pauses.filter((pause) => pause.requester), (pause) => pause.requester),
    by_work: totalsOf(workOf(pauses), (piece) => piece.activity),
  };
}

function ofCollections(collections) {
  const field = (rows, name) => knownSum(rows, (row) => row[name]);
  const moved = (own, who) =>
    ({evacuated_bytes: field(own, `${who}_evacuated`), abandoned_bytes: field(own, `${who}_abandoned`)});
  const ended = (own, how) => own.filter((row) => row.outcome === how).length;
  return {
    by_collection: tableOf(collections, (row) => row.name, (own) => ({
      collections: own.length, sum_of_pauses_ns: sum(own, (row) => row.paused_ns),
      concurrent_cpu_ns: field(own, "concurrent_cpu_ns"), degenerated: ended(own, "degenerated"),
      full: ended(own, "full"), collection_set_bytes: field(own, "collection_set_bytes"),
      evacuation: {workers: moved(own, "workers"), mutators: moved(own, "mutators")}})),
    by_phase: tableOf(collections.flatMap((row) => row.phases ?? []), (phase) => phase.name, (own) => ({
      count: own.length, duration_ns: sum(own, length),
      worker_cpu_ns: field(own, "worker_cpu_ns"), mutator_cpu_ns: field(own, "mutator_cpu_ns")})),
  };
}

// An open pause that is known to end holds the whole process for all of its age.
function asHeld(part) {
  const {start, ns} = part.row;
  return part.isOpen ? {start: part.endedBy ? start : null, span: ns, ns} : part;
}

function ofTheRest(parts, pausedNs, tracedNs) {
  const open = parts.filter((part) => part.isOpen);
  const holdups = parts.filter(({row}) => row.type === "holdup" && row.cause);
  const stalls = parts.filter(({isStall, row}) => isStall && (row.ns !== 0 || row.tid != null));
  const heldNs = pausedNs + sum(open, length) + sum(holdups, length);
  const stalledNs = stalls.length && stalledTime(parts.map(asHeld));
  const stalled_ns = Math.min(stalledNs, Math.max((tracedNs ?? Infinity) - heldNs, 0));
  return {
    time_lost_ns: heldNs + stalled_ns, stalled_ns,
    open_pauses: open.map(({row, ns, endedBy}) =>
      ({traced_ns: ns, ended_by: endedBy, operation: row.operation, verdict: {cause: row.cause}})),
    by_holdup: totalsOf(holdups, ({row}) => row.cause, "holdups"),
    by_stall: totalsOf(stalls, ({row}) => row.kind ?? "other", "stalls"),
  };
}

const partsOf = (rows, range) => rows.map((row) => partOf(row, range)).filter(Boolean);

// Its own summary also counts what is too short to have been recorded. The first release's has only pauses.
function ofWholeRun({summary, rows}) {
  if (summary.time_lost_ns != null) return summary;
  return {...summary, ...ofTheRest(partsOf(rows, [-Infinity, Infinity]), summary.total_ns, summary.traced_ns)};
}

export function summarise(run, range) {
  const {bounds, summary} = run;
  const isCovered = range && bounds && range[1] >= bounds[1] &&
    range[0] <= Math.min(bounds[0], bounds[1] - summary.traced_ns);
  if (!range || isCovered) return ofWholeRun(run);
  const shared = bounds && [Math.max(range[0], bounds[0]), Math.min(range[1], bounds[1])];
  const traced_ns = bounds ? Math.max(shared[1] - shared[0], 0) : null;
  const [from, until] = shared && summary.recomputed ? shared : range;
  const near = run.rows.filter((row) => row.time <= until && row.end >= from);
  const inside = (type) => near.filter((row) => row.type === type && row.time >= from);
  const paused = ofPauses(inside("pause"), summary.histogram);
  return {
    traced_ns, ...paused, ...ofCollections(inside("collection")),
    ...ofTheRest(partsOf(near, [from, until]), paused.total_ns, traced_ns),
    by_handshake: totalsOf(inside("handshake"), (row) => row.name, "handshakes"),
    lost_pauses: sum(inside("lost"), (row) => row.missing.pauses),
    lost_threads: sum(inside("lost"), (row) => row.missing.threads),
  };
}

// {a: {b: 1}} gives [["a.b", 1]].
const leavesOf = (object, prefix = "") => Object.entries(object).flatMap(([key, value]) =>
  (value instanceof Object ? leavesOf(value, `${prefix}${key}.`) : [[prefix + key, value]]));

// One table of several summaries as a list of rows, the largest first.
export function totals(summaries, key) {
  const rows = groups(summaries.flatMap((summary) => Object.entries(summary[key] ?? {})), ([name]) => name);
  const weight = (row) => row.total_ns ?? row.sum_of_pauses_ns ?? row.duration_ns;
  return [...rows].map(([name, own]) => {
    const total = {name};
    for (const [field, value] of own.flatMap(([, row]) => leavesOf(row))) {
      const before = total[field] ?? 0;
      if (typeof value === "number") total[field] = field === "max_ns" ? Math.max(before, value) : before + value;
    }
    return total;
  }).sort((a, b) => weight(b) - weight(a));
}

export const timeLost = (summaries) => sum(summaries, (summary) => summary.time_lost_ns);
export const timeTraced = (summaries) =>
  (summaries.every((summary) => summary.traced_ns != null) ? sum(summaries, (summary) => summary.traced_ns) : null);
