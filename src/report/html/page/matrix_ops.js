// GEMMs, attention and convolutions by their sizes.

import { narrowed, tableNamed } from "./data.js";
import { absent } from "./dom.js";
import { titledTable } from "./table_parts.js";

// Each table's title, and the columns that tell its rows apart.
const MATRIX_TABLES = {
  gemms: ["GEMMs", "m n k batch transposes"],
  attention: ["Attention", "pass batch heads query_length kv_length head_dim is_causal"],
  convolutions: ["Convolutions", "pass input_shape weight_shape stride"],
};

export function matrixOps(rank) {
  const speed =
    tableNamed("device_peaks", rank).rows.length > 0 ? "roofline_percent" : "tflops_per_s";
  const parts = Object.entries(MATRIX_TABLES).map(([name, [title, sizes]]) => {
    const source = tableNamed(name, rank);
    // A row with no share of the steps ran before them.
    const inSteps = narrowed(source, (row) => row.percent_of_steps !== 0);
    return titledTable(title, inSteps, {
      show: `${sizes} dtype count device_time_ns ${speed} module kernel`,
      source,
    });
  });
  return parts.some(Boolean) ? parts : absent();
}
