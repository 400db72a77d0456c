import { meter } from "./charts.js";
import { csvButton, hasShortenedText } from "./csv.js";
import { cellText, counted, exactValue, most } from "./data.js";
import { button, el, prose } from "./dom.js";
import { rowsMatching } from "./filter.js";

const FIRST_ROWS = 12;

// What was typed, by table, so that it stays when another rank is chosen.
const filters = new Map();

const HEADINGS = {
  percent: "share",
  percent_of_steps: "share",
  in_steps_ns: "GPU time",
  roofline_percent: "of roofline",
  roofline_saving_ns: "saving at roofline",
  cpu_percent: "share",
  m: "M",
  n: "N",
  k: "K",
  query_length: "queries",
  kv_length: "keys",
  work_count: "kernels",
  host_ns: "CPU time",
  input_dims: "input shapes",
  input_types: "dtypes",
  culprit: "waiting for",
  owner_name: "op",
  tflops_per_s: "TFLOP/s",
  tb_per_s: "TB/s",
  gb_per_s: "GB/s",
  bus_gb_per_s: "bus GB/s",
  algorithm_gb_per_s: "algorithm GB/s",
  flops: "FLOPs",
  cpu_backward_ns: "of it backward",
  is_synthetic: "has no op",
  start_ns: "start (ns)",
};

const headingOf = ({ name, words }) =>
  (name === "device" && words ? "where" : HEADINGS[name]) ??
  name
    .replace(/^is_|_ns$/, "")
    .replace("_percent", " %")
    .replaceAll("_", " ")
    .replace("device", "GPU")
    .replace(/host|cpu/, "CPU");

const SHARE_COLUMNS = ["percent", "percent_of_steps", "roofline_percent", "cpu_percent"];

/**
 * A table that sorts, filters and downloads.
 * `show` names the columns. `inside(row)` makes what opens below a row. `isTree` nests by `depth`.
 * `jump(row)` shows a row in the timeline, unless it `isSum`.
 * `bar` names a column to draw against its largest value.
 * `source` is the table to download, where the rows shown were derived from it.
 */
export function tableView(table, options = {}) {
  return new TableView(table, options).node;
}

/** Types into the filter of the table of that name, and goes there. */
export function showFiltered(name, filter) {
  const view = document.querySelector(`[data-table=${name}]`);
  view.dispatchEvent(new CustomEvent("filter", { detail: filter }));
  view.closest("section").scrollIntoView();
}

// Names cannot tell, since a module can call another of its own name.
function parentsOf(rows) {
  const lastAtDepth = [];
  return new Map(
    rows.map((row) => {
      lastAtDepth[row.depth] = row;
      return [row, lastAtDepth[row.depth - 1]];
    }),
  );
}

class TableView {
  constructor(table, options) {
    const { show, inside, isTree, isInner, sortBy, jump, bar, keywordsOf, source } = options;
    Object.assign(this, {
      table,
      inside,
      isTree,
      jump,
      bar,
      keywordsOf,
      longestBar: bar && most(table.rows.map((row) => row[bar])),
      limit: isTree ? 3 * FIRST_ROWS : FIRST_ROWS,
      filter: (!isInner && filters.get(table.name)) || "",
    });
    const named = (name) => table.columns.find((column) => column.name === name);
    const hasValues = ({ name }) => table.rows.some((row) => row[name] !== null);
    this.columns = (show ? show.split(" ").map(named) : table.columns).filter(hasValues);
    this.longColumns = new Set(
      this.columns.filter(
        ({ name, words }) => words && table.rows.some((row) => row[name]?.length > 20),
      ),
    );
    this.order = sortBy && { column: named(sortBy), sign: -1 };
    const timeOf = (row) => row.device_time_ns ?? row.cpu_time_ns;
    const largest =
      isTree && most(table.rows.map((row) => (row.module === null ? 0 : timeOf(row))));
    this.parents = isTree && parentsOf(table.rows);
    this.open = new Set(
      isTree ? table.rows.filter((row) => row.depth === 0 || timeOf(row) >= largest / 2) : [],
    );
    this.explanation = el("span", { class: "explanation", "aria-live": "polite" });
    this.headers = this.columns.map((column) => this.header(column));
    this.body = el("tbody");
    this.foot = el("div", { class: "tools small dim" });
    const filterBy = (text) => {
      this.filter = text;
      box.hidden &&= !text;
      if (box.value !== text) box.value = text;
      if (!isInner) filters.set(table.name, text);
      this.update();
    };
    const box = el("input", {
      type: "search",
      placeholder: "Filter",
      "aria-label": `Filter ${table.name}`,
      value: this.filter,
      input: () => filterBy(box.value),
    });
    box.hidden = table.rows.length <= 5 && !this.filter;
    this.node = el(
      "div",
      { "data-table": table.name, filter: (event) => filterBy(event.detail) },
      el("div", { class: "tools" }, box, this.explanation, csvButton(source ?? table)),
      el(
        "div",
        { class: "scroll" },
        el("table", {}, el("thead", {}, el("tr", {}, this.headers, jump && el("td"))), this.body),
      ),
      this.foot,
    );
    this.update();
  }

