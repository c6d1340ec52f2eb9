// The page: the answer first, then the evidence.

const ROWS = 10;
const FLEET_FINDINGS = 5;
const recording = loadRecording();
const view = {jvm: null, zoom: null, chosen: null, chart: null};

const jvmsInView = () => (view.jvm ? [view.jvm] : [...recording.jvms.values()]);
const pausesInView = () => recording.pauses.filter((pause) => (!view.jvm || pause.jvm === view.jvm) &&
  (!view.zoom || (pause.us >= view.zoom[0] && pause.us <= view.zoom[1])));
const longestOf = (pauses) => pauses.reduce((best, pause) => (best?.ns >= pause.ns ? best : pause), null);
const bar = (part, whole, shade = "grey") => element("div", {
  className: "bar", style: `width:${whole ? 100 * part / whole : 0}%;background:var(--${shade})`});
const link = (text, onclick) => element("button", {className: "link", onclick}, text);
const pauseLink = (pause) => link(duration(pause.ns), () => choose(pause, true));
// A JVM flag must not be broken at its hyphen.
const withFlags = (text) => text.split(/(-X[\w:+=-]+|-D[\w.]+=\w+|`[^`]+`)/)
  .map((piece, index) => (index % 2 ? element("code", {}, piece.replaceAll("`", "")) : piece));
const inSentence = (words) => words.replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase());
const numbers = (...headings) => headings.map((heading) => [heading, "number"]);

function fill(id, title, headings, rows) {
  byId(id).replaceChildren(...(title ? [element("h2", {}, title)] : []), table(headings, rows));
  byId(id).hidden = !rows.length;
}

const otherLosses = (jvms) => jvms.flatMap((jvm) => jvm.losses.map((loss) => ({...loss, jvm}))).sort((a, b) => b.ns - a.ns);

function showHeadline(jvms, summaries, causes) {
  const total = timeLost(summaries);
  const traced = summaries.every((summary) => summary.traced_ns != null) && sum(summaries, (summary) => summary.traced_ns);
  const {about} = jvms[0] ?? {};
  const who = jvms.length === 1 ? [jvmName(jvms[0]), about.java_version && `Java ${about.java_version}`, about.collector] : [`${jvms.length} JVMs`];
  const dated = summaries.filter((summary) => summary.time && summary.traced_ns != null);
  const endUs = (summary) => Date.parse(summary.time) * 1000;
  const stretch = dated.length ?
    [dated.reduce((from, summary) => Math.min(from, endUs(summary) - summary.traced_ns / 1000), Infinity), highest(dated, endUs)] :
    recording.pauses.slice(0, 1).map((pause) => pause.us);
  const when = stretch.length && `${stretch.map((us) => stamp(us).slice(0, 19)).join(" to ")} UTC`;
  byId("about").textContent = ["gcbpf", ...who, when].filter(Boolean).join(" · ");
  const [loss] = otherLosses(jvms);
  const [chief, ns] = !causes.length || loss?.ns > causes[0].total_ns ? [loss?.what, loss?.ns] :
    [inSentence(causeOf(causes[0].name)[0]), causes[0].total_ns];
  const unfinished = summaries.some((summary) => summary.time_lost_ns == null && summary.unfinished_pause_ns >= 1e9);
  byId("headline").textContent = !chief ? `No ${unfinished ? "finished " : ""}pauses.` :
    `${loss ? "Lost" : "Paused for"} ${duration(total)}${traced ? `, ${percent(total, traced)} of the time` : ""}. ` +
    `Chief cause: ${chief} (${percent(ns, total)}).`;
}

const clock = (time) => time.slice(11, 19);
const lastSummary = (jvm) => jvm.summaries.at(-1);
const exitTime = (jvm) => (lastSummary(jvm)?.ended_by === "jvm_exit" ? lastSummary(jvm).time : null);

