// Where the timeline's tracks lie on its canvas, and how they are drawn.

import { ticksOf } from "./charts.js";
import { opText } from "./data.js";
import { colourOf, penFor } from "./dom.js";

export const ROW_HEIGHT = 17;
export const RULER_HEIGHT = 22;
const TRACK_GAP = 5;
const HUES_OF_KIND = { op: [25, 30], frame: [255, 60], annotation: [305, 45], api_call: [195, 20] };
const KERNEL_HUES = { compute: [130, 50], communication: [210, 25], memcpy: [180, 15] };

/** A closed thread keeps its outermost ops, so that it does not look idle. */
export function rowsShown({ isOpen, depth, kind }) {
  if (isOpen) return Math.max(depth ?? 1, 1);
  return kind === "ops" ? 1 : 0;
}

/** Gives each track that is shown its `top` and `height`, and returns the height of all. */
export function layOut(tracks) {
  let top = RULER_HEIGHT;
  for (const track of tracks) {
    track.top = top;
    track.height = ROW_HEIGHT * Math.max(rowsShown(track), 1);
    top += track.height + TRACK_GAP;
  }
  return top;
}

function hashOf(text) {
  let hash = 7;
  for (let at = 0; at < text.length; at++) hash = (hash * 31 + text.charCodeAt(at)) % 9973;
  return hash / 9973;
}

const barColours = new Map();

// The hue tells the kind, and within that it keeps neighbours of different names apart.
function colourOfBar({ kind, label = "" }, track) {
  if (["steps", "path"].includes(track.kind)) return colourOf(kind);
  const key = `${kind} ${label}`;
  if (!barColours.has(key)) {
    const [hue, spread] = HUES_OF_KIND[kind] ?? KERNEL_HUES[kind] ?? [220, 0];
    const share = label ? hashOf(label) : 0.5;
    // Blue is darker than green of the same lightness: too dark for a label.
    const isDeep = kind in KERNEL_HUES && kind !== "communication";
    const lightness = (isDeep ? 46 : 66) + 12 * ((share * 7) % 1);
    barColours.set(key, `hsl(${hue + spread * share} ${spread ? 58 : 10}% ${lightness}%)`);
  }
  return barColours.get(key);
}

/** `view` has from, to, origin, gutter, width, height and scroll. */
export class TimelinePicture {
  constructor(canvas, view) {
    this.view = view;
    this.pen = penFor(canvas, view.width, view.height);
  }

  xOf(time) {
    const { from, to, gutter, width } = this.view;
    return gutter + ((time - from) / (to - from)) * (width - gutter);
  }

  yOf(track, row) {
    return track.top + (track.isOpen ? row * ROW_HEIGHT : 0) - this.view.scroll;
  }

  /** The left edge and the width, within the picture. */
  across({ start, duration }) {
    const left = Math.max(this.xOf(start), this.view.gutter - 2);
    const right = Math.min(this.xOf(start + duration), this.view.width + 2);
    return [left, right < left ? 0 : Math.max(right - left, 1)];
  }

  write(text, x, y, room) {
    const fits = Math.floor(room / 6);
    if (fits >= 3)
      this.pen.fillText(text.length > fits ? `${text.slice(0, fits - 1)}…` : text, x, y, room);
  }

  bars(track, isSought) {
    const { pen } = this;
    pen.fillStyle = colourOf("line");
    pen.fillRect(0, this.yOf(track, 0) - 3, this.view.width, 1);
    for (const [at, bars] of (track.rows ?? []).entries()) {
      if (track.firstRow + at >= rowsShown(track)) break;
      const y = this.yOf(track, track.firstRow + at);
      for (const bar of bars) {
        const [x, width] = this.across(bar);
        // Short bars are as pale as their pixels are empty.
        const filled = (bar.busy ?? bar.duration) / Math.max(bar.duration, this.view.timeOfPixel);
        pen.globalAlpha = (isSought(bar) ? 1 : 0.25) * (0.45 + 0.55 * Math.min(filled, 1));
        pen.fillStyle = colourOfBar(bar, track);
        pen.fillRect(x, y, width > 4 ? width - 1 : width, ROW_HEIGHT - 1);
        if (!bar.label || width < 24) continue;
        pen.fillStyle = bar.kind === "step" ? colourOf("text") : "#0d1117";
        this.write(
          track.kind === "path" ? opText(bar.label) : bar.label,
          x + 5,
          y + ROW_HEIGHT / 2,
          width - 8,
        );
      }
    }
    pen.globalAlpha = 1;
  }

