// Allocated memory over time, and at its peak.

import { plot } from "./charts.js";
import { bytesText, hasWindows, least, most, tableNamed, timeText } from "./data.js";
import { absent, remark, subheading, svg } from "./dom.js";
import { foldedTableNamed } from "./table_parts.js";

function memoryPlot(points) {
  const times = points.map((point) => point.offset_ns);
  const sizes = [0, ...points.map((point) => point.bytes)];
  const across = { low: least(times), high: most(times), text: timeText };
  const up = { low: least(sizes), high: most(sizes), text: bytesText };
  return plot({ label: "Allocated memory over time", height: 170, across, up }, (x, y) => {
    const steps = points.map((point) => `H${x(point.offset_ns)}V${y(point.bytes)}`).join("");
    const line = `M${x(across.low)},${y(points[0].bytes)}${steps}`;
    return [
      svg("path", {
        d: `${line}V${y(0)}H${x(across.low)}Z`,
        fill: "var(--communication)",
        opacity: 0.18,
      }),
      svg("path", { d: line, fill: "none", stroke: "var(--communication)" }),
    ];
  });
}

export function memory(rank) {
  const peaks = [...Map.groupBy(tableNamed("memory", rank).rows, (row) => row.device).values()].map(
    (windows) => windows.toSorted((a, b) => b.peak_bytes - a.peak_bytes)[0],
  );
  if (peaks.length === 0) return absent("Record with `profile_memory=True`.");
  const points = Map.groupBy(tableNamed("memory_over_time", rank).rows, (row) => row.device);
  // Beside a GPU's gigabytes, the CPU's few bytes need no curve.
  const heightOf = (peak) => peak.peak_bytes ?? peak.growth_bytes;
  const highest = most(peaks.map(heightOf));
  const ofDevice = (peak) => {
    const { device, peak_bytes, growth_bytes, peak_op, peak_module } = peak;
    const size =
      peak_bytes === null ? `${bytesText(growth_bytes)} above the start` : bytesText(peak_bytes);
    const place = [peak_op, peak_module].filter(Boolean).join(" of ");
    const all = points.get(device) ?? [];

    return [
      subheading(
        device === "cpu" ? "CPU" : `GPU ${device}`,
        `peak ${size}${place && `, in ${place}`}`,
      ),
      all.length > 1 && heightOf(peak) >= highest / 1000 && memoryPlot(all),
    ];
  };
  return [
    peaks.sort((a, b) => (a.device === "cpu") - (b.device === "cpu")).map(ofDevice),
    hasWindows(rank) &&
      remark("The peaks are of all profiling cycles, and the curves of the first."),
    foldedTableNamed("What was allocated at the peak", "memory_at_peak", rank, { sortBy: "bytes" }),
  ];
}
