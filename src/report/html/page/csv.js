// A table as a CSV file. It follows report/tables/csv.cpp, and a test compares the two.

import { exactValue, isJob } from "./data.js";
import { button, el } from "./dom.js";

function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  // Spreadsheets skip leading blanks before they look for a formula.
  const text = /^ *[=+\-@\t\r\n]/.test(value) ? `'${value}` : value;
  // Where the list separator is a semicolon, a bare one would start a new cell.
  return /^$|[,;"\t\r\n]/.test(value) ? `"${text.replaceAll('"', '""')}"` : text;
}

function csvText({ columns, rows }) {
  const fieldsOf = (row) =>
    columns.map(({ name, words }) => (words ? csvField(row[name]) : (exactValue(row, name) ?? "")));
  const lines = [columns.map(({ name }) => name), ...rows.map(fieldsOf)];
  return lines.map((fields) => `${fields.join(",")}\n`).join("");
}

export const hasShortenedText = (table) =>
  table.columns.some(
    ({ name, isShortened }) => isShortened && table.rows.some((row) => row[name]?.endsWith("…")),
  );

export function csvButton(table) {
  const isPartial = table.isCut || hasShortenedText(table);
  const download = () => {
    const rank = Number.isInteger(table.rank) && isJob() ? `-rank${table.rank}` : "";
    const href = URL.createObjectURL(new Blob([csvText(table)], { type: "text/csv" }));
    el("a", { href, download: `${table.name}${rank}${isPartial ? "-partial" : ""}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return button(isPartial ? "CSV (partial)" : "CSV", download, {
    class: "download",
    title: "Download with every column and exact numbers, whatever the filter",
  });
}