  outline(track, place) {
    const [x, width] = this.across(place);
    this.pen.strokeStyle = colourOf("text");
    this.pen.lineWidth = 2;
    if (width > 0) this.pen.strokeRect(x, this.yOf(track, place.row), width, ROW_HEIGHT - 1);
  }

  arrow(launchTrack, launch, kernelTrack, kernel) {
    const { pen } = this;
    const near = (time) => Math.max(-1e5, Math.min(1e5, this.xOf(time)));
    const [x1, y1] = [
      near(launch.start + launch.duration / 2),
      this.yOf(launchTrack, launch.row) + ROW_HEIGHT,
    ];
    const [x2, y2] = [near(kernel.start), this.yOf(kernelTrack, kernel.row) + ROW_HEIGHT / 2];
    pen.strokeStyle = pen.fillStyle = colourOf("text");
    pen.lineWidth = 1.2;
    pen.beginPath();
    pen.moveTo(x1, y1);
    pen.bezierCurveTo(x1, y2, x2 - 30, y2, x2 - 5, y2);
    pen.stroke();
    pen.fill(new Path2D(`M ${x2} ${y2} l -7 -4 v 8 z`));
  }

  range({ from, to }) {
    const [x, width] = this.across({ start: from, duration: to - from });
    this.pen.fillStyle = colourOf("accent");
    this.pen.globalAlpha = 0.18;
    this.pen.fillRect(x, 0, width, this.view.height);
    this.pen.globalAlpha = 1;
  }

  names(tracks) {
    const { pen, view } = this;
    pen.fillStyle = colourOf("card");
    pen.fillRect(0, 0, view.gutter, view.height);
    for (const track of tracks) {
      const top = this.yOf(track, 0);
      // The name of a tall track stays in sight.
      const y =
        Math.min(Math.max(top, RULER_HEIGHT), top + track.height - ROW_HEIGHT) + ROW_HEIGHT / 2;
      pen.fillStyle = colourOf("line");
      pen.fillRect(0, top - 3, view.gutter, 1);
      pen.fillStyle = colourOf(track.isHeading ? "text" : "dim");
      pen.font = `${track.isHeading ? "bold " : ""}11px system-ui, sans-serif`;
      const indent = track.isHeading ? 2 : 8;
      const isUnfolded = track.isHeading ? track.trace.isOpen : track.isOpen;
      this.write(`${isUnfolded ? "▾" : "▸"} ${track.name}`, indent, y, view.gutter - indent - 4);
    }
    pen.font = "11px system-ui, sans-serif";
  }

  // Each label has the digits that tell it from the next.
  ruler() {
    const { pen, view } = this;
    pen.fillStyle = colourOf("card");
    pen.fillRect(0, 0, view.width, RULER_HEIGHT - 3);
    const [from, to] = [view.from - view.origin, view.to - view.origin];
    const ticks = ticksOf(from, to, (view.width - view.gutter) / 130);
    const [unit, size] = [
      ["s", 1e9],
      ["ms", 1e6],
      ["µs", 1e3],
    ].find(([, ns]) => to >= ns) ?? ["ns", 1];
    const step = ticks.length > 1 ? ticks[1] - ticks[0] : to - from;
    const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    pen.fillStyle = colourOf("dim");
    for (const tick of ticks) {
      const x = this.xOf(tick + view.origin);
      pen.fillRect(x, 2, 1, RULER_HEIGHT - 6);
      pen.fillText(`${(tick / size).toFixed(digits)} ${unit}`, x + 4, 9);
    }
  }
}
