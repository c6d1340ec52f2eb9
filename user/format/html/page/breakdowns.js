// The tables under the chart, each for what is in view.
import {bar, byId, causeLabel, element, figure, fill, heading, meter, name, quiet, table} from "dom.js";
import {isPause, titleOf} from "events.js";
import {clock} from "recording.js";
import {percentiles, totals} from "stretch.js";
import {eventLink} from "view.js";
import {activityLabel, capital, count, counted, duration, highest, joined, percent, size, sum} from "words.js";

const ROWS = 10;
const figures = (...titles) => titles.map(figure);

function show(id, title, note, columns, rows) {
  fill(id, rows.length > 0 && [heading(title, note), table(columns, rows)]);
}

function showLongest(scene, where) {
  const longest = scene.events.filter(isPause).sort((a, b) => b.ns - a.ns).slice(0, ROWS);
  const jvmOf = ({run: {about}}) => [about.name ?? "JVM", " ", quiet(`${about.pid ?? ""}`)];
  const ofFleet = (cell) => (scene.jvms.length > 1 ? [cell] : []);
  byId("longest").classList.toggle("across", scene.jvms.length > 1);
  show("longest", "Longest pauses", where,
    [name("Operation"), ...ofFleet(name("JVM")), ...figures("UTC", "Length"), name("Cause")],
    longest.map((pause) => [titleOf(pause), ...ofFleet(jvmOf(pause)), clock(pause.time, 3),
                            eventLink(duration(pause.ns), pause), causeLabel(pause.cause)]));
}

export function activityTable(work) {
  const [all, most] = [sum(work, ([, ns]) => ns), highest(work, ([, ns]) => ns)];
  return table([name("Activity"), meter(), ...figures("Time", "Share")], work.sort((a, b) => b[1] - a[1]).map(
    ([activity, ns]) => [capital(activityLabel(activity)), bar(ns, most, "blue"), duration(ns), percent(ns, all)]));
}

function showActivities({summaries}, where) {
  const work = totals(summaries, "by_work").map((row) => [row.name, row.total_ns]);
  const [samples, all] = ["samples", "work_ns"].map((field) => sum(summaries, (summary) => summary[field]));
  fill("activities", work.length > 0 && [
    heading("Work by activity", where), activityTable(work),
    element("p", {className: "quiet"}, `From ${counted(samples, "sample")}, in pauses that hold ` +
      `${percent(sum(work, ([, ns]) => ns), all)} of the JVM’s own work.`)]);
}

// Percentiles cannot be added up, so those of several JVMs need every pause.
function percentilesInWords({summaries, events, range}) {
  const pauses = events.filter((event) => event.type === "pause" && (!range || event.time >= range[0]));
  const hasAll = pauses.length === sum(summaries, (summary) => summary.pauses);
  const found = summaries.length === 1 ? summaries[0] : hasAll && percentiles(pauses);
  return found && `p50 ${duration(found.p50_ns)}, p99 ${duration(found.p99_ns)}, longest ${duration(found.max_ns)}`;
}

function showDistribution(scene, where) {
  const buckets = (scene.summaries[0]?.histogram ?? []).map((bucket, at, all) => ({
    label: bucket.le_ns == null ? `over ${duration(all[at - 1]?.le_ns)}` : `up to ${duration(bucket.le_ns)}`,
    pauses: sum(scene.summaries, (summary) => summary.histogram[at]?.count)}));
  const used = buckets.slice(buckets.findIndex(({pauses}) => pauses), buckets.findLastIndex(({pauses}) => pauses) + 1);
  const most = highest(used, ({pauses}) => pauses);
  show("distribution", "Lengths", joined(": ", where, percentilesInWords(scene)),
    [name("Length"), meter(), figure("Pauses")],
    used.map(({label, pauses}) => [label, pauses ? bar(pauses, most) : "", count(pauses)]));
}

function showCollections({summaries}, where) {
  const collections = totals(summaries, "by_collection");
  const given = (row) => (row.degenerated || row.full ? ` (${row.degenerated} degenerated, ${row.full} full)` : "");
  show("collections", "By collection", where, [name("Collection"), ...figures("Count", "Paused", "Concurrent CPU")],
    collections.map((row) =>
      [row.name + given(row), count(row.collections), ...[row.sum_of_pauses_ns, row.concurrent_cpu_ns].map(duration)]));
  show("phases", "By concurrent phase", where,
    [name("Phase"), ...figures("Count", "Took", "Workers’ CPU", "Mutators’ CPU")],
    totals(summaries, "by_phase").map((row) =>
      [row.name, count(row.count), ...[row.duration_ns, row.worker_cpu_ns, row.mutator_cpu_ns].map(duration)]));
  const moved = (who) => ["evacuated", "abandoned"].map((how) =>
    [`${capital(who)} ${how}`, `evacuation.${who}.${how}_bytes`]);
  show("evacuation", "Evacuation", where, [name("In all cycles"), figure("Size")], collections.flatMap((row) =>
    [["Collection set", "collection_set_bytes"], ...moved("workers"), ...moved("mutators")]
      .filter(([, field]) => field in row).map(([label, field]) => [label, size(row[field])])));
}

export function showBreakdowns(scene) {
  const where = scene.range && "in this stretch";
  for (const part of [showLongest, showActivities, showDistribution, showCollections]) part(scene, where);
  for (const [id, key, what, noun] of [
    ["operations", "by_operation", "operation", "pauses"], ["gc-causes", "by_gc_cause", "GC cause", "pauses"],
    ["requesters", "by_requester", "requester", "pauses"], ["handshakes", "by_handshake", "handshake", "handshakes"],
  ]) {
    show(id, `By ${what}`, where, [name(capital(what)), ...figures("Count", "Total", "Longest")],
      totals(scene.summaries, key).map((row) =>
        [row.name, count(row[noun]), duration(row.total_ns), duration(row.max_ns)]));
  }
}
