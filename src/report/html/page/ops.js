// Time by op, and by the user's annotations.

import {
  COLLECTIVE_OP,
  hasKernels,
  isStepAnnotation,
  narrowed,
  report,
  sum,
  tableNamed,
  timeText,
} from "./data.js";
import { absent, remark } from "./dom.js";
import {
  collectivesByKind,
  gpuTotals,
  rowsInSteps,
  summedOverWindows,
  timeOutsideSteps,
  withWorkOutsideSteps,
} from "./in_steps.js";
import { tableView } from "./table.js";
import { foldedTable, foldedTableNamed, titledTable } from "./table_parts.js";
import { jumpToName } from "./timeline.js";

export const NO_KERNELS =
  "The trace has no kernels. On a GPU, add `ProfilerActivity.CUDA` to the activities.";

const withoutSteps = (table) => narrowed(table, (row) => !isStepAnnotation(row.name));

const cpuOpsTable = (rank) => withoutSteps(tableNamed("host_ops", rank));

/** For the filter: gives all the dtypes that an op was called with. */
function dtypesByOp(shapes) {
  const byName = Map.groupBy(shapes.rows, (row) => row.name);
  return (op) => [...new Set(byName.get(op.name)?.map((row) => row.input_types))].join(" ");
}

const cpuOpsOptions = (rank) => ({
  show: "name self_ns total_ns count",
  bar: "self_ns",
  jump: jumpToName,
  source: tableNamed("host_ops", rank),
});

function cpuOps(rank) {
  const table = cpuOpsTable(rank);
  if (table.rows.length === 0) return absent(NO_KERNELS);
  const allShapes = tableNamed("host_shapes", rank);
  const inside = (op) => {
    const shapes = narrowed(allShapes, (row) => row.name === op.name);
    return shapes.rows.length > 0
      ? tableView(shapes, { show: "input_dims total_ns count mean_ns input_types", isInner: true })
      : remark("It has no shapes. Ops have them with `record_shapes=True`.");
  };
  return [
    remark(
      "CPU time by op. Self time leaves out the ops that it calls. Open a row for its shapes.",
    ),
    tableView(table, { ...cpuOpsOptions(rank), inside, keywordsOf: dtypesByOp(allShapes) }),
  ];
}

const opKey = (row) => `${row.is_synthetic} ${row.name}`;

const partsOfOp = (name, op) =>
  narrowed(tableNamed(name, op.rank), (row) => opKey(row) === opKey(op));

const isCommunication = (op) => op.category === "communication";

/** Replaces the communication ops by a row for each kind of collective. The total stays. */
function withCollectivesByKind(table) {
  const replaced = table.rows.filter(isCommunication);
  const kinds = collectivesByKind(table.rank).rows;
  const left = (column) => sum(replaced, column) - sum(kinds, column);
  // What is left is negative where other ops launch collectives too, which would then count twice.
  const applies = replaced.some((op) => op.name === COLLECTIVE_OP) && left("in_steps_ns") >= 0;
  if (!applies || kinds.length === 0 || report.noCollectives) return table;
  const rest = {
    name: "other kernels and copies of collectives",
    count: null,
    device_time_ns: left("in_steps_ns"),
    in_steps_ns: left("in_steps_ns"),
    percent_of_steps: left("percent_of_steps"),
  };
  const added = [...kinds, ...(rest.in_steps_ns > 0 ? [rest] : [])].map((kind) => ({
    ...kind,
    rank: table.rank,
    category: "communication",
    isSum: true,
  }));
  return { ...table, rows: [...table.rows.filter((op) => !isCommunication(op)), ...added] };
}

function kernelsOfCollectives(rank) {
  const keys = tableNamed("ops_summary", rank).rows.filter(isCommunication).map(opKey);
  const kernels = narrowed(tableNamed("op_kernels", rank), (row) => keys.includes(opKey(row)));
  return kernelsTable("Kernels of all collectives", kernels);
}

const kernelsTable = (title, kernels) =>
  titledTable(title, kernels, { show: "kernel device_time_ns count mean_ns", isInner: true });

