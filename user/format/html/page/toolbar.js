// What is shown, in words: the JVM, the range, and the tab's title.
import {byId, element, put} from "dom.js";
import {clock, day, jvms} from "recording.js";
import {go} from "view.js";
import {SECOND, counted, duration, greatest, joined, jvmName, placeOf} from "words.js";

function rangeInWords([from, until]) {
  const digits = [0, 3, 6].find((some) => until - from >= 100 * SECOND / 10 ** some) ?? 6;
  const end = joined(" ", day(from) !== day(until) && day(until), clock(until, digits));
  return `${day(from)} ${clock(from, digits)} to ${end} UTC`;
}

function lengthInWords({range, extent, runs}) {
  const whole = extent && duration(extent[1] - extent[0]);
  const isPart = range && extent && range[1] - range[0] < extent[1] - extent[0];
  if (range) return joined(" of ", duration(range[1] - range[0]), isPart && whole);
  return `whole ${runs.some((run) => run.summary.recomputed) ? "report" : "run"}, ${whole}`;
}

function titleOf(scene) {
  const [first] = scene.jvms;
  const who = scene.jvms.length === 1 ?
    joined(" ", first.about.name ?? "JVM", placeOf(first.about) ?? `PID ${first.about.pid ?? "?"}`) :
    counted(scene.jvms.length, "JVM");
  const finding = greatest(scene.runs.flatMap((run) => run.summary.findings), (found) => found.lost_ns);
  return joined(" · ", who, !scene.range && finding?.code, scene.shown && rangeInWords(scene.shown), "gcbpf");
}

export function showToolbar(scene) {
  const about = scene.jvms.length === 1 && scene.jvms[0].about;
  byId("jvm").value = jvms.indexOf(scene.jvm);
  put(byId("range"), scene.shown && [`${rangeInWords(scene.shown)} · `, element("b", {}, lengthInWords(scene))]);
  byId("whole").hidden = !scene.range;
  byId("toolbar").classList.toggle("zoomed", Boolean(scene.range));
  byId("about").textContent = about ?
    joined(" · ", jvmName(scene.jvms[0]), about.java_version && `Java ${about.java_version}`, about.collector) :
    counted(scene.jvms.length, "JVM");
  document.title = titleOf(scene);
}

const choices = jvms.map((jvm, value) => element("option", {value}, jvmName(jvm)))
  .sort((a, b) => a.text.localeCompare(b.text, "en", {numeric: true}));
put(byId("jvm"), element("option", {value: -1}, `All JVMs (${jvms.length})`), choices);
byId("jvm").hidden = jvms.length < 2;
byId("jvm").onchange = () => go({jvm: jvms[byId("jvm").value] ?? null});
byId("whole").onclick = () => go({range: null});
