// Numbers and names as people read them.
import {ACTIVITIES, CAUSES} from "tables.js";

export const SECOND = 1e9;

export const length = (item) => item.ns ?? 0;
export const sum = (items, value) => items.reduce((total, item) => total + (value(item) ?? 0), 0);
// `highest` returns the largest value, and `greatest` the item that has it.
export const highest = (items, value) => items.reduce((best, item) => Math.max(best, value(item) ?? 0), 0);
export const greatest = (items, value) =>
  items.reduce((best, item) => (best === undefined || value(item) > value(best) ? item : best), undefined);

export function groups(items, keyOf) {
  const found = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (found.has(key)) found.get(key).push(item);
    else found.set(key, [item]);
  }
  return found;
}

// A later release may have causes and activities that this one does not know.
export const causeOf = (name) => (Object.hasOwn(CAUSES, name) ? CAUSES[name] : CAUSES.unknown);
export const activityLabel = (name) => (Object.hasOwn(ACTIVITIES, name) ? ACTIVITIES[name] : name);

const UNITS = [[7200e9, 3600e9, "h"], [120e9, 60e9, "min"], [1e9, 1e9, "s"], [1e6, 1e6, "ms"], [1e3, 1e3, "µs"]];

export function duration(ns) {
  if (ns == null) return "–";
  const [, one, unit] = UNITS.find(([least]) => ns >= least * 0.9995) ?? [0, 1, "ns"];
  return ns ? `${+(ns / one).toPrecision(3)}\u00a0${unit}` : "0";
}

export const count = (number) => number?.toLocaleString("en") ?? "–";
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// Rounded down, as the GC log does.
export function size(bytes) {
  if (bytes == null) return "–";
  const [unit, name] = [[2 ** 30, "GB"], [2 ** 20, "MB"], [2 ** 10, "KB"]].find(([one]) => bytes >= one) ?? [1, "B"];
  const steps = bytes < 10 * unit ? 100 : bytes < 100 * unit ? 10 : 1;
  return bytes ? `${Math.floor(bytes / unit * steps) / steps}\u00a0${name}` : "0";
}

export function percent(part, whole) {
  if (!whole) return "–";
  return part > 0 && part < whole / 1e4 ? "<0.01%" : `${+(100 * part / whole).toPrecision(part < whole / 10 ? 2 : 3)}%`;
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const joined = (separator, ...pieces) => pieces.filter(Boolean).join(separator);

export function placeOf(about) {
  const container = about.container_name ?? about.container_id?.replace(/^([0-9a-f]{12})[0-9a-f]{52}$/, "$1");
  const pod = about.k8s_pod && `pod ${joined("/", about.k8s_namespace, about.k8s_pod)}`;
  return joined(", ", pod, container && `container ${container}`) || about.unit;
}

export const processOf = (about) => joined(" on ", `PID ${about.pid ?? "?"}`, about.host);
export const jvmName = ({about}) => `${about.name ?? "JVM"} (${joined(", ", placeOf(about), processOf(about))})`;

export const stallLabel = (kind) => (kind === "jni_critical" ? "JNI critical" : kind ?? "other");

export function openLabel(endedBy) {
  if (endedBy === "release") return "a pause that began earlier";
  return endedBy === "jvm_exit" ? "a pause that the JVM died in" : "a pause that has not ended";
}
