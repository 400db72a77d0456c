// The first section: what bounds the step, its breakdown, and GPU time by category.

import { barChart, stackedBar } from "./charts.js";
import { isJob, report, sum, tableNamed, timeText } from "./data.js";
import { absent, button, el, smallPrint, subheading } from "./dom.js";
import { checksNotRun, hangFinding } from "./findings.js";
import { showFiltered } from "./table.js";

const COLOUR_OF_CAUSE = {
  matrix_kernels: "compute",
  elementwise_kernels: "elementwise",
  other_kernels: "other_kernels",
  copies: "memcpy",
  communication: "communication",
  pipeline_bubble: "idle_dependency",
  scheduler: "python",
  waiting_for_ranks: "idle_dependency",
  late_start: "unknown",
  kernel_gaps: "launch_latency",
  launches: "idle_host",
  sync: "idle_sync",
  host_code: "python",
  cpu_ops: "host",
  between_ops: "launch_latency",
  data_loading: "data_loading",
  allocator: "waiting",
  warm_up: "waiting",
  profiler: "profiler",
  unrecorded_gpu_work: "unknown",
  unexplained: "unknown",
};

function stepBreakdown() {
  const { rows } = tableNamed("budget");
  const parts = rows
    .filter((row) => row.rank === rows[0].rank)
    .map(({ cause, time_ns }) => ({
      kind: COLOUR_OF_CAUSE[cause],
      label: report.figures.causeLabels[cause],
      time: time_ns,
    }));
  return stackedBar(report.figures.steps > 0 ? "A typical step" : "The whole trace", parts);
}

function scopeText(rank) {
  const { rows, total } = tableNamed("steps", rank);
  const steps = total === 1 ? " in the step" : ` in ${total.toLocaleString("en")} steps`;
  return [
    rows.length > 0 && rows[0].step !== null && report.figures.shares.isOfGpu ? steps : "",
    isJob() ? ", summed over the ranks" : "",
    report.noCollectives ? ", without collectives" : "",
  ].join("");
}

function categoryChart(rank) {
  const { isOfGpu, categories, beforeSteps, afterSteps } = report.figures.shares;
  const total = sum(categories, "time");
  const linkTo = (name) =>
    button(name, () => showFiltered("ops_summary", `category:${name}`), {
      class: "plain link",
      title: "Show its ops",
    });
  const parts = categories.map(({ name, time }) => ({
    label: isOfGpu ? linkTo(name) : name,
    time,
  }));
  const apart = (time, when) =>
    time > 0 &&
    smallPrint(
      `Another ${timeText(time)} of GPU time is from ${when}, and is not in these shares.`,
    );
  return [
    total > 0 && [
      subheading(
        `${isOfGpu ? "GPU" : "CPU"} time by category`,
        `${timeText(total)}${scopeText(rank)}`,
      ),
      barChart(parts, total),
    ],
    apart(beforeSteps, "before the first step"),
    apart(afterSteps, "between and after the steps"),
  ];
}

function bottleneck(verdict) {
  const isHealthy = tableNamed("findings").rows.length === 0;
  return [
    el("p", {}, el("strong", {}, verdict.sentence)),
    isHealthy && el("p", {}, "No check found a fix that would save 3% of the time."),
    isHealthy && checksNotRun(verdict),
    stepBreakdown(),
    verdict.judged_steps !== null && smallPrint(`This is the time of the ${verdict.judged_steps}.`),
    verdict.outliers !== null && el("p", { class: "dim small" }, `Left out: ${verdict.outliers}`),
  ];
}

export function summary(rank) {
  const [verdict] = tableNamed("verdict").rows;
  const parts = [verdict && !hangFinding() && bottleneck(verdict), categoryChart(rank)];
  return parts.flat(Infinity).some(Boolean) ? parts : absent("The trace holds no op or kernel.");
}