function shapesAndKernels(op) {
  if (op.isSum) return kernelsOfCollectives(op.rank);
  const shapes = partsOfOp("ops_unique_args", op);
  const why = op.is_synthetic
    ? "No op was recorded for this kernel, so it has no shapes. For a graph replay, pass `--capture`."
    : shapes.rows.length === 0
      ? "The page had no room for its shapes."
      : "It has no shapes. Record with `record_shapes=True`.";
  return [
    shapes.rows.some((row) => row.input_dims !== null)
      ? titledTable("Shapes", shapes, {
          show: "input_dims device_time_ns count mean_ns input_types",
          isInner: true,
        })
      : remark(why),
    kernelsTable("Kernels", partsOfOp("op_kernels", op)),
  ];
}

// One launch of several kernels has a row under all their names.
function jumpToOp(op) {
  const kernel = op.is_synthetic && partsOfOp("op_kernels", op).rows[0]?.kernel;
  jumpToName({ rank: op.rank, name: kernel || op.name });
}

function outsideStepsTable(table) {
  const column = {
    name: "outside_steps_ns",
    definition: "Its GPU time from outside the steps.",
    isAmount: true,
  };
  const rows = table.rows
    .filter((row) => timeOutsideSteps(row) > 0)
    .map((row) => ({ ...row, outside_steps_ns: timeOutsideSteps(row) }));
  return {
    ...table,
    name: "ops_outside_steps",
    description: "GPU time from outside the steps, by op or kernel.",
    remedy: "For all of it, see `device_time_ns` less `in_steps_ns` in the table `ops_summary`.",
    columns: [...table.columns, column],
    rows,
  };
}

export function ops(rank) {
  const source = tableNamed("ops_summary", rank);
  if (source.rows.length === 0) return cpuOps(rank);
  const byOp = summedOverWindows(source, opKey);
  const { inSteps, outsideSteps } = gpuTotals(rank);
  const which = `${outsideSteps > 0 ? " in the steps" : ""}${report.noCollectives ? ", without collectives" : ""}`;
  const categories = tableNamed("ops_summary_by_category", rank);
  return [
    remark(
      `${timeText(inSteps)} of GPU time${which}, by the op that launched each kernel. Open a row for its shapes and kernels, or filter by name, category or dtype. A row that matches keeps the time of all its dtypes.`,
    ),
    tableView(rowsInSteps(withCollectivesByKind(byOp)), {
      show: "name in_steps_ns percent_of_steps count category",
      inside: shapesAndKernels,
      jump: jumpToName && jumpToOp,
      keywordsOf: dtypesByOp(tableNamed("ops_unique_args", rank)),
      source,
    }),
    foldedTable(
      `${report.figures.shares.afterSteps > 0 ? "Outside the steps" : "Before the first step"}: ${timeText(outsideSteps)}`,
      outsideStepsTable(byOp),
      {
        show: "name outside_steps_ns category",
        sortBy: "outside_steps_ns",
      },
    ),
    foldedTable("By category", rowsInSteps(summedOverWindows(categories, (row) => row.category)), {
      show: "category in_steps_ns percent_of_steps count work_count",
      source: categories,
    }),
    foldedTableNamed(`By kernel${withWorkOutsideSteps(rank)}`, "kernel_summary", rank, {
      show: "name device_time_ns percent count mean_ns min_ns max_ns family dtype",
      jump: jumpToName,
    }),
    foldedTable("CPU time by op", cpuOpsTable(rank), cpuOpsOptions(rank)),
  ];
}

export function annotations(rank) {
  const source = tableNamed("annotations", rank);
  const table = withoutSteps(source);
  if (table.rows.length === 0)
    return absent('Name parts of your code with `torch.profiler.record_function("name")`.');
  const onGpu = { show: "name in_steps_ns percent_of_steps host_ns count work_count" };
  const onCpu = { show: "name host_ns count", bar: "host_ns" };
  return [
    remark(
      "Your `record_function` ranges, and those of PyTorch and libraries. They nest, so their times do not add up.",
    ),
    tableView(table, { ...(hasKernels(rank) ? onGpu : onCpu), jump: jumpToName, source }),
  ];
}
