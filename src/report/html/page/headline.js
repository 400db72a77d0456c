// The figures at the top of a report.

import { tile } from "./charts.js";
import { isJob, percentText, report, sum, tableNamed, timeText } from "./data.js";
import { hangFinding } from "./findings.js";
import { criticalPathOf } from "./gpu_time.js";
import { warningsTile } from "./health.js";

export function headline() {
  const { steps, busyPercent } = report.figures;
  const [verdict] = tableNamed("verdict").rows;
  const length = sum(criticalPathOf(report.ranks[0]), "time");
  const { rows: devices } = tableNamed("devices");
  const name = devices[0]?.name;
  return [
    isJob() && tile(tableNamed("ranks").total.toLocaleString("en"), "ranks"),
    hangFinding() && tile(hangFinding().code === "hang" ? "Hangs" : "May hang", "", "warning"),
    steps > 0 && verdict
      ? tile(
          timeText(verdict.step_ns),
          steps > 1
            ? `typical step, ${timeText(verdict.step_min_ns)} to ${timeText(verdict.step_max_ns)}`
            : "step time",
        )
      : length > 0 && tile(timeText(length), "from the first op to the last"),
    busyPercent !== null &&
      tile(
        percentText(busyPercent),
        `GPU busy${isJob() ? ", all ranks" : ""}${name ? ` (${name})` : ""}`,
      ),
    warningsTile(),
  ];
}
