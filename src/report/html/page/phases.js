// Step time, throughput and efficiency by phase, and the layer that repeats.

import { stackedBar, tile } from "./charts.js";
import {
  counted,
  hasKernels,
  narrowed,
  numberText,
  percentText,
  sum,
  tableNamed,
  timeText,
} from "./data.js";
import { absent, el, folded, remark } from "./dom.js";
import { tableView } from "./table.js";

// Each family is drawn in the colour of one of the step's parts.
const PARTS_OF_LAYER = [
  ["GEMMs", "compute", /^gemm/],
  ["experts", "other_kernels", /^moe_gemm/],
  ["attention", "data_loading", /^attention|^kv_cache/],
  ["routing", "python", /^moe_/],
  ["communication", "communication", /^communication/],
  ["the rest", "elementwise", /^/],
];

function tilesOf(steps, used) {
  const tileIf = (value, text, label) =>
    value !== null && value !== undefined && tile(text(value), label);
  return el(
    "div",
    { class: "tiles" },
    steps && [
      tile(
        timeText(steps.median_step_ns),
        steps.steps > 1 ? `median of ${counted(steps.steps, "step")}` : "one step",
      ),
      steps.steps > 1 && tile(timeText(steps.p99_step_ns), "p99"),
      tileIf(steps.tokens_per_s, numberText, "tokens a second"),
      tileIf(steps.gpu_busy_percent, percentText, "GPU busy"),
      tileIf(steps.graph_percent || null, percentText, "of GPU time in graph replays"),
    ],
    tileIf(used?.mfu_percent, percentText, "MFU"),
    tileIf(used?.bandwidth_percent, percentText, "of memory bandwidth"),
    tileIf(used?.floor_ns, timeText, "fastest step at full bandwidth"),
    tileIf(used?.modelled_percent, percentText, "of compute time has FLOP counts"),
  );
}

function layersOf(table) {
  return [...Map.groupBy(table.rows, (row) => row.layers)].map(([count, rows]) => {
    const byPart = Map.groupBy(rows, (row) =>
      PARTS_OF_LAYER.find(([, , families]) => families.test(row.family ?? "")),
    );
    const parts = [...byPart].map(([[label, kind], ofPart]) => ({
      label,
      kind,
      time: sum(ofPart, "time_ns"),
    }));
    return [
      stackedBar(
        `One of ${count} layers`,
        parts.toSorted((a, b) => b.time - a.time),
      ),
      folded("Its kernels", () =>
        tableView(
          narrowed(table, (row) => row.layers === count),
          { show: "name family count time_ns percent" },
        ),
      ),
    ];
  });
}

export function phases(rank) {
  const tables = ["phases", "efficiency", "layers"].map((name) => tableNamed(name, rank));
  const names = new Set(tables.flatMap(({ rows }) => rows.map((row) => row.phase)));
  // Without kernels or phases there is only the step time, which heads the page.
  if (names.size === 0 || (!hasKernels(rank) && [...names].every((name) => name === null)))
    return absent();
  const [{ rows: timed }, { rows: efficiencies }, { rows: layerRows }] = tables;
  const isKnown = (row) => row.mfu_percent !== null || row.bandwidth_percent !== null;
  if (timed.length + layerRows.length === 0 && !efficiencies.some(isKnown))
    return absent(efficiencies[0].note && `${efficiencies[0].note}.`);
  return [...names].map((name) => {
    const [steps, used, layers] = tables.map((table) =>
      narrowed(table, (row) => row.phase === name),
    );
    return [
      (name !== null || names.size > 1) && el("h3", {}, name ?? "other steps"),
      tilesOf(steps.rows[0], used.rows[0]),
      used.rows[0]?.note ? remark(`${used.rows[0].note}.`) : null,
      layersOf(layers),
    ];
  });
}
