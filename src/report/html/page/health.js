// What was repaired, dropped or found doubtful in the trace.

import { tile } from "./charts.js";
import { report, tableNamed } from "./data.js";
import { absent, el, folded } from "./dom.js";
import { tableView } from "./table.js";

export function warningsTile() {
  const { warnings } = report.figures;
  const label = warnings === 1 ? "warning" : "warnings";
  return warnings > 0 && tile(warnings, el("a", { href: "#health" }, label), "warning");
}

export function health() {
  const table = tableNamed("health");
  if (table.rows.length === 0) return absent();
  const kinds = [
    ...Map.groupBy(
      table.rows,
      (row) => /^(Base|New): /.exec(row.message) + row.code + row.message.slice(-40),
    ).values(),
  ];
  kinds.sort((a, b) => b[0].severity.localeCompare(a[0].severity));
  const note = (same) => {
    const [{ severity, message, rank }] = same;
    const where =
      report.ranks.length > 1 &&
      rank !== null &&
      `Rank ${rank}${same.length > 1 ? `, and ${same.length - 1} more like it` : ""}: `;
    const label =
      severity === "warning" ? el("b", { class: "warning" }, "Warning. ") : el("b", {}, "Note. ");
    return el("p", { class: `note is-${severity}` }, label, where, message);
  };
  return [kinds.map(note), folded("As a table", () => tableView(table))];
}
