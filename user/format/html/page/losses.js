// The time lost in and outside pauses, what it was due to, and what to do.
import {adviceOn, exampleFor} from "advice.js";
import {bar, byId, causeLabel, element, figure, fill, meter, name, paragraph, prose, quiet, table,
        withFlags} from "dom.js";
import {isPause} from "events.js";
import {partOf, timeLost, timeTraced, totals, workOf} from "stretch.js";
import {eventLink} from "view.js";
import {activityLabel, capital, causeOf, count, counted, duration, greatest, groups, highest, joined, jvmName,
        length, openLabel, percent, stallLabel, sum} from "words.js";

const OPEN_ROWS = 5;
const ENOUGH_SAMPLES = 20;

// A loss has a `type` and a `cause` as its events do, and the `ns`, `count` and `max` of them.
function lossesOf(summaries) {
  const rows = (key, type, noun) => totals(summaries, key).map((row) =>
    ({type, cause: row.name, ns: row.total_ns ?? 0, count: row[noun], max: row.max_ns}));
  const open = summaries.flatMap((summary) => summary.open_pauses.map((pause) =>
    ({type: "open_pause", cause: pause.verdict.cause, ns: pause.traced_ns ?? 0, count: 1, pause, summary})));
  const kinds = totals(summaries, "by_stall");
  const stalls = {type: "stall", kinds, ns: sum(summaries, (summary) => summary.stalled_ns),
                  count: sum(kinds, (kind) => kind.stalls), max: highest(kinds, (kind) => kind.max_ns)};
  return [...rows("by_cause", "pause", "pauses"), ...open, ...rows("by_holdup", "holdup", "holdups"),
          ...(kinds.length ? [stalls] : [])].sort((a, b) => b.ns - a.ns);
}

// A cause counts with its time in and outside pauses together.
export function chiefLoss(summaries) {
  const all = [...groups(lossesOf(summaries), (loss) => (loss.kinds ? null : loss.cause)).values()];
  const chief = greatest(all, (losses) => sum(losses, length));
  if (!chief) return null;
  const [{kinds, cause, pause}] = chief;
  const label = kinds ? `${stallLabel(kinds[0].name)}${kinds.length > 1 ? " and other" : ""} stalls` :
    joined(", in ", causeOf(cause).label, pause && chief.length === 1 && openLabel(pause.ended_by));
  return {cause, label, ns: sum(chief, length)};
}

export const outsideTime = (summaries) =>
  sum(lossesOf(summaries).filter((loss) => !isPause(loss)), length);

export function headlineOf(scene) {
  const {summaries, range} = scene;
  const [lost, traced, chief] = [timeLost(summaries), timeTraced(summaries), chiefLoss(summaries)];
  if (!scene.runs.length) return "No JVM was traced.";
  if (range && traced === 0) return "This report has nothing from this stretch.";
  if (!chief) return `No ${range ? "pause began, and no time was lost, in this stretch" : "pauses, and no time lost"}.`;
  const oneRunsTime = range ? "this stretch" : "the time";
  const whose = summaries.length > 1 ? "the time traced" : oneRunsTime;
  const share = traced && lost <= traced * 1.001 ? `, ${percent(Math.min(lost, traced), traced)} of ${whose}` : "";
  const isHealthy = !range && lost < traced / 100 && scene.runs.every((run) => !run.summary.findings.length);
  const cause = `Chief cause: ${chief.label} (${percent(chief.ns, lost)} of that).`;
  return `Lost ${duration(lost)}${share}. ${isHealthy ? "That is too little to act on." : cause}`;
}

function eventsOf(loss, scene) {
  if (!loss.pause) {
    return scene.events.filter((event) => event.type === loss.type && (loss.kinds || event.cause === loss.cause) &&
      (event.type !== "pause" || !event.run.bounds || event.time >= scene.shown[0]));
  }
  const own = scene.events.filter((event) => isPause(event) && scene.summaryOf.get(event.run) === loss.summary);
  const open = own.map((event) => partOf(event, scene.shown)).filter((part) => part?.isOpen);
  return open.length ? [greatest(open, (part) => -Math.abs(part.ns - loss.ns)).row] : [];
}

function whatItWas(pauses) {
  const chief = (items, keyOf) => {
    const [key, own] = greatest([...groups(items, keyOf)], ([, alike]) => sum(alike, length)) ?? [];
    return key && `${key} (${percent(sum(own, length), sum(items, length))})`;
  };
  const operation = chief(pauses, (pause) => pause.operation);
  const activity = sum(pauses, (pause) => pause.samples) >= ENOUGH_SAMPLES &&
    chief(workOf(pauses), (piece) => activityLabel(piece.activity));
  return joined("; ", operation && `chiefly ${operation}`, activity && `chief activity: ${activity}`);
}

