// What the reader must know to trust the figures.
import {NOTABLE_OPEN_NS} from "tables.js";
import {element, fill, withFlags} from "dom.js";
import {clock, hasDetail, headers, parseTime, refusals} from "recording.js";
import {SECOND, count, counted, duration, highest, sum} from "words.js";

const REFUSALS = 10;
const LESSER_LOSSES = {
  timeline_events: "timeline events", gc_events: "GC events", evidence: "details of waits", samples: "stack samples",
  output_records: "records that the recording was too slow to take",
  history_records: "shorter records that the history had no room for, though the whole run’s totals count them",
};

export function exitTime(jvm) {
  const {summary} = jvm.runs.at(-1);
  return summary.ended_by === "jvm_exit" ? parseTime(summary.time) : null;
}

function exits({jvms}) {
  const times = jvms.map(exitTime).filter((time) => time != null).sort((a, b) => a - b);
  const who = jvms.length === 1 ? "The JVM exited" :
    `${count(times.length)} of these ${count(jvms.length)} JVMs exited, the last`;
  return times.length > 0 && `${who} at ${clock(times.at(-1))} UTC.`;
}

function lostData({runs, summaries, range}) {
  const [pauses, threads] = ["lost_pauses", "lost_threads"].map((field) => sum(summaries, (summary) => summary[field]));
  const records = runs.flatMap((run) => run.rows.filter((row) => row.type === "lost"));
  const lesser = Object.entries(LESSER_LOSSES)
    .map(([field, what]) => [sum(records, (row) => row.missing[field]), what]).filter(([number]) => number);
  return [
    pauses + threads > 0 &&
      `LOST, and missing from these figures: ${count(pauses)} pauses, ${count(threads)} thread records.`,
    lesser.length > 0 && `LOST${range ? " in the whole run" : ""}: ` +
      `${lesser.map(([number, what]) => `${count(number)} ${what}`).join(", ")}.`];
}

function shortOnes({range}) {
  const [least, history] = ["min_ns", "history_ns"].map((field) => highest(headers, (header) => header[field]));
  if (!least) return null;
  const kept = history ? `A history of ${duration(history)}: it has what took ${duration(least)} or more, and the ` +
    "longest of the rest." : `This report has only what took ${duration(least)} or more.`;
  return `${kept} ${range ? "The figures for a stretch lack the shorter ones." : "The totals count everything."}`;
}

// As in the last part of a rotated recording, and in a history.
function earlierTime({runs, range}) {
  const charted = ({bounds}) => bounds[1] - bounds[0];
  const [run] = runs.filter((one) => one.bounds && one.summary.traced_ns > charted(one) + SECOND);
  return run && `The ${range ? "whole run’s " : ""}findings and totals cover ${duration(run.summary.traced_ns)}, ` +
    `but this report has the events of only the last ${duration(charted(run))}.`;
}

function edges({range, events}) {
  const across = (time) => events.find((event) => event.type === "pause" && event.time < time && event.end > time);
  const [first, last] = range?.map(across) ?? [];
  const isNotable = (pause) => pause && pause.ns > (range[1] - range[0]) / 20;
  return [
    isNotable(first) && first.ns < NOTABLE_OPEN_NS &&
      `A pause of ${duration(first.ns)} began before this stretch. It is drawn, but too short to be counted in part.`,
    isNotable(last) && last !== first &&
      `A pause of ${duration(last.ns)} ends after this stretch. It counts whole, as it began in it.`];
}

function leftOut({events}) {
  const pauses = events.filter((event) => event.type === "pause");
  const bare = pauses.filter((pause) => !hasDetail(pause.number));
  return bare.length > 0 && `To keep this page small, ${count(bare.length)} of ${counted(pauses.length, "pause")} ` +
    `have no threads or stacks here, the longest of them ${duration(highest(bare, (pause) => pause.ns))}. ` +
    "They are drawn and counted. A report made with `--since` and `--until` has room for more.";
}

function uncounted({events}) {
  const longest = highest(events.filter((event) => event.isUncounted), (pause) => pause.ns);
  return longest > 0 && `Not counted: a last pause that had lasted ${duration(longest)} when the trace ended.`;
}

export function showNotices(scene) {
  const isRecomputed = !scene.range && scene.summaries.some((summary) => summary.recomputed);
  fill("notices", [
    scene.missing && `The address names ${scene.missing.replaceAll(",", " and ")} that this report does not have.`,
    exits(scene), lostData(scene), uncounted(scene), edges(scene),
    isRecomputed && "These figures cover only the records that were read.", earlierTime(scene),
    shortOnes(scene), leftOut(scene),
    refusals.slice(0, REFUSALS).map((jvm) => `Not traced: ${jvm.name ?? "a JVM"} (PID ${jvm.pid}): ${jvm.message}.`),
    refusals.length > REFUSALS && `${count(refusals.length - REFUSALS)} more JVMs were not traced.`,
  ].flat().filter(Boolean).map((text) => element("li", {}, withFlags(text))));
}
