import { legend, ticksOf } from "./charts.js";
import { kindLabel, least, most, opText, percentText, timeText } from "./data.js";
import { button, colourOf, drawnToFit, el, penFor } from "./dom.js";

const AXIS_HEIGHT = 20;
const LABEL_HEIGHT = 17;
const NARROWEST_VIEW = 2000;
const HINT = "Drag to move; Ctrl+wheel or a double click zooms. Keys: + − 0, and the arrows.";

/** The zoomable picture of the table `activity`. */
export function stripView(rows) {
  return new Strip(rows).node;
}

function lanesOf(rows) {
  let top = AXIS_HEIGHT;
  return [...Map.groupBy(rows, (row) => row.lane)].map(([name, parts]) => {
    const intervals = [...Map.groupBy(parts, (part) => part.offset_ns).values()].map((kinds) => ({
      from: kinds[0].offset_ns,
      to: kinds[0].offset_ns + kinds[0].duration_ns,
      kinds,
      longest: kinds.reduce((a, b) => (b.time_ns > a.time_ns ? b : a)),
    }));
    const lane = {
      name: name.replace("host", "CPU").replace("device", "GPU"),
      intervals,
      top: top + LABEL_HEIGHT,
      height: ["steps", "gloo"].includes(name) ? 18 : 40,
    };
    top = lane.top + lane.height + 4;
    return lane;
  });
}

const endOf = (row) => row.offset_ns + row.duration_ns;

class Strip {
  constructor(rows) {
    this.lanes = lanesOf(rows);
    this.whole = [least(rows.map((row) => row.offset_ns)), most(rows.map(endOf))];
    [this.from, this.to] = this.whole;
    this.chosenLane = this.lanes.length - 1;
    this.readout = el("p", { class: "readout", "aria-live": "polite" }, HINT);
    this.range = el("span", { class: "dim small" });
    this.canvas = el("canvas", {
      class: "strip",
      tabindex: 0,
      role: "img",
      "aria-label": `CPU and GPU activity over time. ${HINT}`,
      wheel: (event) => this.onWheel(event),
      dblclick: (event) => this.zoom(0.3, this.timeAt(event.offsetX)),
      pointerdown: (event) => this.onPointer(event),
      pointermove: (event) => this.onPointer(event),
      keydown: (event) => this.onKey(event),
    });
    const kinds = [...new Set(rows.map((row) => row.kind))]
      .filter((kind) => kind !== "step")
      .sort();
    this.node = el(
      "div",
      {},
      el(
        "div",
        { class: "tools" },
        button("Zoom in", () => this.zoom(0.4)),
        button("Zoom out", () => this.zoom(2.5)),
        button("All", () => this.show(...this.whole)),
        this.range,
      ),
      drawnToFit(el("div", {}, this.canvas), (width) => {
        this.width = width;
        this.draw();
      }),
      legend(kinds.map((kind) => [kind, kindLabel(kind)])),
      this.readout,
    );
  }

  timeAt(x) {
    return this.from + (x / this.width) * (this.to - this.from);
  }

  xOf(time) {
    return ((time - this.from) / (this.to - this.from)) * this.width;
  }

  show(from, to) {
    const [first, last] = this.whole;
    const length = Math.min(Math.max(to - from, NARROWEST_VIEW), last - first);
    this.from = Math.min(Math.max(from, first), last - length);
    this.to = this.from + length;
    this.draw();
  }

  zoom(factor, around = (this.from + this.to) / 2) {
    this.show(around - (around - this.from) * factor, around + (this.to - around) * factor);
  }

  move(share) {
    const time = share * (this.to - this.from);
    this.show(this.from + time, this.to + time);
  }

