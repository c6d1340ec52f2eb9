// The JVMs, by the time that each lost. The list scrolls, so that a fleet takes no more room than a few.
import {bar, byId, causeLabel, element, figure, fill, heading, meter, name, quiet, table, tableRow} from "dom.js";
import {chiefLoss, outsideTime} from "losses.js";
import {exitTime} from "notices.js";
import {clock, jvms} from "recording.js";
import {timeLost, timeTraced} from "stretch.js";
import {go, link} from "view.js";
import {capital, count, duration, highest, joined, percent, placeOf, processOf, sum} from "words.js";

const COLUMNS = [name("JVM"), name("Pod or unit"), figure("Collector"), meter(), figure("Time lost"),
                 figure("Of the time"), figure("Outside pauses"), figure("Pauses"), name("Chief cause")];

function rowOf({jvm, summaries, lost}, most, scene) {
  const [{about}, chief, exit, traced] = [jvm, chiefLoss(summaries), exitTime(jvm), timeTraced(summaries)];
  const process = joined(", ", processOf(about), exit != null && `exited ${clock(exit)}`);
  const row = tableRow(COLUMNS, [
    [link(about.name ?? "JVM", {jvm}), " ", quiet(process)],
    placeOf(about) ?? "", about.collector ?? "–", bar(lost, most), duration(lost),
    percent(Math.min(lost, traced), traced), duration(outsideTime(summaries)),
    count(sum(summaries, (summary) => summary.pauses)),
    chief?.cause ? causeLabel(chief.cause, capital(chief.label)) : capital(chief?.label ?? "–")]);
  row.classList.toggle("chosen", jvm === scene.jvm);
  return row;
}

export function showRanking(scene) {
  if (jvms.length < 2) return;
  const ranked = jvms.map((jvm) => {
    const summaries = jvm.runs.map((run) => scene.summaryOf.get(run));
    return {jvm, summaries, lost: timeLost(summaries)};
  }).sort((a, b) => b.lost - a.lost);
  const most = highest(ranked, ({lost}) => lost);
  const old = byId("ranking").querySelector(".scrolls");
  const [scrollTop, hadFocus] = [old?.scrollTop ?? 0, old?.contains(document.activeElement)];
  const list = element("div", {className: "scrolls"}, table(COLUMNS, ranked.map((entry) => rowOf(entry, most, scene))));
  const all = element("button", {id: "all-jvms", disabled: !scene.jvm, onclick: () => go({jvm: null})}, "All JVMs");
  const title = heading(`${count(jvms.length)} JVMs, by time lost`, scene.range && "in this stretch");
  title.append(" ", all);
  fill("ranking", title, list);
  list.scrollTop = scrollTop;
  if (hadFocus) list.querySelector(".chosen a")?.focus({preventScroll: true});
}
