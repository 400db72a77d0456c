// The roofline: a plot for each of the GPU's peaks, with the ops that it applies to.

import { legend, plot } from "./charts.js";
import {
  hasKernels,
  least,
  most,
  nameText,
  narrowed,
  numberText,
  percentText,
  shapesText,
  sum,
  tableNamed,
  timeText,
} from "./data.js";
import { absent, el, remark, subheading, svg } from "./dom.js";
import { gpuTotals } from "./in_steps.js";
import { NO_KERNELS } from "./ops.js";
import { boxAround, boxesAlong, placeLabels } from "./point_labels.js";
import { tableView } from "./table.js";

const MOST_POINT_LABELS = 5;
const LEAST_SHARE_FOR_A_PLOT = 0.01;

// Categories by how their names begin, and the colour of each.
const SERIES = {
  GEMM: "communication",
  CONV: "data_loading",
  SDPA: "host",
  InferenceAttention: "python",
  NORM: "compute",
  elementwise: "launch_latency",
  reduce: "memcpy",
};
const seriesOf = (op) =>
  Object.keys(SERIES).find((start) => op.category.startsWith(start)) ?? "other";
const seriesColour = (series) => SERIES[series] ?? "unknown";

const intensityOf = (op) => op.flops / op.bytes;
const largeAmong = (ops) => ops.filter((op) => op.device_time_ns >= ops[0].device_time_ns / 10);
const gpuTimeOf = (ops) => sum(ops, "device_time_ns");

const peakText = (peak) => peak.compute_unit.replace(/^(\w+?)_(.*)/, "$2 $1 math");

/** The row of `device_peaks` that the op's `roofline_percent` is of, as cost/roofline.cpp chooses it. */
function peakOf({ compute_unit: unit, bound }, peaks) {
  const named = (name) => peaks.find((peak) => peak.compute_unit === name && peak.tb_per_s > 0);
  if (unit === null) return bound === null ? undefined : named("vector_fp32");
  if (unit.startsWith("vector")) return named(unit) ?? named("vector_fp32");
  const [matrix, vector] = [named(unit), named(unit.replace("matrix", "vector"))];
  return matrix && !(vector?.tflops_per_s > matrix.tflops_per_s) ? matrix : vector;
}

function axesFor(ops, peak) {
  const logAxis = (low, high, title) => ({ low, high, title, isLog: true, text: numberText });
  // Tiny ops, and those that hardly compute, would squeeze the others into a corner.
  const large = largeAmong(ops);
  const ridge = peak ? [peak.tflops_per_s / peak.tb_per_s] : [];
  const intensities = [...large.map(intensityOf), ...ridge];
  const speeds = [...large, ...(peak ? [peak] : [])].map((one) => one.tflops_per_s);
  const [mostIntense, fastest] = [
    most([...intensities, ...ops.map(intensityOf)]),
    most([...speeds, ...ops.map((op) => op.tflops_per_s)]),
  ];
  return {
    across: logAxis(
      Math.max(least(intensities) / 4, mostIntense / 1e4),
      mostIntense * 4,
      "FLOP per byte",
    ),
    up: logAxis(Math.max(least(speeds) / 5, fastest / 1e5), fastest * 2.5, "TFLOP/s"),
  };
}

/** The op, its first shapes and its share of the roof; then the same in ever less room. */
function pointLabels(op) {
  const percent = op.roofline_percent;
  const share = percent === null ? "" : `: ${percent < 1 ? "<1" : Math.round(percent)}%`;
  const name = nameText(op).replace(/^\w+::_*/, "");
  const shapes = shapesText(op.input_dims ?? "").match(/\d+(×\d+)+/g) ?? [];
  const cut = (length) =>
    name.length > length ? `${name.slice(0, length / 2)}…${name.slice(-length / 2)}` : name;
  const texts = [2, 1].map((count) => [name, shapes.slice(0, count).join(", ")].join(" ").trim());
  return [...texts.filter((text) => text.length <= 44), cut(44), cut(20)].map(
    (text) => text + share,
  );
}

function pointReadout(op, peak) {
  const share =
    op.roofline_percent === null
      ? ""
      : `, ${percentText(op.roofline_percent)} of ${op.bound === "memory" ? "the memory bandwidth" : `the peak of ${peak ? peakText(peak) : "its math"}`}`;
  return `${nameText(op)} ${shapesText(op.input_dims ?? "")}: ${timeText(op.device_time_ns)}, ${numberText(op.tflops_per_s)} TFLOP/s${share}`;
}

function roofCorners({ tflops_per_s: top, tb_per_s: bandwidth }, { across, up }) {
  const start = Math.max(across.low, up.low / bandwidth);
  return [
    [start, start * bandwidth],
    [top / bandwidth, top],
    [across.high, top],
  ];
}

