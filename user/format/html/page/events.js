// What lies on the time axis: each event begins at `time` and ends at `end`.
import {parseTime, runs} from "recording.js";
import {SECOND, capital, causeOf, duration, greatest, groups, joined, openLabel, stallLabel, sum} from "words.js";

export const spanOf = (row) => Math.max(row.span_ns ?? 0, row.ns ?? 0);
export const overlaps = (event, [from, until]) => event.time <= until && event.end >= from;
export const isPause = (event) => event.type === "pause" || event.type === "open_pause";

const isLook = (row) => row.type === "open_pause" || row.type === "open_stall";

// A look, a snapshot of an open pause, is dated by its end. All looks at one pause become one event,
// unless the pause finished.
function openPauses({summary}, rows) {
  const found = [];
  for (const look of rows.filter((row) => row.type === "open_pause")) {
    const traced = look.time - (look.ns ?? 0);
    const event = {...look, traced, time: Math.min(look.time - (look.age_ns ?? 0), traced), end: look.time};
    const last = found.at(-1);
    if (!last || event.time >= last.end) {
      found.push(event);
    } else if (event.end >= last.end) {
      // The summary's own look has no threads.
      const number = look.ended_by == null && look.time === parseTime(summary.time) ? last.number : look.number;
      Object.assign(last, event, {number, time: last.time, traced: Math.min(last.traced, traced)});
    }
  }
  // One without an `ended_by` has finished, unless the summary says otherwise: --min may hide its record.
  const goesOn = summary.open_pauses.some((open) => open.ended_by == null) && found.at(-1);
  const isCovered = (open) =>
    rows.some((row) => row.type === "pause" && overlaps(row, [(open.traced + open.end) / 2, open.end]));
  return found.filter((open) => (open.ended_by || open === goesOn) && !isCovered(open))
    .map((open) => Object.assign(open, {ns: open.end - open.time}));
}

// A stall always follows, unless the recording stops short.
function lastOpenStall(rows) {
  const look = rows.findLast((row) => row.type === "open_stall");
  const ends = (row) => row.type === "stall" && row.kind === look.kind && row.end >= look.time;
  if (!look || rows.some(ends)) return [];
  return [{...look, type: "stall", ended_by: "trace_end", time: look.time - spanOf(look), end: look.time}];
}

// The first release recorded only the age of a pause that did not end.
function lastPause(run) {
  const {time_lost_ns: lost, unfinished_pause_ns: ns, time} = run.summary;
  const end = parseTime(time);
  if (lost != null || ns < SECOND || end == null) return [];
  return [{type: "open_pause", run, cause: "unknown", finding: "frozen", isUncounted: true, ns, time: end - ns, end}];
}

// A holdup is recorded a second at a time. Its pieces are what counts for a stretch.
function wholeHoldups(rows) {
  const chains = [];
  for (const pieces of groups(rows.filter((row) => row.type === "holdup"), (row) => row.cause).values()) {
    pieces.forEach((piece, at) => {
      if (at && piece.continues && piece.time - pieces[at - 1].end < SECOND) chains.at(-1).push(piece);
      else chains.push([piece]);
    });
  }
  return chains.map((pieces) => {
    const [{time}, {end, ended_by}] = [pieces[0], pieces.at(-1)];
    return {...greatest(pieces, (piece) => piece.ns), pieces, time, end, ended_by, span_ns: end - time,
            ns: sum(pieces, (piece) => piece.ns), periods: sum(pieces, (piece) => piece.periods)};
  });
}

const phasesOf = (cycle) => (cycle.phases ?? []).filter((phase) => phase.offset != null).map((phase) => {
  const time = cycle.time + phase.offset;
  return Object.assign(phase, {type: "phase", run: cycle.run, cycle, time, end: time + (phase.ns ?? 0)});
});

// The time that its records cover, as replay/filter.c has it. A summary of its own may cover more.
function boundsOf({summary, since}, rows) {
  const end = parseTime(summary.time);
  if (end == null || summary.traced_ns == null) return null;
  if (summary.recomputed || since == null) return [end - summary.traced_ns, end];
  const ends = rows.filter((row) => row.type !== "lost").map((row) => (isLook(row) ? row.time : row.end));
  return [since, ends.reduce((a, b) => Math.max(a, b), Math.max(since, end))];
}

// Leaves in `run.rows` what counts for the totals, in the order in which it was recorded.
function eventsOf(run) {
  const rows = run.rows.filter((row) => row.time != null);
  for (const row of rows) row.end = row.time + spanOf(row);
  run.bounds = boundsOf(run, rows);
  run.rows = [...rows.filter((row) => !isLook(row)), ...openPauses(run, rows), ...lastOpenStall(rows)];
  const drawn = run.rows.filter((row) =>
    row.type !== "lost" && row.type !== "holdup" && (row.type !== "collection" || row.ns != null));
  return [...drawn, ...wholeHoldups(rows), ...drawn.filter((row) => row.phases).flatMap(phasesOf), ...lastPause(run)];
}

export const events = runs.flatMap(eventsOf).sort((a, b) => a.time - b.time);

// From the first moment that was traced to the last, or null. What only reaches into that does not widen it.
export function extentOf(someRuns, theirEvents) {
  const strays = theirEvents.filter((event) => !event.run.bounds || !overlaps(event, event.run.bounds));
  const spans = [...someRuns.map((run) => run.bounds).filter(Boolean), ...strays.map(({time, end}) => [time, end])];
  if (!spans.length) return null;
  const [from, until] = spans.reduce((a, b) => [Math.min(a[0], b[0]), Math.max(a[1], b[1])]);
  return [from, Math.max(until, from + 1000)];
}

const TITLES = {
  pause: (event) => event.operation ?? "A pause",
  open_pause: (event) => capital(joined(", ", event.operation, openLabel(event.ended_by))),
  collection: (event) => joined(" ", event.name ?? "A", "cycle", event.id != null && `#${event.id}`,
                                event.outcome && `(${event.outcome})`),
  phase: (event) => event.name ?? "A phase",
  stall: (event) => `${capital(stallLabel(event.kind))} stall`,
  holdup: (event) => `${capital(causeOf(event.cause).label)}, outside pauses`,
  handshake: (event) => `Handshake ${event.name ?? "?"}`,
};

export const titleOf = (event) => TITLES[event.type](event);
export const lineOf = (event) =>
  joined(", ", titleOf(event), duration(event.ns), isPause(event) && causeOf(event.cause).label, event.thread);