// One card for each kind, as its costliest JVM has it, so that no kind hides another.
function showFindings(jvms) {
  const findings = jvms.flatMap((jvm) => jvm.summaries.flatMap((summary) => summary.findings.map((finding) => ({...finding, jvm}))));
  const kinds = new Map();
  for (const finding of findings.sort((a, b) => b.lost_ns - a.lost_ns)) kinds.set(finding.code, [...kinds.get(finding.code) ?? [], finding]);
  const shown = [...kinds.values()].slice(0, jvms.length > 1 ? FLEET_FINDINGS : undefined);
  const others = [...kinds.keys()].slice(shown.length);
  byId("findings").replaceChildren(...shown.map(([finding, ...alike]) => element("li", {},
    element("p", {className: "quiet"}, [
      finding.code, duration(finding.lost_ns), finding.last_time && `${clock(finding.first_time ?? finding.last_time)} to ${clock(finding.last_time)} UTC`,
      jvms.length > 1 && jvmName(finding.jvm), alike.length > 0 && `and ${count(alike.length)} more like it`].filter(Boolean).join(" · ")),
    element("p", {className: "wrong"}, withFlags(finding.text)),
    finding.advice && element("p", {}, withFlags(finding.advice)))),
    ...(others.length ? [element("li", {}, `Also ${others.join(", ")}: choose a JVM below to see all of its findings.`)] : []));
}

function exitsInWords(jvms) {
  const exits = jvms.map(exitTime).filter(Boolean).sort();
  if (!exits.length) return null;
  const who = jvms.length === 1 ? "The JVM exited" : `${count(exits.length)} of these ${count(jvms.length)} JVMs exited, the last`;
  return `${who} at ${clock(exits.at(-1))} UTC.`;
}

function showLosses(jvms, summaries) {
  const total = timeLost(summaries);
  fill("losses", null, ["Not in a finished pause", ["", "meter"], ...numbers("Time lost", "Of all lost"), ["Why", "wide"], ["What to do", "wide"]],
    otherLosses(jvms).slice(0, ROWS).map((loss) => [
      loss.what, bar(loss.ns, total, "red"), duration(loss.ns), percent(loss.ns, total),
      withFlags([jvms.length > 1 && jvmName(loss.jvm), loss.why].filter(Boolean).join(": ")), withFlags(loss.advice ?? "")]));
}

function showWarnings(jvms, summaries) {
  const of = (field) => sum(summaries, (summary) => summary[field]);
  const lost = (field) => sum(jvms.flatMap((jvm) => jvm.lost), (record) => record[field]);
  const details = Object.entries({
    timeline_events: "timeline events", gc_events: "GC events", evidence: "details of waits",
    samples: "stack samples", output_records: "records that the recording was too slow to take",
    history_records: "lesser records that the history had no room for, though its totals count them",
  }).filter(([field]) => lost(field) > 0);
  const least = highest(recording.headers, (header) => header.min_ns);
  const history = highest(recording.headers, (header) => header.history_ns);
  const unfinished = highest(summaries, (summary) => (summary.time_lost_ns == null ? summary.unfinished_pause_ns : 0));
  byId("warnings").replaceChildren(...[
    exitsInWords(jvms),
    of("lost_pauses") + of("lost_threads") > 0 &&
      `LOST, and missing from these figures: ${count(of("lost_pauses"))} pauses, ${count(of("lost_threads"))} thread records.`,
    details.length > 0 && `LOST: ${details.map(([field, what]) => `${count(lost(field))} ${what}`).join(", ")}.`,
    of("stalls") > 0 && !otherLosses(jvms).length && `Outside pauses, threads stalled for memory ${count(of("stalls"))} times: ${duration(of("stall_ns"))} in all, ` +
      `at most ${duration(highest(summaries, (summary) => summary.longest_stall_ns))}.`,
    unfinished >= 1e9 && `Not counted: a last pause that had lasted ${duration(unfinished)} when the trace ended.`,
    summaries.some((summary) => summary.recomputed) && "These figures cover only the records that were read.",
    least > 0 && (history ? `A history of ${duration(history)}: pauses of ${duration(least)} or more are drawn, and the longest ` +
      "of the rest. The totals count them all, over the stretch at the top." : `Only pauses of ${duration(least)} or more are drawn.`),
    ...recording.refusals.slice(0, ROWS).map((jvm) => `Not traced: ${jvm.name} (PID ${jvm.pid}): ${jvm.message}.`),
  ].filter(Boolean).map((text) => element("li", {}, text)));
}

function showCauses(summaries, causes) {
  const total = sum(causes, (cause) => cause.total_ns);
  const pauses = recording.pauses.filter((pause) => !view.jvm || pause.jvm === view.jvm);
  fill("causes", null, ["Cause", ["", "meter"], ...numbers("Time lost", "Share", "Pauses", "Longest"), ["What to do", "wide"]],
    causes.map((cause) => {
      const longest = longestOf(pauses.filter((pause) => pause.cause === cause.name));
      // The advice is that for the JVM which lost most to this cause.
      const loss = (summary) => summary.by_cause[cause.name]?.total_ns ?? 0;
      const advice = summaries.reduce((a, b) => (loss(b) > loss(a) ? b : a)).advice.find((item) => item.cause === cause.name);
      return [causeLabel(cause.name), bar(cause.total_ns, total, causeOf(cause.name)[1]), duration(cause.total_ns),
              percent(cause.total_ns, total), count(cause.pauses), longest ? pauseLink(longest) : duration(cause.max_ns),
              advice ? withFlags(advice.text) : element("span", {className: "quiet"}, isHealthy(cause.name) ? "The JVM’s own work." : "")];
    }));
  byId("legend").replaceChildren(...causes.map((cause) => element("span", {className: "key"}, causeLabel(cause.name))));
}

