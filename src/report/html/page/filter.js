// Which rows a table's filter keeps.

import { cellText } from "./data.js";

// These count even where the table does not show them.
const ALWAYS_SEARCHED = ["category", "family", "dtype", "input_types"];

// What people type for the names that a trace has.
const SYNONYMS = [
  [/bfloat16|\bbf16/, "bf16 bfloat16"],
  [/\bhalf\b|\bfp16/, "fp16 half float16"],
  [/\bfloat\b|\bfp32/, "fp32 float32"],
  [/\bdouble\b|\bfp64/, "fp64 float64"],
  [/float8/, "fp8"],
  [/\blong( int)?\b/, "int64"],
  [/\bsdpa_/, "attention"],
  [/\bconv_/, "convolution"],
];

const plain = (text) => text.toLowerCase().replaceAll("×", "x").replaceAll("-", "_");

function searchedText(row, columns, keywords) {
  const kinds = plain([...ALWAYS_SEARCHED.map((name) => row[name]), keywords].join(" "));
  const synonyms = SYNONYMS.filter(([name]) => name.test(kinds)).map(([, words]) => words);
  const cells = columns.flatMap((column) => [row[column.name], cellText(column, row)]);
  return plain([...cells, kinds, ...synonyms].join(" "));
}

/**
 * The rows that hold every word of `filter`. `category:GEMM` asks for just that category.
 * `keywordsOf(row)` gives categories or dtypes that are in none of the row's columns.
 */
export function rowsMatching(filter, rows, columns, keywordsOf) {
  const words = plain(filter).match(/\S+/g);
  if (!words) return rows;
  return rows.filter((row) => {
    const text = searchedText(row, columns, keywordsOf?.(row));
    return words.every((word) =>
      word.startsWith("category:")
        ? word === plain(`category:${row.category}`)
        : text.includes(word),
    );
  });
}