  // A plain wheel scrolls the page, as everywhere else.
  onWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(
      Math.exp(Math.max(-0.5, Math.min(0.5, event.deltaY / 200))),
      this.timeAt(event.offsetX),
    );
  }

  onPointer(event) {
    if (event.type === "pointerdown") this.canvas.setPointerCapture(event.pointerId);
    else if (event.buttons) this.move((this.pointerX - event.offsetX) / this.width);
    this.pointerX = event.offsetX;
    const lane = this.lanes.find(({ top, height }) => event.offsetY < top + height);
    if (lane) this.describe(lane, this.timeAt(event.offsetX));
  }

  stepCursor(share) {
    const [first, last] = this.whole;
    this.cursor = Math.min(Math.max(this.cursor + share * (this.to - this.from), first), last);
    if (this.cursor < this.from || this.cursor > this.to) this.move(10 * share);
  }

  onKey(event) {
    const turn = (by) => {
      this.chosenLane = (this.chosenLane + by + this.lanes.length) % this.lanes.length;
    };
    const action = {
      "+": () => this.zoom(0.5, this.cursor),
      "=": () => this.zoom(0.5, this.cursor),
      "-": () => this.zoom(2, this.cursor),
      0: () => this.show(...this.whole),
      ArrowLeft: () => this.stepCursor(-0.02),
      ArrowRight: () => this.stepCursor(0.02),
      ArrowUp: () => turn(-1),
      ArrowDown: () => turn(1),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!(this.cursor >= this.from && this.cursor <= this.to))
      this.cursor = (this.from + this.to) / 2;
    action();
    this.draw();
    this.describe(this.lanes[this.chosenLane], this.cursor);
  }

  describe(lane, time) {
    const interval = lane.intervals.find(({ from, to }) => from <= time && time < to);
    const part = ({ kind, name, time_ns, duration_ns }) =>
      `${kindLabel(kind)}${time_ns < duration_ns ? ` ${percentText((100 * time_ns) / duration_ns)}` : ""}${name === null ? "" : ` (${opText(name).slice(0, 90)})`}`;
    this.readout.textContent = interval
      ? `${lane.name}, ${timeText(interval.to - interval.from)} from ${timeText(interval.from)}: ${interval.kinds.map(part).join("; ")}`
      : HINT;
  }

  draw() {
    const last = this.lanes.at(-1);
    const pen = penFor(this.canvas, this.width, last.top + last.height + 2);
    this.range.textContent = `${timeText(this.to - this.from)} of ${timeText(this.whole[1] - this.whole[0])}`;
    const ticks = ticksOf(this.from, this.to, this.width / 110);
    const [unit, size] = [
      ["s", 1e9],
      ["ms", 1e6],
      ["µs", 1e3],
    ].find(([, ns]) => this.to >= ns) ?? ["ns", 1];
    for (const tick of ticks) {
      pen.fillStyle = colourOf("dim");
      pen.fillText(`${tick / size} ${unit}`, this.xOf(tick) + 4, 8);
      pen.fillRect(this.xOf(tick), 2, 1, 14);
    }
    for (const lane of this.lanes) {
      pen.fillStyle = colourOf("dim");
      pen.fillText(lane.name, 0, lane.top - 8);
      const visible = lane.intervals.filter(({ from, to }) => to > this.from && from < this.to);
      this.fillLane(pen, lane, visible);
      for (const interval of visible) this.label(pen, lane, interval);
    }
    if (this.cursor === undefined) return;
    const { top, height } = this.lanes[this.chosenLane];
    pen.fillStyle = colourOf("text");
    pen.fillRect(this.xOf(this.cursor) - 1, top - 4, 2, height + 8);
  }

  // Each column of pixels is split by the kinds' shares of its time, so nothing short is lost or
  // drawn too wide.
  fillLane(pen, lane, intervals) {
    const shares = new Map();
    for (const { from, to, kinds } of intervals) {
      const [left, right] = [Math.max(0, this.xOf(from)), Math.min(this.width, this.xOf(to))];
      for (const { kind, time_ns, duration_ns } of kinds) {
        if (!shares.has(kind)) shares.set(kind, new Float32Array(this.width));
        for (let x = Math.floor(left); x < right; x++) {
          shares.get(kind)[x] +=
            ((Math.min(right, x + 1) - Math.max(left, x)) * time_ns) / duration_ns;
        }
      }
    }
    const filledTo = new Float32Array(this.width).fill(lane.top + lane.height);
    const isIdle = (kind) => kind.startsWith("idle") || kind === "python";
    for (const kind of [...shares.keys()].sort(
      (a, b) => isIdle(a) - isIdle(b) || a.localeCompare(b),
    )) {
      pen.fillStyle = colourOf(kind);
      for (const [x, share] of shares.get(kind).entries()) {
        filledTo[x] -= share * lane.height;
        if (share > 0) pen.fillRect(x, filledTo[x], 1, share * lane.height);
      }
    }
  }

  label(pen, lane, { from, to, longest }) {
    const left = Math.max(0, this.xOf(from));
    const room = Math.min(this.width, this.xOf(to)) - left;
    if (room < 12) return;
    pen.fillStyle = colourOf("card");
    pen.fillRect(this.xOf(from), lane.top, 1, lane.height);
    if (room < 45 || longest.name === null) return;
    const name = (longest.kind.startsWith("idle") ? "waiting for " : "") + opText(longest.name);
    const fits = Math.floor((room - 8) / 6.2);
    const isPale = /^(idle|step|waiting)/.test(longest.kind);
    pen.fillStyle = isPale ? colourOf("text") : "#0d1117";
    pen.fillText(
      name.length > fits ? `${name.slice(0, fits - 1)}…` : name,
      left + 4,
      lane.top + lane.height / 2,
      room - 6,
    );
  }
}
