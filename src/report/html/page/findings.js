// What to fix, and a hang.

import { tile } from "./charts.js";
import { isJob, sum, tableNamed, timeText } from "./data.js";
import { absent, button, el, prose, remark, smallPrint } from "./dom.js";
import { tableView } from "./table.js";
import { hasTimeline, timelineViewer } from "./timeline.js";

function savingTile(row) {
  if (row.saving_ns === null) return tile(row.code === "hang" ? "Hang" : "Careful", "", "warning");
  if (row.saving_when_next_ns !== null)
    return tile(timeText(row.saving_when_next_ns), "saving once those above are fixed");
  const range = `${timeText(row.saving_low_ns)} to\u00a0${timeText(row.saving_high_ns)}`;
  return tile(
    timeText(row.saving_ns),
    [`saving, ${Math.round(row.saving_percent)}%`, el("br", {}), range],
    "good",
  );
}

function whereText({ rank, evidence_rank, code }) {
  if (!isJob() || evidence_rank === null || ["straggler", "late_start"].includes(code)) return "";
  return rank === null ? `On several ranks, most on rank ${evidence_rank}. ` : `On rank ${rank}. `;
}

function findingCard(row) {
  const [event] = row.event_ids?.match(/\d+/) ?? [];
  const jump = () => timelineViewer.showEvent(row.evidence_rank, Number(event));
  return el(
    "article",
    { class: "finding" },
    savingTile(row),
    el(
      "div",
      {},
      el("h3", {}, row.title),
      el("p", { class: "dim" }, whereText(row), prose(row.evidence)),
      row.source !== null && el("p", { class: "dim" }, "Source: ", el("code", {}, row.source)),
      el("p", {}, prose(row.advice)),
      event && hasTimeline && button("Show in the timeline", jump, { class: "plain link small" }),
    ),
  );
}

function footnote(verdict, rows) {
  const numbered = rows.filter((row) => row.saving_ns !== null && row.saving_when_next_ns === null);
  const alone = "Each saving is a forecast for one step, with that problem alone fixed.";
  const { first_three_saving_ns: time, first_three_saving_percent: percent } = verdict;
  if (time === null) return alone;
  const isMore = percent > sum(numbered.slice(0, 3), "saving_percent") + 1;
  const why = isMore ? ", as one fix lets another take effect" : "";
  return `${alone} The first ${numbered.length > 2 ? "three" : "two"} together save ${timeText(time)}, ${Math.round(percent)}%${why}.`;
}

export const hangFinding = () =>
  tableNamed("findings").rows.find((row) => ["hang", "possible_hang"].includes(row.code));

export function hang() {
  const finding = hangFinding();
  if (!finding) return absent();
  return [
    findingCard(finding),
    tableView(tableNamed("hang"), { show: "rank state collective waits_for quiet_ns place" }),
    remark(
      "The times below include the unfinished step. For advice on speed, choose the steps before it with `--steps`.",
    ),
  ];
}

export function findings() {
  const [verdict] = tableNamed("verdict").rows;
  const { rows } = tableNamed("findings");
  if (hangFinding() || rows.length === 0) return absent();
  return [
    rows.map(findingCard),
    verdict && rows.some((row) => row.saving_ns !== null) && smallPrint(footnote(verdict, rows)),
    verdict && checksNotRun(verdict),
  ];
}

export const checksNotRun = ({ checks_not_run }) =>
  checks_not_run !== null && smallPrint(`Not checked: ${checks_not_run}.`);
