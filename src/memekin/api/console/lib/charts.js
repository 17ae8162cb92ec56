// Charts in SVG, drawn at their real size so that text stays readable on a phone.

import { fill, h, svg } from "./dom.js";
import { number } from "./format.js";

const HEIGHT = 200;
const MARGIN = { top: 10, right: 6, bottom: 24 };
const LETTER_WIDTH = 7;
const ROOM_FOR_A_LABEL = 76;
const WIDEST_BAR = 36;
const MOST_DOTS = 31;
const MOVES = { ArrowLeft: -1, ArrowRight: 1, PageUp: -7, PageDown: 7, Home: -Infinity, End: Infinity };

/**
 * Stacked bars or lines over some steps.
 * A step is `{ name, label }`, its long and its short name. A series is `{ name, color, values }`,
 * with null where it has no value. `tick` writes a value on the axis, and `format` elsewhere.
 */
export function chart({ title, steps, series, lines = false, format = number, tick = format, top, whole = !lines }) {
  const ticks = ticksUpTo(top ?? highest(series, lines), whole);
  const drawing = svg("svg", { height: HEIGHT, "aria-hidden": true });
  const tip = h(".tip", { role: "status", hidden: true });
  const label = `${title}. The arrow keys move through it.`;
  const plot = h(".plot", { tabindex: 0, role: "group", "aria-label": label }, drawing, tip);
  const cursor = svg("rect.cursor", { y: MARGIN.top, height: HEIGHT - MARGIN.top - MARGIN.bottom, width: 0 });
  let scale;

  new ResizeObserver(() => {
    if (!plot.clientWidth) return;
    scale = scaleOf(plot.clientWidth, steps.length, ticks, tick);
    const marks = lines ? series.map((each) => line(each, scale)) : bars(series, scale);
    fill(drawing, cursor, valueAxis(ticks, tick, scale), stepAxis(steps, scale), marks);
  }).observe(plot);

  const point = (index) => {
    tip.hidden = index === null;
    cursor.setAttribute("width", index === null ? 0 : scale.band);
    if (index === null) return;
    cursor.setAttribute("x", scale.x(index) - scale.band / 2);
    const rows = series.map((each) => h("div", key(each), h("b", shown(each.values[index], format))));
    fill(tip, h("strong", steps[index].name), rows);
    tip.style.left = `${besideTheCursor(scale.x(index), tip.offsetWidth, scale)}px`;
  };
  follow(plot, steps.length, (x) => Math.floor((x - scale.left) / scale.band), point);
  return h("figure.chart", series.length > 1 && h(".legend", series.map(key)), plot, table(title, steps, series, format));
}

/** Counts by name, as bars that lie down. An entry is `{ name, value, color }`. */
export function ranking(entries) {
  const most = Math.max(...entries.map(({ value }) => value));
  const rows = entries.map(({ name, value, color }) => {
    const bar = h("span.bar", { style: { width: `${(100 * value) / most}%`, background: color } });
    return h("li", h("span", name), h("span.track", bar), h("b", number(value)));
  });
  return h("ul.ranking", rows);
}

/** Tell `point` which step the pointer or the keyboard is at, or null for none. */
function follow(plot, count, indexAt, point) {
  let current = count - 1;
  const move = (index) => point((current = Math.max(0, Math.min(index, count - 1))));
  plot.onpointerdown = plot.onpointermove = (event) => move(indexAt(event.clientX - plot.getBoundingClientRect().left));
  plot.onpointerleave = (event) => event.pointerType === "mouse" && point(null);
  plot.onfocus = () => move(current);
  plot.onblur = () => point(null);
  plot.onkeydown = (event) => {
    if (event.key === "Escape") point(null);
    if (!(event.key in MOVES)) return;
    event.preventDefault();
    move(current + MOVES[event.key]);
  };
}

function highest(series, lines) {
  const together = lines ? (values) => Math.max(...values) : (values) => values.reduce((a, b) => a + b);
  return Math.max(0, ...series[0].values.map((_, index) => together(series.map(({ values }) => values[index] ?? 0))));
}

/** From 0, in round steps. */
function ticksUpTo(most, whole) {
  const rough = Math.max((most || 1) / 4, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, whole ? 3 : 2.5, 5, 10].find((factor) => factor * power >= rough) * power;
  return Array.from({ length: Math.ceil((most || 1) / step) + 1 }, (_, index) => index * step);
}

function scaleOf(width, count, ticks, tick) {
  const left = Math.max(...ticks.map((value) => tick(value).length)) * LETTER_WIDTH + 12;
  const band = (width - left - MARGIN.right) / count;
  const floor = HEIGHT - MARGIN.bottom;
  const x = (index) => left + band * (index + 0.5);
  const y = (value) => floor - ((floor - MARGIN.top) * value) / ticks.at(-1);
  return { width, left, band, x, y };
}

function valueAxis(ticks, tick, { width, left, y }) {
  return ticks.map((value) => [
    svg(value ? "line.rule" : "line.base", { x1: left, x2: width - MARGIN.right, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, tick(value)),
  ]);
}

/** Of a run of steps with one label, only the first may show it. */
function stepAxis(steps, { width, x }) {
  let free = 0;
  return steps.map(({ label }, index) => {
    if (x(index) < free || label === steps[index - 1]?.label) return null;
    if (x(index) + (label.length * LETTER_WIDTH) / 2 > width) return null;
    free = x(index) + ROOM_FOR_A_LABEL;
    return svg("text", { x: x(index), y: HEIGHT - 5, "text-anchor": "middle" }, label);
  });
}

function bars(series, { band, x, y }) {
  const width = Math.max(1, Math.min(band * 0.72, WIDEST_BAR));
  return series[0].values.map((_, index) => {
    let below = 0;
    return series.map(({ values, color }) => {
      const [from, to] = [y(below), y((below += values[index]))];
      const place = { x: x(index) - width / 2, y: to, width, height: from - to, rx: Math.min(2, width / 4) };
      return values[index] > 0 && svg("rect", { ...place, style: { fill: color } });
    });
  });
}

function line({ values, color }, { x, y }) {
  const has = (index) => (values[index] ?? null) !== null;
  const path = values.map((value, index) => (has(index) ? `${has(index - 1) ? "L" : "M"}${x(index)} ${y(value)}` : ""));
  const dots = values.map((value, index) => {
    const isWanted = has(index) && (values.length <= MOST_DOTS || !(has(index - 1) || has(index + 1)));
    return isWanted && svg("circle", { cx: x(index), cy: y(value), r: 2.5, style: { fill: color } });
  });
  return [svg("path.line", { d: path.join(""), style: { stroke: color } }), dots];
}

function besideTheCursor(x, tipWidth, { width, band }) {
  const gap = Math.min(band, WIDEST_BAR) / 2 + 8;
  const left = x > width / 2 ? x - gap - tipWidth : x + gap;
  return Math.max(0, Math.min(left, width - tipWidth));
}

function table(title, steps, series, format) {
  const head = h("tr", h("th", { scope: "col" }, "When"), series.map(({ name }) => h("th", { scope: "col" }, name)));
  const rows = steps.map(({ name }, index) =>
    h("tr", h("th", { scope: "row" }, name), series.map(({ values }) => h("td", shown(values[index], format)))),
  );
  return h(".unseen", h("table", h("caption", title), h("thead", head), h("tbody", rows)));
}

const key = ({ name, color }) => h("span.key", h("span.dot", { style: { color } }), name);
const shown = (value, format) => (value === null ? "–" : format(value));