  header(column) {
    const explain = () =>
      this.explanation.replaceChildren(...prose(`\`${column.name}\` ${column.definition}`));
    const sort = () => {
      this.order = {
        column,
        sign: this.order?.column === column ? -this.order.sign : column.isAmount ? -1 : 1,
      };
      this.update();
    };
    const attributes = {
      class: "plain heading",
      title: column.definition.replaceAll("`", ""),
      focus: explain,
      pointerenter: explain,
    };
    return el(
      "th",
      { scope: "col", class: column.words ? "" : "number", "data-column": column.name },
      button(headingOf(column), sort, attributes),
    );
  }

  sorted(rows) {
    if (!this.order) return rows;
    const { column, sign } = this.order;
    return rows.toSorted(({ [column.name]: a }, { [column.name]: b }) => {
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (a < b ? -1 : a > b ? 1 : 0);
    });
  }

  visibleRows() {
    const { rows } = this.table;
    if (this.filter || !this.isTree)
      return this.sorted(rowsMatching(this.filter, rows, this.columns, this.keywordsOf));
    this.children = Map.groupBy(this.sorted(rows), (row) => this.parents.get(row));
    const visible = [];
    const waiting = this.children.get(undefined)?.toReversed() ?? [];
    while (waiting.length > 0 && visible.length < rows.length) {
      const row = waiting.pop();
      visible.push(row);
      if (this.open.has(row)) waiting.push(...this.childrenOf(row).toReversed());
    }
    return visible;
  }

  childrenOf(row) {
    return this.children.get(row) ?? [];
  }

  update(focused) {
    const rows = this.visibleRows();
    this.body.replaceChildren(...rows.slice(0, this.limit).flatMap((row) => this.lines(row)));
    const line = focused && [...this.body.children].find(({ row }) => row === focused);
    if (line) {
      line.tabIndex = -1;
      (line.querySelector("button") ?? line).focus();
    }
    for (const [at, header] of this.headers.entries()) {
      const sign = this.order?.column === this.columns[at] ? this.order.sign : 0;
      header.setAttribute("aria-sort", ["descending", "none", "ascending"][sign + 1]);
    }
    const more = () => {
      const firstNew = rows[this.limit];
      this.limit *= 5;
      this.update(firstNew);
    };
    const { total, isCut } = this.table;
    const lacks = [
      isCut && `has only a part of ${counted(total, "row")}`,
      hasShortenedText(this.table) && "has its longest texts shortened",
    ].filter(Boolean);
    const notes = [
      rows.length > this.limit && button(`Show more (${counted(rows.length, "row")})`, more),
      rows.length === 0 && "No row matches.",
      lacks.length > 0 &&
        el(
          "span",
          {},
          prose(
            `This table, like its CSV file, ${lacks.join(" and ")}. ${this.table.remedy ?? `For all of it, run \`kinetrace table ${this.table.name} TRACE --format csv\`.`}`,
          ),
        ),
    ];
    this.foot.replaceChildren(...notes.filter(Boolean));
  }

  lines(row) {
    const line = el(
      "tr",
      {},
      this.columns.map((column, at) => this.cell(row, column, at === 0)),
      this.jump &&
        el(
          "td",
          { class: "number" },
          !row.isSum &&
            button("show", () => this.jump(row), {
              class: "plain link jump",
              title: "Show in the timeline",
            }),
        ),
    );
    line.row = row;
    if (!this.inside || !this.open.has(row)) return [line];
    return [
      line,
      el(
        "tr",
        {},
        el("td", { colspan: line.cells.length, class: "inside" }, el("div", {}, this.inside(row))),
      ),
    ];
  }

  cell(row, column, isFirst) {
    const value = row[column.name];
    const isNested = isFirst && this.isTree && !this.filter;
    const text =
      isFirst && ["module", "class"].includes(column.name) && value === null
        ? "(outside every module)"
        : cellText(column, row);
    const opens = isFirst && (this.inside || (isNested && this.childrenOf(row).length > 0));
    const toggle = () => {
      if (!this.open.delete(row)) this.open.add(row);
      this.update(row);
    };
    const content =
      this.longColumns.has(column) && !column.isProse
        ? el("span", { class: "clipped" }, text)
        : text;
    const cell = el(
      "td",
      {
        class: column.isProse
          ? "prose"
          : this.longColumns.has(column)
            ? "text"
            : column.words
              ? ""
              : "number",
        "data-value": exactValue(row, column.name) ?? undefined,
      },
      opens
        ? button(content, toggle, { class: "plain opener", "aria-expanded": this.open.has(row) })
        : content,
    );
    if (value !== null) cell.title = column.isAmount ? value.toLocaleString("en") : value;
    // A long name unfolds when it is tapped.
    if (column.words && text.length > 30) cell.tabIndex = -1;
    if (isNested) cell.style.paddingLeft = `${Math.min(row.depth, 12) + (opens ? 0.55 : 1.5)}rem`;
    const isShare = SHARE_COLUMNS.includes(column.name);
    if (value !== null && (isShare || column.name === this.bar)) {
      const full = isShare ? 100 : this.longestBar || 1;
      cell.replaceChildren(
        el("div", { class: "share" }, meter(value / full), el("span", {}, text)),
      );
    }
    if (column.name === "is_straggler" && value) cell.classList.add("bad");
    if (column.name === "change_ns" && value && row.significant !== false)
      cell.classList.add(value > 0 ? "bad" : "good");
    return cell;
  }
}
