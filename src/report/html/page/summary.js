// The first section: what bounds the step, its breakdown, and GPU time by category.

import { barChart, stackedBar } from "./charts.js";
import { hasKernels, isJob, nameText, report, sum, tableNamed, timeText } from "./data.js";
import { absent, button, el, smallPrint, subheading } from "./dom.js";
import { checksNotRun, hangFinding } from "./findings.js";
import { gpuTotals, summedOverWindows } from "./in_steps.js";
import { cpuOpsTable } from "./ops.js";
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

const onRank = (rank) => (isJob() ? ` on rank ${rank}` : "");

function stepsText(rank) {
  const { rows, total } = tableNamed("steps", rank);
  if (rows.length === 0 || rows[0].step === null) return "";
  return total === 1 ? " in the step" : ` in ${total.toLocaleString("en")} steps`;
}

function categoryChart(rank) {
  const { inSteps, beforeSteps } = gpuTotals(rank);
  const table = tableNamed("ops_summary_by_category", rank);
  const parts = summedOverWindows(table, (row) => row.category).rows.map(
    ({ category, in_steps_ns }) => ({
      label: button(category, () => showFiltered("ops_summary", `category:${category}`), {
        class: "plain link",
        title: "Show its ops",
      }),
      time: in_steps_ns,
    }),
  );
  const without = report.noCollectives ? ", without collectives" : "";
  return [
    inSteps > 0 && [
      subheading(
        `GPU time by category${onRank(rank)}`,
        `${timeText(inSteps)}${stepsText(rank)}${without}`,
      ),
      barChart(parts, inSteps),
    ],
    beforeSteps > 0 &&
      smallPrint(
        `Another ${timeText(beforeSteps)} of GPU time is from before the first step, and is not in these shares.`,
      ),
  ];
}

function cpuOpsChart(rank) {
  const total = report.figures.cpuSelfTime[rank];
  const byName = Map.groupBy(cpuOpsTable(rank).rows, (row) => row.name);
  const parts = [...byName.values()].map((windows) => ({
    label: nameText(windows[0]),
    time: sum(windows, "self_ns"),
  }));
  return (
    total > 0 && [
      subheading(`CPU self time by op${onRank(rank)}`, `${timeText(total)}${stepsText(rank)}`),
      barChart(parts, total),
    ]
  );
}

function bottleneck(verdict) {
  const isHealthy = tableNamed("findings").rows.length === 0;
  return [
    el("p", {}, el("strong", {}, verdict.sentence)),
    isHealthy && el("p", {}, "No fix that kinetrace knows of would save 3% of the time."),
    isHealthy && checksNotRun(verdict),
    stepBreakdown(),
    verdict.judged_steps !== null && smallPrint(`This is about the ${verdict.judged_steps}.`),
    verdict.outliers !== null && el("p", { class: "dim small" }, `Left out: ${verdict.outliers}`),
  ];
}

export function summary(rank) {
  const [verdict] = tableNamed("verdict").rows;
  const parts = [
    verdict && !hangFinding() && bottleneck(verdict),
    hasKernels(rank) ? categoryChart(rank) : cpuOpsChart(rank),
  ];
  return parts.flat(Infinity).some(Boolean) ? parts : absent("The trace holds no op or kernel.");
}
