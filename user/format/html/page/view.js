// What is being looked at. Every change goes through the address, so reloading and Back work.
import {addressOf, viewAt} from "address.js";
import {element} from "dom.js";
import {events, extentOf, isPause, overlaps} from "events.js";
import {jvms, runs} from "recording.js";
import {summarise} from "stretch.js";
import {greatest} from "words.js";

const NARROWEST_NS = 10e3;

// `jvm`, `range` and `event` are null for all JVMs, the whole run and the longest event in view.
export const view = viewAt(location.hash);
let listener;
let scene;

// All that follows from the JVM and the range.
export function currentScene() {
  const {jvm, range} = view;
  const isSameRange = scene && `${scene.range}` === `${range}`;
  const missing = `${view.missing}`;
  if (isSameRange && scene.jvm === jvm && scene.missing === missing) return scene;
  const summaryOf = isSameRange ? scene.summaryOf : new Map(runs.map((run) => [run, summarise(run, range)]));
  const ownRuns = jvm?.runs ?? runs;
  const allEvents = jvm ? events.filter((event) => event.run.jvm === jvm) : events;
  const extent = extentOf(ownRuns, allEvents);
  const inView = range ? allEvents.filter((event) => overlaps(event, range)) : allEvents;
  const lost = inView.filter((event) => isPause(event) || event.type === "stall" || event.type === "holdup");
  scene = {
    jvm, range, extent, missing, allEvents, summaryOf, runs: ownRuns, jvms: jvm ? [jvm] : jvms, events: inView,
    shown: range ?? extent, summaries: ownRuns.map((run) => summaryOf.get(run)),
    longest: greatest(lost, (event) => event.ns ?? 0) ?? inView[0],
  };
  return scene;
}

export const chosenEvent = () => view.event ?? currentScene().longest;

// A chosen event that is no longer in view is deselected.
function changed(change) {
  const next = {...view, ...change, missing: []};
  const {event, jvm, range} = next;
  if (event && ((jvm && event.run.jvm !== jvm) || (range && !overlaps(event, range)))) next.event = null;
  return next;
}

// `how` may have `replaces`, to leave no step for Back, and `reveals`, the id of a section to scroll to.
export function go(change, how = {}) {
  const address = addressOf(Object.assign(view, changed(change)));
  if (address !== (location.hash || "#")) history[how.replaces ? "replaceState" : "pushState"](null, "", address);
  listener(how);
}

// Rounded outwards to a fraction of its length, for an address that can be read.
export function rangeAround(from, until) {
  const {extent} = currentScene();
  const width = Math.max(until - from, NARROWEST_NS);
  const grain = 10 ** Math.min(Math.floor(Math.log10(width / 200)), 9);
  const left = Math.max(Math.min((from + until - width) / 2, extent[1] - width), extent[0]);
  if (width >= extent[1] - extent[0]) return null;
  return [Math.floor(left / grain) * grain, Math.ceil((left + width) / grain) * grain];
}

export const link = (text, change, how) => element("a", {
  href: addressOf(changed(change)),
  onclick(click) {
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    go(change, how);
  },
}, text);

export const eventLink = (text, event) => link(text, {event}, {reveals: "detail"});

export function onChange(show) {
  listener = show;
  addEventListener("popstate", () => {
    Object.assign(view, viewAt(location.hash));
    show({});
  });
}
