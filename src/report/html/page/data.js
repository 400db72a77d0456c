// The report's tables, and how their values read.

export const report = JSON.parse(document.getElementById("data").textContent);

// Keys of a row beside its columns: kernels' short names, and integers that a Number would round.
const SHORT_NAMES = Symbol();
const ALL_DIGITS = Symbol();

const decoded = new Map();

function decode({ columns }) {
  return columns[0].values.map((_, row) => {
    const cells = { [SHORT_NAMES]: {}, [ALL_DIGITS]: {} };
    for (const { name, values, words, shortNames, isAmount } of columns) {
      const value = values[row];
      cells[name] = words && value !== null ? words[value] : value;
      if (shortNames?.[value]) cells[SHORT_NAMES][name] = shortNames[value];
      if (isAmount && typeof value === "string")
        [cells[name], cells[ALL_DIGITS][name]] = [Number(value), value];
    }
    return cells;
  });
}

/** A table with the rows of one rank, or all. `total` includes those left out of the page. */
export function tableNamed(name, rank) {
  const { description, columns, totals } = report.tables[name];
  if (!decoded.has(name)) decoded.set(name, decode(report.tables[name]));
  const all = decoded.get(name);
  const rows = rank === undefined ? all : all.filter((row) => row.rank === rank);
  const total = (rank === undefined ? totals.all : totals[rank]) ?? rows.length;
  return { name, rank, description, columns, rows, total, isCut: total > rows.length };
}

export const isJob = () => "ranks" in report.tables && tableNamed("ranks").total > 1;

export const hasKernels = (rank) => tableNamed("devices", rank).rows.length > 0;
export const hasWindows = (rank) => report.windows[rank] > 1;

export const exactValue = (row, column) => row[ALL_DIGITS]?.[column] ?? row[column];

export const isStepAnnotation = (name) => /^ProfilerStep(#\d+)?$/.test(name);

/** PyTorch launches every kind of collective from one op, whose name says nothing. */
export const COLLECTIVE_OP = "record_param_comms";
export const opText = (name) => (name === COLLECTIVE_OP ? "collectives" : name);

export const narrowed = (table, keeps) => ({ ...table, rows: table.rows.filter(keeps) });

export const sum = (rows, column) => rows.reduce((total, row) => total + row[column], 0);
export const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
export const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);

function scaled(value, units) {
  let at = 0;
  while (at + 1 < units.length && Math.abs(value) >= 999.5 * 1000 ** at) at++;
  const size = value / 1000 ** at;
  const digits = at === 0 || Math.abs(size) >= 99.95 ? 0 : Math.abs(size) >= 9.995 ? 1 : 2;
  return `${size.toFixed(digits)}\u00a0${units[at]}`.trim();
}

export const timeText = (ns) => scaled(ns, ["ns", "µs", "ms", "s"]);
export const bytesText = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]);
export const flopsText = (flops) => scaled(flops, ["", "k", "M", "G", "T"]);
export const changeText = (ns) => (ns > 0 ? "+" : "") + timeText(ns);
export const percentText = (share) =>
  share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function numberText(value) {
  if (Number.isInteger(value) || Math.abs(value) >= 100)
    return Math.round(value).toLocaleString("en");
  return Math.abs(value) < 0.001 ? value.toExponential(0) : String(Number(value.toPrecision(3)));
}

/** "64×128, 128" for [[64,128],[128],[]]. It works on the text, which may have been cut short. */
export function shapesText(json) {
  const tensors = json
    .slice(1)
    .replace(/\[([\d,]*)\]/g, (_, sizes) => sizes.replaceAll(",", "×") || "·");
  return tensors.replace(/(,·)*\]$/, "").replaceAll(",", ", ");
}

export const typesText = (json) =>
  json
    .replace(/c10::|["[\]]/g, "")
    .replace(/(,(Scalar|ScalarList|))+$/, "")
    .replaceAll(",", ", ");

const COLUMNS_OF_KINDS = ["cause", "bound_by", "side"];
const KIND_WORDS = { host: "CPU", device: "GPU", memcpy: "copies" };

export const nameText = (row, column = "name") => row[SHORT_NAMES]?.[column] ?? opText(row[column]);

export function cellText(column, row) {
  const value = row[column.name];
  if (value === null) return "–";
  if (column.shortNames) return nameText(row, column.name);
  if (COLUMNS_OF_KINDS.includes(column.name))
    return KIND_WORDS[value] ?? value.replaceAll("_", " ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (column.name === "device" && column.words) return value === "cpu" ? "CPU" : `GPU ${value}`;
  if (column.name === "input_dims") return shapesText(value);
  if (/_shape$|^stride$/.test(column.name)) return shapesText(`[${value}]`);
  if (column.name === "input_types") return typesText(value);
  if (!column.isAmount) return String(value);
  if (/^(change|from_\w+)_ns$/.test(column.name)) return changeText(value);
  if (column.name.endsWith("_ns")) return timeText(value);
  if (column.name.endsWith("bytes")) return bytesText(value);
  if (column.name === "flops") return flopsText(value);
  return column.name.includes("percent") ? percentText(value) : numberText(value);
}

const KIND_LABELS = {
  memcpy: "copies",
  host: "CPU code",
  python: "Python between ops",
  waiting: "CPU waits for the GPU",
  idle_host: "idle: waiting for the CPU",
  idle_sync: "idle: after a sync",
  idle_launch_latency: "idle: launch latency",
  idle_dependency: "idle: waiting for another stream",
  idle_unknown: "idle: cause unknown",
};

export const kindLabel = (kind) => KIND_LABELS[kind] ?? kind.replaceAll("_", " ");
