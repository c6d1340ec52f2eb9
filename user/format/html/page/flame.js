// The flame graph of the sampled stacks: callers above, callees below, as wide as their samples.
import {byId, element, fill, heading, paragraph, put, quiet} from "dom.js";
import {titleOf} from "events.js";
import {cutSamples, frames} from "recording.js";
import {go, view} from "view.js";
import {count, counted, duration, percent} from "words.js";

const ROW = 19;
const NARROWEST = 0.003; // of the width

// Frames are numbered after their callers, so one pass from the end adds them all up.
function treeOf(pauses) {
  const samples = new Float64Array(frames.length);
  for (const {stacks = []} of pauses) {
    for (let at = 0; at < stacks.length; at += 2) samples[stacks[at]] += stacks[at + 1];
  }
  const callees = new Map();
  for (let frame = frames.length - 1; frame > 0; frame--) {
    const [caller] = frames[frame];
    if (!samples[frame]) continue;
    samples[caller] += samples[frame];
    if (!callees.has(caller)) callees.set(caller, []);
    callees.get(caller).push(frame);
  }
  return {samples, callees};
}

const nameOf = (frame) => frames[frame]?.[1] ?? "all";
const hueOf = (text) => 14 + [...text].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 41, 0);
const callersOf = (frame) => (frame ? [...callersOf(frames[frame][0]), frames[frame][0]] : []);

function draw(graph, status, tree, focus) {
  const {samples, callees} = tree;
  const boxes = [];
  let deepest = 0;
  const add = (frame, depth, left, width) => {
    const title = `${nameOf(frame)}: ${counted(samples[frame], "sample")}, ${percent(samples[frame], samples[0])}`;
    const tell = () => (status.textContent = title);
    deepest = Math.max(deepest, depth);
    boxes.push(element("button", {
      title, tabIndex: width < 0.05 ? -1 : 0, onpointerenter: tell, onfocus: tell,
      onclick: () => draw(graph, status, tree, frame === focus ? 0 : frame),
      style: `top:${depth * ROW}px;left:${100 * left}%;width:${100 * width}%;--hue:${hueOf(nameOf(frame))}`,
    }, nameOf(frame)));
  };
  const descend = (frame, depth, left) => {
    add(frame, depth, left, samples[frame] / samples[focus]);
    for (const callee of (callees.get(frame) ?? []).sort((a, b) => samples[b] - samples[a])) {
      if (samples[callee] >= NARROWEST * samples[focus]) descend(callee, depth + 1, left);
      left += samples[callee] / samples[focus];
    }
  };
  callersOf(focus).forEach((frame, depth) => add(frame, depth, 0, 1));
  descend(focus, callersOf(focus).length, 0);
  graph.style.height = `${(deepest + 1) * ROW}px`;
  put(graph, element("div", {}, boxes));
}

function graphOf(pauses) {
  const tree = treeOf(pauses);
  const [graph, status] = [element("div", {className: "graph"}), element("p", {className: "quiet status"})];
  if (!tree.samples[0]) return paragraph(quiet("No samples: a pause gets one only if a tick falls in it."));
  status.textContent = `${counted(tree.samples[0], "sample")}. Click a frame to widen it, and again to go back.`;
  draw(graph, status, tree, 0);
  return [status, element("div", {className: "scrolls"}, graph)];
}

let shown = {};

export function showFlame(scene, event) {
  if (frames.length < 2) return;
  const pause = event?.type === "pause" ? event : null;
  const one = view.flamesOne ? pause : null;
  if (shown.scene !== scene || shown.one !== one) {
    const isCounted = (each) => each.type === "pause" && (!scene.range || each.time >= scene.range[0]);
    const choice = (id, flamesOne, text) =>
      element("button", {id, ariaPressed: `${flamesOne === Boolean(one)}`, onclick: () => go({flamesOne})}, text);
    fill("flame", heading("Flame graph", one ? `${titleOf(one)}, ${duration(one.ns)}` : "of the work in pauses"),
      element("div", {className: "controls"}, choice("flame-all", false, scene.range ? "This stretch" : "Whole run"),
              choice("flame-one", true, "The chosen pause")),
      graphOf(one ? [one] : scene.events.filter(isCounted)),
      cutSamples > 0 &&
        paragraph(quiet(`To keep this page small, the stacks of ${count(cutSamples)} samples end early.`)));
  }
  shown = {scene, one};
  byId("flame-one").disabled = !pause;
}
