// When the GPU was busy and why it was idle: in total, by step, and over time.

import { legend, plot, stackedBar, ticksOf } from "./charts.js";
import {
  hasKernels,
  hasWindows,
  isJob,
  most,
  narrowed,
  report,
  sum,
  tableNamed,
  timeText,
} from "./data.js";
import { absent, remark, subheading, svg } from "./dom.js";
import { gpuTotals, withWorkOutsideSteps } from "./in_steps.js";
import { stripView } from "./strip.js";
import { foldedTableNamed, titledTable } from "./table_parts.js";
import { jumpToStep } from "./timeline.js";

const longestFirst = (parts) => parts.toSorted((a, b) => b.time - a.time);

export const criticalPathOf = (rank) =>
  report.figures.path.filter((part) => [null, rank].includes(part.rank));

function stepsPlot(steps) {
  const across = {
    low: -0.5,
    high: steps.length - 0.5,
    text: (at) => String(steps[at].step),
    ticks: (count) => ticksOf(0, steps.length - 1, 2 * count),
  };
  const up = { low: 0, high: most(steps.map((step) => step.elapsed_ns)), text: timeText };
  const bars = (x, y) => {
    const width = Math.min(0.8 * (x(1) - x(0)), 60);
    return steps.map((step, at) => {
      const bar = (time, colour) =>
        svg("rect", {
          x: x(at) - width / 2,
          y: y(time),
          width,
          height: y(0) - y(time),
          fill: `var(--${colour})`,
        });
      return svg(
        "g",
        {
          opacity: step.in_averages ? 1 : 0.35,
          cursor: jumpToStep && "pointer",
          click: () => jumpToStep?.(step),
        },
        svg(
          "title",
          {},
          `Step ${step.step}: ${timeText(step.elapsed_ns)}${step.in_averages ? "" : ", not in averages"}`,
        ),
        bar(step.elapsed_ns, step.busy_ns === null ? "host" : "idle"),
        step.busy_ns !== null && bar(step.busy_ns, "compute"),
      );
    });
  };
  return [
    plot({ label: "The time of each step", height: 130, across, up }, bars),
    steps[0].busy_ns !== null &&
      legend([
        ["compute", "GPU busy"],
        ["idle", "GPU idle"],
      ]),
  ];
}

function gpuBars(rank) {
  const idle = report.figures.idle.filter((part) => part.rank === rank);
  const period =
    gpuTotals(rank).beforeSteps > 0 ? "in the steps" : "from its first kernel to its last";
  const devices = Map.groupBy(tableNamed("gpu_timeline", rank).rows, (row) => row.device);
  return [...devices].map(([device, rows]) => {
    const time = (type) =>
      sum(
        rows.filter((row) => row.type === type),
        "in_steps_ns",
      );
    return stackedBar(`GPU${device === null ? "" : ` ${device}`}, ${period}`, [
      { kind: "compute", time: time("computation_time") },
      { kind: "communication", label: "exposed communication", time: time("exposed_comm_time") },
      { kind: "memcpy", label: "exposed copies", time: time("exposed_memcpy_time") },
      ...longestFirst(idle.filter((part) => part.device === device)).map((part) => ({
        ...part,
        kind: `idle_${part.kind}`,
      })),
    ]);
  });
}

function criticalPathBar(path) {
  return [
    stackedBar(`The critical path of the whole ${path[0].rank === null ? "job" : "trace"}`, path),
    path.slice(0, 2).some((part) => part.kind === "unknown") &&
      remark(
        "Unknown is mostly time spent waiting for kernels that were not recorded, or for a rank that began to record later.",
      ),
  ];
}

function whatIf(rank) {
  const ofJob = tableNamed("what_if", null);
  const predictions = ofJob.rows.length > 0 ? ofJob : tableNamed("what_if", rank);
  return titledTable(
    "What if",
    narrowed(predictions, (row) => row.change !== "none"),
  );
}

export function busyAndIdle(rank) {
  const { rows: steps, isCut, total } = tableNamed("steps", rank);
  const path = longestFirst(criticalPathOf(rank));
  if (!(sum(path, "time") > 0)) return absent();
  const hasSteps = steps.length > 0 && steps[0].step !== null;
  return [
    gpuBars(rank),
    (path.length > 1 || hasKernels(rank)) && criticalPathBar(path),
    steps.length > 1 && [
      subheading(isCut ? `The first ${steps.length} of ${total} steps` : "Steps"),
      stepsPlot(steps),
    ],
    !hasSteps &&
      remark(
        "This trace has no steps. Record with a `schedule` and call `profiler.step()`, or pass `--step-annotation`.",
      ),
    whatIf(rank),
    foldedTableNamed(`Why the GPU was idle${withWorkOutsideSteps(rank)}`, "idle", rank, {
      show: "device cause culprit time_ns percent count max_ns",
    }),
    foldedTableNamed("What is on the critical path", "critical_path"),
    hasSteps && foldedTableNamed("Each step", "steps", rank, { jump: jumpToStep }),
  ];
}

export function overview(rank) {
  const { rows, isCut } = tableNamed("activity", rank);
  if (rows.length === 0) return absent(isCut && "The page had no room for it.");
  return [
    stripView(rows),
    hasWindows(rank) &&
      remark("This is the rank's first profiling cycle. Choose another with `--steps`."),
    isJob() && remark("The critical path here is the rank's own."),
  ];
}