/** `ops` are the longest first. `longest` is the time of the largest circle in any plot. */
function roofPlot(ops, peak, longest, readout) {
  const axes = axesFor(ops, peak);
  const { across, up } = axes;
  return plot({ label: "Roofline", height: 330, ...axes }, (x, y) => {
    const frame = {
      left: x(across.low),
      right: x(across.high),
      top: y(up.high),
      bottom: y(up.low),
    };
    const roof = peak ? roofCorners(peak, axes).map(([at, speed]) => [x(at), y(speed)]) : [];
    const points = ops.map((op) => ({
      op,
      x: x(Math.max(intensityOf(op), across.low)),
      y: y(Math.max(op.tflops_per_s, up.low)),
      r: 3 + 10 * Math.sqrt(op.device_time_ns / longest),
    }));
    const labels = placeLabels(
      points
        .slice(0, Math.min(MOST_POINT_LABELS, largeAmong(ops).length))
        .map((one) => ({ ...one, texts: pointLabels(one.op) })),
      frame,
      [
        ...points.slice(0, 60).map((one) => boxAround(one.x, one.y, one.r)),
        ...roof.slice(1).flatMap((corner, at) => boxesAlong(roof[at], corner)),
      ],
    );
    const circle = ({ op, x: cx, y: cy, r }) =>
      svg("circle", {
        class: "point",
        cx,
        cy,
        r,
        fill: `var(--${seriesColour(seriesOf(op))})`,
        pointerenter: () => readout.replaceChildren(pointReadout(op, peak)),
      });
    const label = ({ text, box, leader }) => [
      svg("circle", { class: "leader", cx: leader[0][0], cy: leader[0][1], r: 1.5 }),
      svg("polyline", { class: "leader", points: leader.join(" ") }),
      svg("text", { class: "point-label", x: box.left, y: box.bottom - 3 }, text),
    ];
    return [
      peak && svg("polyline", { class: "roof", points: roof.join(" ") }),
      points.map(circle),
      labels.map(label),
    ];
  });
}

function roofPlots(plotted, peaks) {
  const byPeak = [...Map.groupBy(plotted, (op) => peakOf(op, peaks))]
    .filter(([, ops]) => gpuTimeOf(ops) >= LEAST_SHARE_FOR_A_PLOT * gpuTimeOf(plotted))
    .sort(([, a], [, b]) => gpuTimeOf(b) - gpuTimeOf(a));
  const readout = el(
    "p",
    { class: "readout" },
    "A circle is an op with one set of shapes, sized by its time; point at it for its figures. Those off the scale lie on the edge. Ops without FLOPs, and roofs with under 1% of the time, are only in the table.",
  );
  const figure = ([peak, ops]) =>
    el(
      "figure",
      {},
      peak
        ? subheading(
            peakText(peak),
            `peak ${numberText(peak.tflops_per_s)} TFLOP/s, ${numberText(peak.tb_per_s)} TB/s`,
          )
        : peaks.length > 0 && subheading("Without a known peak"),
      roofPlot(ops, peak, plotted[0].device_time_ns, readout),
    );
  const series = new Set(byPeak.flatMap(([, ops]) => ops.map(seriesOf)));
  return [
    el("div", { class: "side-by-side" }, byPeak.map(figure)),
    legend([...series].map((one) => [seriesColour(one), one])),
    readout,
  ];
}

export function roofline(rank) {
  if (!hasKernels(rank)) return absent(NO_KERNELS);
  const source = tableNamed("unified_perf_summary", rank);
  const modelled = narrowed(source, (row) => row.flops !== null);
  if (modelled.rows.length === 0) {
    return absent(
      "Record with `record_shapes=True`. For CUDA graphs, pass the capture's trace with `--capture`.",
    );
  }
  const plotted = modelled.rows
    .filter((row) => row.flops > 0 && row.bytes > 0 && row.tflops_per_s > 0)
    .sort((a, b) => b.device_time_ns - a.device_time_ns);
  const covered = (100 * gpuTimeOf(modelled.rows)) / gpuTotals(rank).inSteps;
  const { rows: allPeaks } = tableNamed("device_peaks", rank);
  const peaks = allPeaks.filter((peak) => peak.spec === allPeaks[0].spec);
  return [
    peaks.length > 0
      ? remark(
          `Each op against its own roof on the ${peaks[0].spec}: sloped where memory bandwidth limits it, flat where math does. A label gives the share of the roof that it reaches.`,
        )
      : remark(
          "This GPU's peaks are unknown, so there is no roof. Give them with `--device-spec`.",
        ),
    covered < 90 &&
      remark(
        `Only the ops with known FLOP and byte counts are here: ${percentText(covered)} of the GPU time.`,
      ),
    plotted.length > 0 && roofPlots(plotted, peaks),
    tableView(modelled, {
      show: "name input_dims device_time_ns roofline_percent roofline_saving_ns bound tflops_per_s tb_per_s",
      source,
    }),
  ];
}
