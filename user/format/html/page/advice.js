// Picks the advice that fits a loss or an event. The advice itself is written in C.
import {quiet, withFlags} from "dom.js";
import {causeOf, greatest, groups, length, sum} from "words.js";

const ifItGrows = (advice) => [quiet("Not enough for a finding. If it grows: "), withFlags(advice)];

function noFinding(run) {
  const {traced_ns: traced, time_lost_ns: lost, findings} = run.summary;
  if (findings.length) return quiet("Not enough for a finding. Start with what the findings above advise.");
  return quiet(traced && lost > traced / 10 ? "No finding, though it did lose time. A longer trace may show more." :
    "Nothing to change: this is no more than a healthy JVM has.");
}

// The JVM's own work gets the advice of the finding that most of these pauses' time counts for.
function adviceOnWork(pauses, run, given, isZoomed) {
  const found = groups(pauses.filter((pause) => pause.run === run && pause.finding), (pause) => pause.finding);
  const [code] = greatest([...found], ([, own]) => sum(own, length)) ?? [];
  const advice = run.summary.findings.find((finding) => finding.code === code)?.advice;
  if (!isZoomed) return given ?? advice ?? null;
  return code ? advice ?? given ?? null : null;
}

// `own` are the events of this type and cause or kind.
export function adviceOn({type, cause, kind}, own, run, isZoomed) {
  const {summary, words} = run;
  const example = greatest(own.filter((event) => event.run === run), length);
  const finding = summary.findings.find(({code}) => code === cause);
  const given = finding?.advice ?? summary.advice.find((item) => item.cause === cause)?.text;
  const worded = words.find((item) => item.type === type && item.kind === (kind ?? cause));
  let advice = worded?.advice;
  if (type !== "stall" && causeOf(cause).isHealthy) {
    advice = adviceOnWork(own, run, given, isZoomed);
  } else if (type !== "stall") {
    advice = (isZoomed ? example?.advice ?? given : given ?? example?.advice) ?? advice;
    if (advice && !finding && type !== "open_pause") return ifItGrows(advice);
  }
  if (!advice) return noFinding(run);
  const source = summary.findings.find((found) => found.advice === advice);
  return [source && source !== finding && quiet(`For ${source.code}: `), withFlags(advice)];
}

// The longest may have had another culprit than the one that the advice is about.
export function exampleFor(advice, own) {
  const byAdvice = [...groups(own, (event) => event.advice?.replaceAll("`", ""))];
  const [, alike] = byAdvice.find(([text]) => text && advice.endsWith(text)) ?? [];
  return greatest(alike ?? (byAdvice.length === 1 ? own : []), length);
}
