import { kindLabel, most, percentText, sum, timeText } from "./data.js";
import { drawnToFit, el, subheading, svg } from "./dom.js";

export function legend(entries) {
  const entry = ([colour, ...label]) =>
    el("li", {}, el("span", { class: "swatch", style: `background: var(--${colour})` }), label);
  return el("ul", { class: "legend" }, entries.map(entry));
}

/** `parts` have a `kind`, which gives the colour, and a `time`. */
export function stackedBar(title, parts) {
  const total = sum(parts, "time");
  const shown = parts.filter((part) => part.time > 0);
  const label = (part) => part.label ?? kindLabel(part.kind);
  const figures = (part) => ` ${timeText(part.time)}, ${percentText((100 * part.time) / total)}`;
  const piece = (part) =>
    el("span", {
      style: `flex: ${part.time / total}; background: var(--${part.kind})`,
      title: label(part) + figures(part),
    });
  return (
    total > 0 && [
      subheading(title, timeText(total)),
      el("div", { class: "stack", "aria-hidden": true }, shown.map(piece)),
      legend(
        shown.map((part) => [part.kind, label(part), el("span", { class: "dim" }, figures(part))]),
      ),
    ]
  );
}

/** A bar that fills a share, from 0 to 1, of its track. */
export const meter = (share, colour = "accent") =>
  el(
    "div",
    { class: "meter", "aria-hidden": true },
    el("div", { style: `width: ${100 * Math.min(share, 1)}%; background: var(--${colour})` }),
  );

const MOST_CHART_BARS = 10;

/** A bar for each of the longest `parts`, which have a `label` and a `time`. */
export function barChart(parts, total) {
  const sorted = parts.filter((part) => part.time > 0).sort((a, b) => b.time - a.time);
  const shown = sorted.length > MOST_CHART_BARS ? sorted.slice(0, MOST_CHART_BARS - 1) : sorted;
  const rest = total - sum(shown, "time");
  if (rest > 0) shown.push({ label: "the rest", time: rest, isRest: true });
  const longest = most(shown.map((part) => part.time));
  const line = ({ label, time, isRest }) =>
    el(
      "li",
      {},
      el("span", { class: "clipped" }, label),
      meter(time / longest, isRest ? "unknown" : "accent"),
      el("span", { class: "number" }, percentText((100 * time) / total)),
      el("span", { class: "number dim" }, timeText(time)),
    );
  return el("ul", { class: "bar-chart" }, shown.map(line));
}

export const tile = (figure, label, tone = "") =>
  el(
    "div",
    {},
    el("div", { class: `figure ${tone}` }, figure),
    el("div", { class: "dim small" }, label),
  );

/** Round values from `low` to `high`, at most about `count`. */
export function ticksOf(low, high, count) {
  const rough = Math.max((high - low) / count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, at) => (first + at) * step,
  );
}

function scaleOf({ low, high, isLog }, from, to) {
  const warp = isLog ? Math.log10 : (value) => value;
  return (value) =>
    from + ((to - from) * (warp(value) - warp(low))) / (warp(high) - warp(low) || 1);
}

function marksOf(axis, count) {
  if (!axis.isLog) return axis.ticks?.(count) ?? ticksOf(axis.low, axis.high, count);
  const [first, last] = [Math.ceil(Math.log10(axis.low)), Math.floor(Math.log10(axis.high))];
  return Array.from({ length: last - first + 1 }, (_, at) => 10 ** (first + at));
}

/** An axis has `low`, `high`, `text` and maybe `title` and `isLog`. `draw` gets both scales. */
export function plot({ label, height, across, up }, draw) {
  const holder = el("div", { style: `height: ${height}px` });
  return drawnToFit(holder, (width) => {
    const [left, right, top, bottom] = [
      58,
      width - 16,
      up.title ? 24 : 10,
      height - (across.title ? 36 : 22),
    ];
    const [x, y] = [scaleOf(across, left, right), scaleOf(up, bottom, top)];
    const text = (at, anchor, content) =>
      svg("text", { x: at[0], y: at[1], "text-anchor": anchor }, content);
    holder.replaceChildren(
      svg(
        "svg",
        { height, role: "img", "aria-label": label },
        marksOf(up, height / 40).map((value) => [
          svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
          text([left - 6, y(value) + 4], "end", value === 0 ? "0" : up.text(value)),
        ]),
        marksOf(across, width / 110).map((value) =>
          text([x(value), bottom + 15], "middle", across.text(value)),
        ),
        across.title && text([right, height - 3], "end", across.title),
        up.title && text([0, 11], "start", up.title),
        draw(x, y),
      ),
    );
  });
}
