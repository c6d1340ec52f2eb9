// The page's building blocks. Text from a recording enters it only as text nodes.
import {capital, causeOf} from "words.js";

export const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of present(children)) node.append(child);
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of present(children)) node.append(child);
  return node;
}

export const quiet = (...children) => element("span", {className: "quiet"}, children);
export const paragraph = (...children) => element("p", {}, children);
export const heading = (title, note) => element("h2", {}, title, note ? [" ", quiet(note)] : null);
export const put = (node, ...children) => node.replaceChildren(...present(children));

// A section with nothing in it is hidden.
export function fill(id, ...children) {
  put(byId(id), children);
  byId(id).hidden = !byId(id).hasChildNodes();
}

export const bar = (part, whole, colour = "grey") => element("div", {
  className: "bar", style: `width:${whole ? Math.min(100 * part / whole, 100) : 0}%;background:var(--${colour})`});

export function causeLabel(name, text = capital(causeOf(name).label)) {
  const {colour, shape: d} = causeOf(name);
  const symbol = shape("svg", {viewBox: "-6.5 -6.5 13 13"}, shape("path", {d, fill: `var(--${colour})`}));
  return element("span", {className: "cause"}, symbol, text);
}

export const withFlags = (text) => text.split(/(-X[\w:+=-]+|-D[\w.]+=\w+|`[^`]+`)/)
  .map((piece, index) => (index % 2 ? element("code", {}, piece.replaceAll("`", "")) : piece));

const column = (className) => (title = "") => ({title, className});
export const [name, figure, meter, prose] = ["name", "figure", "meter", "prose"].map(column);

export const tableRow = (columns, cells, tag = "td") => element("tr", {}, cells.map((cell, at) => {
  const node = element(tag, {className: columns[at].className}, cell);
  node.dataset.title = columns[at].title;
  return node;
}));

const isWide = (columns) => columns.length > 4 || columns.filter(({className}) => className === "name").length > 1;

// On a narrow screen, each row of a wide table becomes a block.
export const table = (columns, rows) => element("table", {className: isWide(columns) ? "stacks" : ""},
  element("thead", {}, tableRow(columns, columns.map(({title}) => title), "th")),
  element("tbody", {}, rows.map((cells) => (cells instanceof Element ? cells : tableRow(columns, cells)))));

// What is above and below `anchor` changes its height, but the anchor stays under the pointer.
export function keepInPlace(anchor, change) {
  const [answer, main] = [byId("answer"), document.querySelector("main")];
  const before = anchor?.getBoundingClientRect().top;
  main.style.minHeight = `${main.offsetHeight}px`;
  answer.style.paddingBottom = "";
  change();
  const isBelow = anchor && !anchor.hidden && anchor !== answer;
  const wanted = scrollY + (isBelow ? anchor.getBoundingClientRect().top - before : 0);
  if (wanted < 0) answer.style.paddingBottom = `${-wanted}px`;
  main.style.minHeight = `${Math.max(wanted, 0) + innerHeight - main.offsetTop}px`;
  scrollTo(0, wanted);
}
