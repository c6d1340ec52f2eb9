// Puts the page together: the answer first, then the evidence.
import {showBreakdowns} from "breakdowns.js";
import {prepareDetail} from "detail.js";
import {byId, keepInPlace} from "dom.js";
import {showFindings} from "findings.js";
import {showFlame} from "flame.js";
import {showLosses} from "losses.js";
import {showNotices} from "notices.js";
import {showRanking} from "ranking.js";
import {showTimeline} from "timeline.js";
import {showToolbar} from "toolbar.js";
import {chosenEvent, currentScene, onChange, view} from "view.js";

const PAPER_WIDTH = 720;

let shownScene;
let touched;
let changes = 0;

// The section that was just used, or else the one at the top of the window.
function anchor() {
  const isVisible = (section) => {
    const {top, bottom} = section.getBoundingClientRect();
    return bottom > byId("toolbar").offsetHeight && top < innerHeight;
  };
  return [touched, ...document.querySelectorAll("section")].find((section) => section && isVisible(section));
}

function reveal(id) {
  document.documentElement.style.scrollPaddingTop = `${byId("toolbar").offsetHeight}px`;
  byId(id).scrollIntoView();
}

async function show({reveals}) {
  const [scene, event, change] = [currentScene(), chosenEvent(), ++changes];
  document.body.ariaBusy = "true";
  const fillDetail = await prepareDetail(event);
  if (change !== changes) return;
  keepInPlace(anchor(), () => {
    if (scene !== shownScene) {
      for (const part of [showFindings, showLosses, showNotices, showRanking, showBreakdowns]) part(scene);
    }
    shownScene = scene;
    showToolbar(scene);
    showTimeline(scene, event);
    fillDetail();
    showFlame(scene, event);
  });
  if (reveals) reveal(reveals);
  document.body.ariaBusy = "false";
}

// On paper nothing can be unfolded, and the chart has the paper's width.
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const details of unfolded) details.open = true;
  showTimeline(currentScene(), chosenEvent(), PAPER_WIDTH);
});
addEventListener("afterprint", () => {
  for (const details of unfolded) details.open = false;
  showTimeline(currentScene(), chosenEvent());
});

history.scrollRestoration = "manual";
addEventListener("pointerdown", ({target}) => (touched = target.closest("section")), true);
onChange(show);
byId("loading").remove();
show({reveals: view.event && "timeline"});
