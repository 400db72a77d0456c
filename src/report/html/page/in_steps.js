// GPU time in the steps. Kernels from outside the steps are in the tables' totals, but the page
// keeps them out of its shares.

import { hasWindows, sum, tableNamed } from "./data.js";

export const timeOutsideSteps = (row) => row.device_time_ns - row.in_steps_ns;

export function gpuTotals(rank) {
  const { rows } = tableNamed("ops_summary_by_category", rank);
  const inSteps = sum(rows, "in_steps_ns");
  return { inSteps, outsideSteps: sum(rows, "device_time_ns") - inSteps };
}

/** For the title of a table whose shares are of the whole trace. */
export const withWorkOutsideSteps = (rank) =>
  gpuTotals(rank).outsideSteps > 0 ? " (whole trace, not only the steps)" : "";

/** Each window of a rank has rows of its own, which this adds up. */
export function summedOverWindows(table, keyOf) {
  if (!hasWindows(table.rank)) return table;
  const { inSteps } = gpuTotals(table.rank);
  const merge = (same) => ({
    ...same[0],
    count: sum(same, "count"),
    device_time_ns: sum(same, "device_time_ns"),
    in_steps_ns: sum(same, "in_steps_ns"),
    percent_of_steps: inSteps > 0 ? (100 * sum(same, "in_steps_ns")) / inSteps : null,
  });
  return { ...table, rows: [...Map.groupBy(table.rows, keyOf).values()].map(merge) };
}

export const ranInSteps = (row) => row.in_steps_ns > 0 || timeOutsideSteps(row) === 0;

/** The rows that ran in the steps, with the longest first. */
export const rowsInSteps = (table) => ({
  ...table,
  rows: table.rows.filter(ranInSteps).sort((a, b) => b.in_steps_ns - a.in_steps_ns),
});

export const collectivesByKind = (rank) =>
  rowsInSteps(summedOverWindows(tableNamed("collectives_by_kind", rank), (row) => row.name));