function showRanking() {
  const lost = (jvm) => timeLost(jvm.summaries);
  const jvms = recording.jvms.size > 1 ? [...recording.jvms.values()].sort((a, b) => lost(b) - lost(a)) : [];
  const pick = (jvm) => showAll(Object.assign(view, {jvm: view.jvm === jvm ? null : jvm, zoom: null}));
  fill("ranking", ["JVMs, by time lost", element("span", {className: "quiet"}, "click one to see it alone, and again for all")],
    ["JVM", ["", "meter"], ...numbers("Time lost", "Of the time", "Pauses", "Longest"), "Chief cause", ...numbers("Exited")],
    jvms.map((jvm) => {
      const causes = totals(jvm.summaries, "by_cause");
      const [loss] = otherLosses([jvm]);
      return [link(jvmName(jvm), () => pick(jvm)), bar(lost(jvm), lost(jvms[0])), duration(lost(jvm)),
              percent(lost(jvm), sum(jvm.summaries, (summary) => summary.traced_ns)), count(sum(causes, (cause) => cause.pauses)),
              duration(highest(causes, (cause) => cause.max_ns)),
              loss?.ns > (causes[0]?.total_ns ?? 0) ? loss.what : causes.length ? causeLabel(causes[0].name) : "",
              exitTime(jvm) ? clock(exitTime(jvm)) : ""];
    }));
  byId("ranking").querySelectorAll("tbody tr")[jvms.indexOf(view.jvm)]?.classList.add("chosen");
}

function showTables(summaries) {
  const buckets = (summaries[0]?.histogram ?? []).map((bucket, index, all) => ({
    label: bucket.le_ns == null ? `over ${duration(all[index - 1]?.le_ns)}` : `up to ${duration(bucket.le_ns)}`,
    pauses: sum(summaries, (summary) => summary.histogram[index]?.count)}));
  const used = buckets.slice(buckets.findIndex((bucket) => bucket.pauses), buckets.findLastIndex((bucket) => bucket.pauses) + 1);
  const percentiles = summaries.length === 1 ? `p50 ${duration(summaries[0].p50_ns)}, p99 ${duration(summaries[0].p99_ns)}` : "";
  fill("distribution", ["Distribution", element("span", {className: "quiet"}, percentiles)], ["Length", ["Pauses", "number"], ["", "wide"]],
    used.map(({label, pauses}) => [label, count(pauses), pauses ? bar(pauses, highest(used, (bucket) => bucket.pauses)) : ""]));
  for (const [id, key, what] of [["operations", "by_operation", "Operation"], ["gc-causes", "by_gc_cause", "GC cause"], ["requesters", "by_requester", "Requester"]]) {
    fill(id, `By ${inSentence(what)}`, [what, ...numbers("Pauses", "Total", "Longest")],
      totals(summaries, key).map((row) => [row.name, count(row.pauses), duration(row.total_ns), duration(row.max_ns)]));
  }
  fill("collections", "By collection", ["Collection", ...numbers("Count", "Paused", "Concurrent CPU")],
    totals(summaries, "by_collection").map((row) => [
      row.name + (row.degenerated || row.full ? ` (${row.degenerated} degenerated, ${row.full} full)` : ""),
      count(row.collections), duration(row.sum_of_pauses_ns), duration(row.concurrent_cpu_ns)]));
  fill("phases", "By concurrent phase", ["Phase", ...numbers("Count", "Took", "Workers' CPU", "Mutators' CPU")],
    totals(summaries, "by_phase").map((row) =>
      [row.name, count(row.count), ...[row.duration_ns, row.worker_cpu_ns, row.mutator_cpu_ns].map(duration)]));
  const moved = (who) => ["evacuated", "abandoned"].map((how) => [`${who} ${how}`, `evacuation.${who.toLowerCase()}.${how}_bytes`]);
  fill("evacuation", "Evacuation", ["In all cycles", ...numbers("Bytes")], totals(summaries, "by_collection").flatMap((row) =>
    [["Collection set", "collection_set_bytes"], ...moved("Workers"), ...moved("Mutators")]
      .filter(([, field]) => field in row).map(([label, field]) => [label, count(row[field])])));
}

