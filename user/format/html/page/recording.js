// Reads what html.c put in the page. A time is in nanoseconds since the recording's first whole second.
import {SECOND, groups} from "words.js";

const scripts = (className) => [...document.querySelectorAll(`script.${className}`)];

async function linesOf(script) {
  if (script.type === "application/json") return [script.textContent];
  const text = atob(script.textContent);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(stream).text()).trimEnd().split("\n");
}

async function itemsOf(className) {
  const batches = [];
  for (const script of scripts(className)) batches.push(JSON.parse(`[${await linesOf(script)}]`));
  return batches.flat();
}

const framing = await itemsOf("framing");
const firstSecond = framing.find((item) => item.second)?.second ?? 0;

// RFC 3339, with that many digits of the second.
export function stamp(time, digits = 9) {
  const seconds = Math.floor(time / SECOND);
  const fraction = String(Math.floor(time - seconds * SECOND)).padStart(9, "0").slice(0, digits);
  return `${new Date((firstSecond + seconds) * 1000).toISOString().slice(0, 19)}${digits ? "." : ""}${fraction}Z`;
}

export const clock = (time, digits = 0) => stamp(time, digits).slice(11, -1);
export const day = (time) => stamp(time, 0).slice(0, 10);

export function parseTime(text) {
  const [, seconds, fraction = "", zone] = /^(\d{4}-.{14})(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/.exec(text ?? "") ?? [];
  const ms = Date.parse(seconds + zone);
  return Number.isNaN(ms) ? null : (ms / 1000 - firstSecond) * SECOND + Number(fraction.padEnd(9, "0"));
}

// A run is one JVM from its first record to its summary. A JVM has several if it was traced again.
function readRuns() {
  const runs = [];
  for (const {run, record, second, words} of framing.filter((item) => item.run != null)) {
    runs[run] ??= {rows: [], since: parseTime(record.time), time: (second - firstSecond) * SECOND, drift: 0};
    if (record.type === "jvm") runs[run].about = record;
    if (record.type === "summary") Object.assign(runs[run], {summary: record, words});
  }
  return runs;
}

// `start` is by the JVM's monotonic clock, which tells exactly what overlaps.
function place(row, number, run) {
  Object.assign(row, {number, run, time: null, start: null});
  if (row.step != null) row.time = run.time += row.step;
  if (row.drift != null) {
    run.drift += run.hasStart ? row.drift : 0;
    run.hasStart = true;
    row.start = row.time + run.drift;
  }
  run.rows.push(row);
}

function findDetails() {
  const places = new Map();
  for (const script of scripts("details")) {
    let number = 0;
    script.dataset.events.trim().split(" ").forEach((step, line) => places.set(number += Number(step), {script, line}));
  }
  return places;
}

const allRuns = readRuns();
(await itemsOf("rows")).forEach((row, number) => place(row, number, allRuns[row.run]));
const records = (type) => framing.map(({record}) => record).filter((record) => record?.type === type);
const details = findDetails();

export const runs = allRuns.filter((run) => run.summary);
export const jvms = [...groups(runs, (run) => run.about.jvm_id)].map(([id, own]) => {
  const jvm = {id, runs: own, about: own.at(-1).about};
  for (const run of own) run.jvm = jvm;
  return jvm;
});
export const headers = records("header");
export const refusals = records("untraceable");
// [the caller's number, name], by number.
export const frames = [null, ...await itemsOf("frames")];
export const cutSamples = framing.at(-1).cut_samples;

export const hasDetail = (number) => details.has(number);

// Resolves to [the whole record, who or what held it up, who asked for it].
export async function loadDetail(number) {
  const {script, line} = details.get(number);
  return JSON.parse((await linesOf(script))[line]);
}
