// All about one pause.

const STATES = {on_cpu: "on the CPU", runqueue: "in the run queue", throttled: "throttled",
                blocked: "blocked", stopped: "stopped", sleep: "asleep"};
const PARTS = {work: "work", straggler: "late thread", cpu_wait: "waited for CPU", throttled: "throttled",
               blocked: "blocked", stopped: "stopped", other: "unexplained"};
const LANES_AT_FIRST = 24;

// A piece is [class, label, nanoseconds].
function lane(pieces, whole) {
  return element("div", {className: "lane"}, pieces.filter(([, , ns]) => ns > 0).map(([className, label, ns]) =>
    element("div", {className, title: `${label}: ${duration(ns)}`, style: `width:${100 * ns / whole}%`})));
}

const key = (name, text) => element("span", {className: "key"}, element("span", {className: `swatch ${name}`}), text);

function laneWithKey(pieces, whole) {
  return [lane(pieces, whole),
          ...pieces.filter(([, , ns]) => ns > 0).map(([name, label, ns]) => key(name, `${label} ${duration(ns)}`))];
}

const piecesOf = (labels, times) => Object.entries(labels).map(([name, label]) => [name, label, times[`${name}_ns`]]);

function threadPieces(thread, whole) {
  return thread.timeline?.map(([at, state], index) => [state, STATES[state], (thread.timeline[index + 1]?.[0] ?? whole) - at])
    ?? piecesOf(STATES, thread);
}

function pauseTable(record, limit) {
  const whole = record.duration_ns;
  const blamed = record.verdict.culprit?.tid;
  const rank = (thread) => (thread.role === "vm" ? 3 : thread.tid === blamed ? 2 : thread.role === "gc" ? 1 : 0);
  const threads = [...record.threads].sort((a, b) => rank(b) - rank(a) || a.sleep_ns - b.sleep_ns);
  const phases = [["reaching", "reaching the safepoint", record.ttsp_ns], ["cleanup", "clean-up", record.safepoint.cleanup_ns],
                  ["operation", "operation", record.safepoint.operation_ns]];
  const order = threads.every((thread) => thread.timeline) ? "in order of time" : "totals by state; --timeline records their order";
  const node = element("div", {}, table(["", ["", "wide"], ["On the CPU", "number"]], [
    ["Held up by", laneWithKey(piecesOf(PARTS, record.breakdown), whole), ""],
    ["Phases", laneWithKey(phases, whole), duration(record.cpu.on_cpu_ns)],
    [element("span", {className: "quiet"}, "Threads"), element("span", {className: "quiet"}, order), ""],
    ...threads.slice(0, limit).map((thread) => [
      [thread.name ?? "?", element("span", {className: "quiet"}, ` ${thread.tid}`)],
      lane(threadPieces(thread, whole), whole), duration(thread.on_cpu_ns)]),
    ["", Object.entries(STATES).filter(([state]) => threads.some((thread) => thread[`${state}_ns`]))
      .map(([state, label]) => key(state, label)), ""]]));
  if (threads.length > limit) {
    node.append(element("button", {onclick: () => node.replaceWith(pauseTable(record, Infinity))},
                        `Show all ${count(threads.length)} threads`));
  }
  return node;
}

function pauseFacts(record) {
  const {cpu, requester} = record;
  return [
    ...record.gc.map((gc) => `${gc.kind ?? "a"} GC #${gc.id ?? "?"} (${gc.cause ?? "cause unknown"})` +
      (gc.heap_before_bytes == null ? "" : `, ${megabytes(gc.heap_before_bytes)} → ${megabytes(gc.heap_after_bytes)}`)),
    requester?.client ? `asked for by ${requester.client.comm ?? "a tool"} (PID ${requester.client.pid ?? "?"})`
      : requester && `asked for by “${requester.thread}”`,
    record.work && `work, by ${count(record.samples)} samples: ` +
      Object.entries(record.work).map(([name, ns]) => `${name.replaceAll("_", " ")} ${duration(ns)}`).join(", "),
    cpu.user_ns != null && `user ${duration(cpu.user_ns)}, system ${duration(cpu.system_ns)}`,
    record.release_ns > 0 && `release ${duration(record.release_ns)}`,
  ].filter(Boolean).join(" · ");
}

const stackSection = (title, stack) => stack ? [element("h3", {}, `${title}, innermost first`), element("pre", {}, stack.join("\n"))] : null;

function showDetail(pause, [record, culprit]) {
  const {verdict} = record;
  byId("detail").replaceChildren(element("div", {},
    element("h2", {}, `${record.operation ?? "A pause"}: ${duration(record.duration_ns)}`,
            element("span", {className: "quiet"}, `${stamp(pause.us)} UTC · ${jvmName(pause.jvm)}`)),
    element("p", {id: "verdict"}, element("strong", {}, causeLabel(pause.cause)),
            verdict.share == null ? "" : ` for ${percent(verdict.share, 1)} of it`, culprit ? `: ${culprit}` : ""),
    verdict.notes.map((note) => element("p", {}, `Note: ${note.text}`)),
    element("p", {className: "quiet"}, pauseFacts(record)),
    pauseTable(record, LANES_AT_FIRST),
    stackSection("Kernel stack", verdict.culprit?.kernel_stack),
    stackSection("The late thread's stack", verdict.culprit?.java_stack),
    stackSection("The requester's stack", record.requester?.java_stack)));
  byId("detail").hidden = false;
}