function showCharts() {
  const pauses = pausesInView();
  const [first, last] = [pauses[0]?.us ?? 0, pauses.at(-1)?.us ?? 0];
  const slack = Math.max((last - first) / 60, 1000);
  const range = view.zoom ?? [Math.max(first - slack, 0), last + slack];
  const heapOf = view.jvm ?? view.chosen?.jvm;
  const collections = pauses.filter((pause) => pause.jvm === heapOf && pause.before != null && pause.after != null);
  view.chart = drawPauses(pauses, range, view.chosen);
  byId("unzoom").hidden = !view.zoom;
  byId("heap-section").hidden = !collections.length;
  if (collections.length) {
    byId("heap-note").textContent = `each stroke falls from before a collection to after it · ${jvmName(heapOf)}`;
    drawHeap(collections, range);
  }
}

function zoom(range) {
  view.zoom = range;
  showCharts();
  fill("longest", range ? "Longest pauses in view" : "Longest pauses", ["Time (UTC)", "Operation", ["Length", "number"], "Cause"],
    pausesInView().sort((a, b) => b.ns - a.ns).slice(0, ROWS).map((pause) => [
      element("span", {className: "cause"}, stamp(pause.us).slice(11)), pause.operation ?? "?", pauseLink(pause), causeLabel(pause.cause)]));
}

async function choose(pause, reveal = false) {
  view.chosen = pause;
  byId("detail").hidden ||= !pause;
  showCharts();
  const details = pause && await loadPause(pause);
  if (!pause || view.chosen !== pause) return;
  showDetail(pause, details);
  if (reveal) byId("detail").scrollIntoView({block: "nearest"});
}

function showAll() {
  const jvms = jvmsInView();
  const summaries = jvms.flatMap((jvm) => jvm.summaries);
  const causes = totals(summaries, "by_cause");
  showFindings(jvms);
  showHeadline(jvms, summaries, causes);
  showWarnings(jvms, summaries);
  showLosses(jvms, summaries);
  showCauses(summaries, causes);
  showRanking();
  showTables(summaries);
  zoom(null);
  choose(longestOf(pausesInView()));
}

function markNear({offsetX, offsetY}) {
  const distance = (mark) => Math.hypot(mark.x - offsetX, mark.y - offsetY);
  return view.chart.marks.reduce((best, mark) => (distance(mark) < (best ? distance(best) : 14) ? mark : best), null);
}

function followPointer(canvas, band, tip) {
  let pressed = null;
  const dragged = (event) => pressed != null && Math.abs(event.offsetX - pressed) > 5;
  canvas.onpointerdown = (event) => {
    pressed = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const mark = dragged(event) ? null : markNear(event);
    band.hidden = !dragged(event);
    band.style = `left:${Math.min(pressed, event.offsetX)}px;width:${Math.abs(event.offsetX - pressed)}px`;
    tip.hidden = !mark;
    if (!mark) return;
    tip.textContent = `${mark.pause.operation} ${duration(mark.pause.ns)}: ${causeOf(mark.pause.cause)[0]}`;
    tip.style = `left:${Math.max(Math.min(mark.x + 12, canvas.clientWidth - tip.offsetWidth), 0)}px;top:${mark.y + (mark.y < 40 ? 14 : -34)}px`;
  };
  canvas.onpointerup = (event) => {
    const [from, until] = [pressed, event.offsetX].map(view.chart.time).sort((a, b) => a - b);
    if (dragged(event)) zoom([Math.max(from, 0), Math.max(until, from + 1000)]);
    else if (markNear(event)) choose(markNear(event).pause, true);
    pressed = null;
    band.hidden = true;
  };
  canvas.onpointerleave = canvas.onpointercancel = () => {
    pressed = null;
    tip.hidden = band.hidden = true;
  };
}

followPointer(byId("pauses"), byId("band"), byId("tip"));
byId("pauses").onkeydown = (event) => {
  const pauses = pausesInView();
  const next = pauses[pauses.indexOf(view.chosen) + {ArrowLeft: -1, ArrowRight: 1}[event.key]];
  if (next) choose(next);
};
byId("unzoom").onclick = () => zoom(null);
addEventListener("resize", showCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showCharts);
showAll();
