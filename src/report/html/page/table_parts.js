// The report's tables as parts of a section. Each is nothing if it has no rows.

import { isJob, tableNamed } from "./data.js";
import { el, folded, remark, subheading } from "./dom.js";
import { tableView } from "./table.js";

/** All columns, without the rank where every row has the same. */
function usualColumns(table) {
  const keepsRank = table.rank === undefined && isJob();
  const names = table.columns.map(({ name }) => name);
  return names.filter((name) => keepsRank || name !== "rank").join(" ");
}

const viewOf = (table, options) => tableView(table, { show: usualColumns(table), ...options });

export const titledTable = (title, table, options) =>
  table.rows.length > 0 && [subheading(title), viewOf(table, options)];

export const foldedTable = (label, table, options) =>
  table.rows.length > 0 &&
  folded(label, () => el("div", {}, remark(table.description), viewOf(table, options)));

export const foldedTableNamed = (label, name, rank, options) =>
  foldedTable(label, tableNamed(name, rank), options);
