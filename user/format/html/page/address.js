// The view as the page's address, such as #jvm=ID&since=TIME&until=TIME&pause=TIME. An event goes by its
// time, so a link also works in another report of the same JVM.
import {events} from "events.js";
import {jvms, parseTime, stamp} from "recording.js";

const KEYS = {pause: "pause", open_pause: "open", collection: "cycle", phase: "phase", stall: "stall",
              holdup: "holdup", handshake: "handshake"};

const brief = (time) => stamp(time).replace(/\.?(000)+Z$/, "Z");
export const rangeOptions = ([from, until]) => `--since ${brief(from)} --until ${brief(until)}`;

function eventsAt(type, time) {
  let [low, high] = [0, events.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (events[middle].time < time) low = middle + 1;
    else high = middle;
  }
  while (events[high]?.time === time) high++;
  return events.slice(low, high).filter((event) => event.type === type);
}

// Events of one type at the same time are told apart by a suffix: ~1, ~2 and so on.
export function addressOf({jvm, range, event, flamesOne}) {
  const twin = event && eventsAt(event.type, event.time).indexOf(event);
  return `#${[
    jvm && `jvm=${encodeURIComponent(jvm.id)}`,
    range && `since=${brief(range[0])}&until=${brief(range[1])}`,
    event && `${KEYS[event.type]}=${stamp(event.time)}${twin ? `~${twin}` : ""}`,
    flamesOne && "flame=pause",
  ].filter(Boolean).join("&")}`;
}

// `missing` names what the address asks for and this report does not have.
export function viewAt(hash) {
  const asked = new URLSearchParams(hash.slice(1).replaceAll("+", "%2B"));
  const jvm = jvms.find(({id}) => id === asked.get("jvm"));
  const [from, until] = ["since", "until"].map((key) => parseTime(asked.get(key)));
  const range = from != null && until != null && from < until ? [from, until] : null;
  const [type, key] = Object.entries(KEYS).find(([, name]) => asked.has(name)) ?? [];
  const [time, twin] = asked.get(key)?.split("~") ?? [];
  const event = type && eventsAt(type, parseTime(time))[Number(twin ?? 0)];
  const missing = [asked.has("jvm") && !jvm && "a JVM", type && !event && "an event",
                   (asked.has("since") || asked.has("until")) && !range && "a stretch"].filter(Boolean);
  return {jvm: jvm ?? null, range, event: event ?? null, flamesOne: asked.get("flame") === "pause", missing};
}
