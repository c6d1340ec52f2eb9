// The wall time in which some thread stalled, outside pauses and holdups. The arithmetic is that of
// model/spans.c and model/time_lost.c, step for step, so that a stretch has the figure that `report` gives it.

const MAX_SPANS = 256;
const GRAIN_NS = 2e6;

export const scaled = (amount, part, whole) => (whole > 0 ? Math.trunc(amount * (part / whole)) : 0);

const merged = (a, b) =>
  ({from: Math.min(a.from, b.from), until: Math.max(a.until, b.until), ns: a.ns + b.ns, latest: b.latest});

// `ns` of each span were lost, taken to be spread evenly.
class Spans {
  constructor() {
    this.spans = [];
  }

  get end() {
    return this.spans.at(-1)?.latest ?? -Infinity;
  }

  add(from, until, ns) {
    const {spans} = this;
    const [last, span] = [spans.at(-1), {from, until, ns, latest: Math.max(until, this.end)}];
    if (ns <= 0 || until <= from) return;
    if (last && from >= last.from && until - last.from <= GRAIN_NS) {
      spans[spans.length - 1] = merged(last, span);
      return;
    }
    if (spans.length === MAX_SPANS) {
      const older = Array.from({length: MAX_SPANS / 4}, (_, at) => merged(spans[2 * at], spans[2 * at + 1]));
      spans.splice(0, MAX_SPANS / 2, ...older);
    }
    spans.push(span);
  }

  within(from, until) {
    let ns = 0;
    for (let at = this.spans.length - 1; at >= 0 && this.spans[at].latest > from; at--) {
      const span = this.spans[at];
      const shared = Math.min(until, span.until) - Math.max(from, span.from);
      ns += scaled(span.ns, Math.max(shared, 0), span.until - span.from);
    }
    return Math.min(ns, Math.max(until - from, 0));
  }
}

// Each part has a `start`, a `span` and the `ns` lost in it, and `isStall` unless it held the whole process.
export function stalledTime(parts) {
  const [whole, stalled] = [new Spans(), new Spans()];
  let total = 0;
  for (const {isStall, start, span, ns} of parts.filter((part) => part.start != null && part.ns > 0)) {
    const end = start + span;
    if (!isStall) {
      total -= Math.min(scaled(ns, stalled.within(start, end), span), total);
      whole.add(start, end, ns);
      continue;
    }
    const fresh = ns - stalled.within(start, end);
    const tail = ns === span ? end - Math.max(Math.min(stalled.end, end), start) : 0;
    total += Math.max(scaled(fresh, span - whole.within(start, end), span), 0);
    stalled.add(start, end - tail, fresh - tail);
    stalled.add(end - tail, end, tail);
  }
  return total;
}
