// The findings. Their rules are in C, so they are always the whole run's.
import {rangeOptions} from "address.js";
import {element, fill, heading, paragraph, quiet, withFlags} from "dom.js";
import {isPause} from "events.js";
import {clock, headers, parseTime} from "recording.js";
import {link, rangeAround} from "view.js";
import {count, counted, duration, groups, jvmName} from "words.js";

const FLEET_CARDS = 3;
const NAMED = 2; // of the other JVMs with a finding
const between = (pieces) => pieces.filter(Boolean).flatMap((piece, at) => (at ? [" · ", piece] : [piece]));

// A pause that has not ended gives its finding no times.
function seenOf(finding, scene) {
  const [first, last] = [finding.first_time, finding.last_time].map(parseTime);
  if (last != null) return [first ?? last, last];
  const open = scene.allEvents.findLast((event) => event.run === finding.run && isPause(event) &&
    event.finding === finding.code);
  return open ? [open.time, open.end] : null;
}

function card([finding, ...alike], scene) {
  const {seen, run} = finding;
  const margin = seen && (seen[1] - seen[0]) / 20;
  const range = seen && scene.extent && rangeAround(seen[0] - margin, seen[1] + margin);
  return element("article", {className: "finding"},
    element("p", {className: "quiet"}, between([
      element("b", {}, finding.code ?? "?"), `${duration(finding.lost_ns)}${scene.range ? " in the whole run" : ""}`,
      seen && `${clock(seen[0])} to ${clock(seen[1])} UTC`,
      scene.jvms.length > 1 && link(jvmName(run.jvm), {jvm: run.jvm}),
      ...alike.slice(0, NAMED).map((other) => link(`also ${other.run.about.name ?? "JVM"} ${other.run.about.pid}`,
                                                   {jvm: other.run.jvm})),
      alike.length > NAMED && `and ${count(alike.length - NAMED)} more like it`,
      range && link("Zoom to it", scene.jvms.length > 1 ? {range, jvm: run.jvm} : {range}, {reveals: "timeline"})])),
    element("p", {className: "wrong"}, withFlags(finding.text ?? "?")),
    finding.advice && paragraph(element("b", {}, "What to do: "), withFlags(finding.advice)));
}

// One card for each kind, as its costliest JVM has it, so that no kind hides another.
const kindsOf = (findings) => [...groups(findings, (finding) => finding.code).values()];

function folded(kinds, what, scene) {
  const codes = kinds.map(([finding]) => finding.code).join(", ");
  return kinds.length > 0 && element("details", {}, element("summary", {}, `${what}: ${codes}`),
                                     kinds.map((kind) => card(kind, scene)));
}

function stretchCommand(scene) {
  const pid = scene.jvm?.about.pid == null ? "" : ` --pid ${scene.jvm.about.pid}`;
  const command = `gcbpf report RECORDING${pid} ${rangeOptions(scene.range)}`;
  return paragraph(quiet("For this stretch’s own findings: ", element("code", {id: "command"}, command),
                         headers.some((header) => header.history_ns) && " A history’s recording is at /pauses."));
}

export function showFindings(scene) {
  const {range} = scene;
  const findings = scene.runs.flatMap((run) => run.summary.findings.map((finding) => ({...finding, run})))
    .sort((a, b) => b.lost_ns - a.lost_ns);
  for (const finding of findings) finding.seen = seenOf(finding, scene);
  const isElsewhere = ({seen}) => Boolean(range && seen) && (seen[0] > range[1] || seen[1] < range[0]);
  const kinds = kindsOf(findings.filter((finding) => !isElsewhere(finding)));
  const cards = scene.jvms.length > 1 ? FLEET_CARDS : kinds.length;
  const title = findings.length ? counted(findings.length, "finding") : "No findings";
  fill("findings", scene.runs.length > 0 && [
    heading(range ? `${title} in the whole run` : title),
    kinds.slice(0, cards).map((kind) => card(kind, scene)),
    folded(kinds.slice(cards), "Also", scene),
    folded(kindsOf(findings.filter(isElsewhere)), "Outside this stretch", scene),
    range && stretchCommand(scene)]);
}