// The words are those for the JVM that lost most in this way.
function explanation(loss, own, scene) {
  const {type, cause, kind, pause} = loss;
  const key = {pause: "by_cause", holdup: "by_holdup", stall: "by_stall"}[type];
  const share = (summary) => (key ? summary[key]?.[kind ?? cause]?.total_ns ?? -1 : Number(summary === loss.summary));
  const run = greatest(scene.runs, (one) => share(scene.summaryOf.get(one)));
  const its = own.filter((event) => event.run === run);
  const worded = run.words.find((item) => item.type === type && item.kind === (kind ?? cause));
  const advice = element("div", {className: "advice"}, adviceOn(loss, its, run, Boolean(scene.range)));
  let why = exampleFor(advice.textContent, its)?.why ?? worded?.why ?? (type === "pause" && whatItWas(its));
  if (pause) why = joined(": ", joined(", ", pause.operation, causeOf(cause).label), why);
  if (kind) {
    const {stalls, total_ns: ns} = scene.summaryOf.get(run).by_stall[kind];
    why = joined("; ", `${counted(stalls, `${stallLabel(kind)} stall`)}, ${duration(ns)} over all threads`, why);
  }
  why = joined(": ", scene.jvms.length > 1 && jvmName(run.jvm), why);
  return [element("div", {className: "why"}, withFlags(why)), advice];
}

// Several kinds of stall may have the same advice, which is shown once.
function explanationsOfStalls({kinds}, own, scene) {
  const all = kinds.map(({name: kind}) =>
    explanation({type: "stall", kind}, own.filter((stall) => (stall.kind ?? "other") === kind), scene));
  return [...groups(all, ([, advice]) => advice.textContent).values()]
    .map((alike) => [alike.map(([why]) => why), alike[0][1]]);
}

function labelOf({kinds, cause, pause}) {
  if (kinds) return element("span", {className: "cause"}, element("i", {className: "swatch stall"}), "Stalls");
  return causeLabel(cause, pause && capital(openLabel(pause.ended_by)));
}

function rowOf(loss, scene) {
  const [own, all] = [eventsOf(loss, scene), timeLost(scene.summaries)];
  const longest = greatest(own, length);
  const hasWholes = loss.type === "holdup" && sum(own, (holdup) => holdup.pieces.length) >= loss.count;
  const max = duration(loss.pause || hasWholes ? longest?.ns ?? loss.ns : loss.max);
  return [labelOf(loss), bar(loss.ns, all, loss.kinds ? "pink" : causeOf(loss.cause).colour), duration(loss.ns),
          percent(loss.ns, all), count(hasWholes ? own.length : loss.count), longest ? eventLink(max, longest) : max,
          (loss.kinds ? explanationsOfStalls : explanation)(loss, own, scene)];
}

// Of many pauses that have not ended, the lesser ones share a row.
function rowsOf(losses, scene) {
  const rest = losses.filter((loss) => loss.pause).slice(OPEN_ROWS);
  const [ns, all] = [sum(rest, length), timeLost(scene.summaries)];
  const more = ["Other open pauses", bar(ns, all), duration(ns), percent(ns, all), count(rest.length),
                duration(rest[0]?.ns), element("div", {className: "advice"}, "Choose a JVM below to see its own.")];
  return [...losses.filter((loss) => !rest.includes(loss)).map((loss) => rowOf(loss, scene)),
          ...(rest.length ? [more] : [])];
}

export function showLosses(scene) {
  const losses = lossesOf(scene.summaries);
  const parts = [["In pauses", losses.filter(isPause)], ["Outside pauses", losses.filter((loss) => !isPause(loss))]];
  const columns = [name("Where"), meter(), figure("Time lost"), figure("Share"), figure("Count"), figure("Longest"),
                   prose("Why, and what to do")];
  const title = (text, own) => element("tr", {className: "group"},
    element("th", {colSpan: columns.length}, `${text}: ${own.length ? duration(sum(own, length)) : "none seen"}`));
  const hasFindings = losses.some(isPause) && scene.runs.some((run) => run.summary.findings.length);
  parts.sort(([, a], [, b]) => sum(b, length) - sum(a, length));
  byId("headline").textContent = headlineOf(scene);
  fill("losses", losses.length > 0 &&
    table(columns, parts.flatMap(([text, own]) => [title(text, own), ...rowsOf(own, scene)])),
  hasFindings && paragraph(quiet("Here a pause counts whole for its cause; a finding counts only its own part.")));
}
