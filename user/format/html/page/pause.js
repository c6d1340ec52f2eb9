// Where one pause's time went, thread by thread, and the stacks that explain it.
import {element, figure, name, paragraph, prose, quiet, table} from "dom.js";
import {count, duration, joined, percent, size} from "words.js";

const STATES = {on_cpu: "on the CPU", runqueue: "in the run queue", throttled: "throttled", blocked: "blocked",
                stopped: "stopped", sleep: "asleep"};
const PARTS = {work: "work", straggler: "late thread", cpu_wait: "waited for CPU", throttled: "throttled",
               blocked: "blocked", stopped: "stopped", other: "unexplained"};
const PHASES = {reaching: "last seen reaching the safepoint", operation: "last seen in the operation",
                release: "last seen after the release"};
const THREADS_AT_FIRST = 8;

// A piece is [class, label, nanoseconds].
const lasting = (pieces) => pieces.filter(([, , ns]) => ns > 0);
const piecesOf = (labels, times) => Object.entries(labels).map(([key, label]) => [key, label, times[`${key}_ns`]]);
const key = (className, text) =>
  element("span", {className: "key"}, element("i", {className: `swatch ${className}`}), text);

const strip = (pieces, whole) => element("div", {className: "strip"}, lasting(pieces).map(([className, label, ns]) =>
  element("div", {className, title: `${label}: ${duration(ns)}`, style: `width:${100 * ns / whole}%`})));

const stripWithKey = (pieces, whole) =>
  [strip(pieces, whole), lasting(pieces).map(([className, label, ns]) => key(className, `${label} ${duration(ns)}`))];

// The timeline of a pause that has not ended may stop short.
function threadPieces(thread, whole, isInOrder) {
  if (!isInOrder) return piecesOf(STATES, thread);
  return thread.timeline.map(([at, state], step, all) => [state, STATES[state], (all[step + 1]?.[0] ?? whole) - at]);
}

function timeTable(record, limit) {
  const whole = record.duration_ns ?? record.judged_ns;
  const rank = (thread) => [thread.role === "gc", thread.tid === record.verdict.culprit?.tid, thread.role === "vm"]
    .lastIndexOf(true);
  const threads = [...record.threads].sort((a, b) => rank(b) - rank(a) || a.sleep_ns - b.sleep_ns);
  const isInOrder = record.type === "pause" && threads.every((thread) => thread.timeline);
  const phases = record.safepoint && [
    ["reaching", "reaching the safepoint", record.ttsp_ns], ["cleanup", "clean-up", record.safepoint.cleanup_ns],
    ["operation", "operation", record.safepoint.operation_ns]];
  const states = Object.entries(STATES).filter(([state]) => threads.some((thread) => thread[`${state}_ns`]));
  const order = isInOrder ? "in order of time" : `totals by state${phases ? "; --timeline keeps the order" : ""}`;
  const node = element("div", {className: "times"}, table([name(), prose(), figure("On the CPU")], [
    ["Held up by", stripWithKey(piecesOf(PARTS, record.breakdown ?? {}), whole), duration(record.cpu?.on_cpu_ns)],
    ...(phases ? [["Phases", stripWithKey(phases, whole), ""]] : []),
    ...(threads.length ? [[quiet(`Threads, ${order}`), states.map(([state, label]) => key(state, label)), ""]] : []),
    ...threads.slice(0, limit).map((thread) => [
      [thread.name ?? "?", " ", quiet(thread.tid)], strip(threadPieces(thread, whole, isInOrder), whole),
      duration(thread.on_cpu_ns)])]));
  const onclick = () => node.replaceWith(timeTable(record, Infinity));
  if (threads.length > limit) node.append(element("button", {onclick}, `Show all ${count(threads.length)} threads`));
  return node;
}

function collectionInWords(gc, maxBytes) {
  const kind = {minor: "young", full: "full"}[gc.kind];
  const left = maxBytes && gc.heap_after_bytes != null && `${percent(gc.heap_after_bytes, maxBytes)} of the maximum`;
  return joined(", ", joined(" ", kind, "GC", gc.id != null && `#${gc.id}`, gc.cause && `(${gc.cause})`),
    gc.heap_before_bytes != null && `${size(gc.heap_before_bytes)} → ${size(gc.heap_after_bytes)}`, left,
    gc.evacuation_failed && "evacuation failed");
}

function facts(record, requester, about) {
  const {cpu} = record;
  return joined(" · ", ...(record.gc ?? []).map((gc) => collectionInWords(gc, about.heap_max_bytes)),
    requester ?? (record.requester?.thread && `asked for by "${record.requester.thread}"`),
    record.judged_ns != null && `its first ${duration(record.judged_ns)} in the trace were judged`,
    PHASES[record.phase],
    cpu?.user_ns != null && `user ${duration(cpu.user_ns)}, system ${duration(cpu.system_ns)}`,
    record.release_ns > 0 && `release ${duration(record.release_ns)}`,
    ...(record.safepoint?.cleanup_tasks ?? []).map((task) => `${task.name} ${duration(task.duration_ns)}`));
}

const stack = (title, frames) => frames?.length > 0 &&
  element("div", {className: "stack"}, element("h3", {}, title, " ", quiet("innermost first")),
          element("pre", {}, frames.join("\n")));

export function pauseBody([record, , requester], about) {
  const {culprit, notes} = record.verdict;
  const javaStack = (who, what) =>
    stack(`Java stack of ${who?.thread ? `"${who.thread}"` : "the thread"}, which ${what}`, who?.java_stack);
  return [
    notes.map((note) => paragraph(`Note: ${note.text}`)),
    element("p", {className: "quiet"}, facts(record, requester, about)),
    element("div", {className: "columns"},
      javaStack(culprit, "was late"), javaStack(record.requester, "asked"),
      stack("Kernel stack", culprit?.kernel_stack)),
    (record.duration_ns ?? record.judged_ns) != null && timeTable(record, THREADS_AT_FIRST)];
}
