// All about the chosen event.
import {rangeOptions} from "address.js";
import {adviceOn} from "advice.js";
import {activityTable} from "breakdowns.js";
import {bar, causeLabel, element, figure, fill, meter, name, paragraph, quiet, table, withFlags} from "dom.js";
import {isPause, spanOf, titleOf} from "events.js";
import {pauseBody} from "pause.js";
import {clock, day, hasDetail, loadDetail} from "recording.js";
import {currentScene, eventLink, link, rangeAround} from "view.js";
import {capital, causeOf, count, counted, duration, highest, joined, jvmName, percent, size} from "words.js";

const ENDINGS = {jvm_exit: "The JVM died in it.", trace_end: "It had not ended when the trace did."};
const sentences = (...pieces) => paragraph(withFlags(joined(" ", ...pieces)));

const whatToDo = (event) => element("p", {className: "advice"}, element("b", {}, "What to do: "),
                                    adviceOn(event, [event], event.run, true));

function bareBody(pause) {
  if (pause.isUncounted) return paragraph(quiet("The recording has only its age."));
  const options = rangeOptions([Math.floor(pause.time / 1e9) * 1e9, Math.ceil(pause.end / 1e9) * 1e9]);
  return paragraph(quiet("Its threads and stacks were left out, to keep this page small. This shows them: ",
                         element("code", {}, `gcbpf report RECORDING --threads ${options}`)));
}

function ofPause(pause, whole) {
  const [record, culprit = pause.why] = whole ?? [];
  const work = Object.entries(pause.work ?? {});
  const isTold = pause.run.summary.findings.some(({code}) => code === pause.finding);
  const share = record?.verdict.share == null ? "" : ` for ${percent(record.verdict.share, 1)} of it`;
  return [
    element("p", {id: "verdict"}, element("b", {}, causeLabel(pause.cause)), share, culprit && `: ${culprit}`,
            isTold && quiet(` · counts for ${pause.finding}`)),
    (isTold || !causeOf(pause.cause).isHealthy) && whatToDo(pause),
    pause.traced > pause.time + 1e6 && sentences(`It began ${duration(pause.traced - pause.time)} before the trace.`),
    whole ? pauseBody(whole, pause.run.about) : bareBody(pause),
    work.length > 0 && [element("h3", {}, "Its work, by activity ", quiet(`from ${counted(pause.samples, "sample")}`)),
                        activityTable(work)]];
}

function evacuation(cycle) {
  const moved = (who) => cycle[`${who}_evacuated`] != null &&
    `${capital(who)} evacuated ${size(cycle[`${who}_evacuated`])} and abandoned ${size(cycle[`${who}_abandoned`])}.`;
  return sentences(cycle.collection_set_bytes != null && `The collection set held ${size(cycle.collection_set_bytes)}.`,
                   moved("workers"), moved("mutators"));
}

function ofCycle(cycle) {
  const phases = cycle.phases ?? [];
  const most = highest(phases, (phase) => phase.ns);
  return [
    sentences("It ran beside the application.",
      cycle.pauses > 0 && `Its ${counted(cycle.pauses, "pause")} took ${duration(cycle.paused_ns)}.`,
      cycle.gc_cause && `Cause: ${cycle.gc_cause}.`,
      cycle.concurrent_cpu_ns != null && `GC threads used ${duration(cycle.concurrent_cpu_ns)} of CPU meanwhile.`,
      cycle.before_kb != null && cycle.after_kb != null &&
        `Heap: ${size(cycle.before_kb * 1024)} → ${size(cycle.after_kb * 1024)}.`),
    evacuation(cycle),
    phases.length > 0 && table([name("Phase"), meter(), ...["Took", "Workers’ CPU", "Mutators’ CPU"].map(figure)],
      phases.map((phase) => [phase.type ? eventLink(titleOf(phase), phase) : phase.name, bar(phase.ns, most, "blue"),
                             ...[phase.ns, phase.worker_cpu_ns, phase.mutator_cpu_ns].map(duration)]))];
}

const ofPhase = (phase) => [
  paragraph("A phase of ", eventLink(titleOf(phase.cycle), phase.cycle), ". It ran beside the application. " +
    `CPU time: workers ${duration(phase.worker_cpu_ns)}, mutators ${duration(phase.mutator_cpu_ns)}.`),
  /evacuation/i.test(phase.name) && evacuation(phase.cycle)];

function whoStalled({thread, tid}) {
  if (thread) return `"${thread}"`;
  return tid == null ? "The collector" : `Thread ${tid}`;
}

function ofStall(stall) {
  return [sentences(`${whoStalled(stall)} ${stall.why ?? "waited for the collector, outside any pause"}.`,
    stall.span_ns && `That is the sum of its waits in ${duration(stall.span_ns)}.`,
    stall.threads > 1 && `${count(stall.threads)} threads waited then.`, ENDINGS[stall.ended_by]), whatToDo(stall)];
}

const ofHoldup = (holdup) => [
  sentences(`The whole process lost ${duration(holdup.ns)} of ${duration(spanOf(holdup))}` +
    `${holdup.why ? `: ${holdup.why}` : ""}.`,
  holdup.periods > 0 && `It was throttled in ${counted(holdup.periods, "period")}.`, ENDINGS[holdup.ended_by]),
  whatToDo(holdup)];

const ofHandshake = ({requester, slowest}) =>
  sentences(requester && `"${requester}" asked for it.`, slowest && `"${slowest}" was the last to take it.`);

const BODIES = {pause: ofPause, open_pause: ofPause, collection: ofCycle, phase: ofPhase, stall: ofStall,
                holdup: ofHoldup, handshake: ofHandshake};

let shown = {};

// Resolves to a function that shows it, so that the page changes at once.
export async function prepareDetail(event) {
  const scene = currentScene();
  if (shown.event === event && shown.scene === scene) return () => {};
  const whole = event && isPause(event) && hasDetail(event.number) ? await loadDetail(event.number) : null;
  const margin = event && (event.end - event.time) / 4;
  const range = event && rangeAround(event.time - margin, event.end + margin);
  return () => {
    shown = {event, scene};
    fill("detail", event && [
      element("h2", {}, `${titleOf(event)}: ${duration(event.ns)}`),
      element("p", {className: "quiet"}, `${day(event.time)} ${clock(event.time, 3)} UTC · ${jvmName(event.run.jvm)}`,
              range && [" · ", link("Zoom to it", {range, event}, {reveals: "timeline"})]),
      BODIES[event.type](event, whole)]);
  };
}
