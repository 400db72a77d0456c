// The page of a diff: the change in step time, and what it is made of.

import { tile } from "./charts.js";
import {
  changeText,
  counted,
  least,
  most,
  nameText,
  report,
  sum,
  tableNamed,
  timeText,
} from "./data.js";
import { absent, el, remark, smallPrint } from "./dom.js";
import { health, warningsTile } from "./health.js";
import { tableView } from "./table.js";
import { foldedTableNamed, titledTable } from "./table_parts.js";
import { jumpToName, timelineSection } from "./timeline.js";

const MEASURE_LABELS = { step_time: "step time", run_time: "run time", device_time: "GPU time" };
const MOST_CHANGE_BARS = 10;

/** The row of `diff_summary` with the step time, or without steps the run's. */
const overallChange = () =>
  tableNamed("diff_summary").rows.find((row) => row.measure !== "device_time");

const toneOf = ({ change_ns, significant }) =>
  change_ns === 0 || significant === false ? "" : change_ns > 0 ? "bad" : "good";

export function diffHeadline() {
  const measured = tableNamed("diff_summary").rows.filter((row) => row.base_ns || row.new_ns);
  const tiles = measured.map((row) => {
    const { measure, base_ns, new_ns, change_ns, change_percent, significant } = row;
    const figure =
      change_percent === null
        ? changeText(change_ns)
        : `${change_ns > 0 ? "+" : ""}${change_percent.toFixed(1)}%`;
    const doubt = significant === false && change_ns !== 0 ? ", within the noise" : "";
    return tile(
      figure,
      `${MEASURE_LABELS[measure]}: ${timeText(base_ns)} → ${timeText(new_ns)}${doubt}`,
      // More GPU time is no loss where the step got shorter.
      row === overallChange() ? toneOf(row) : "",
    );
  });
  return [tiles, warningsTile()];
}

/** Those too small to see are summed, so that the bars still add up to the step's. */
function causeChanges() {
  const { rows } = tableNamed("diff_causes");
  const largest = most(rows.map((row) => Math.abs(row.change_ns)));
  const isSmall = (row) => Math.abs(row.change_ns) <= largest / 100;
  const rest = sum(rows.filter(isSmall), "change_ns");
  return [
    ...rows
      .filter((row) => !isSmall(row))
      .map((row) => ({ ...row, name: report.figures.causeLabels[row.cause] })),
    ...(Math.abs(rest) > largest / 1000 ? [{ name: "the rest", change_ns: rest }] : []),
  ];
}

const largestChanges = (name) =>
  tableNamed(name)
    .rows.filter((row) => row.change_ns !== 0)
    .slice(0, MOST_CHANGE_BARS);

/** The range that every bar of the page is drawn in. */
function rangeOfChanges() {
  const rows = [overallChange(), causeChanges(), ["diff", "diff_host"].map(largestChanges)];
  const changes = [0, ...rows.flat(2).map((row) => row.change_ns)];
  return [least(changes), most(changes)];
}

function changeBars(rows) {
  const [low, high] = rangeOfChanges();
  const percentOf = (time) => (100 * time) / (high - low || 1);
  const line = (row) => {
    const { name, change_ns, significant, isTotal } = row;
    const bar = el("div", {
      class: `change ${change_ns > 0 ? "bad" : "good"}${significant === false ? " pale" : ""}`,
      style: `width: ${percentOf(Math.abs(change_ns))}%; margin-left: ${percentOf(Math.min(change_ns, 0) - low)}%`,
    });
    return el(
      "li",
      { class: isTotal ? "total" : undefined },
      el("span", { class: "clipped", title: name }, nameText(row)),
      el("div", { class: "axis", style: `--zero: ${percentOf(-low)}%` }, bar),
      el("span", { class: "number" }, changeText(change_ns)),
    );
  };
  return el("ul", { class: "changes" }, rows.map(line));
}

function changeSentence({ measure, base_ns, new_ns, change_ns, change_percent, significant }) {
  const subject = measure === "step_time" ? "A step" : "The run";
  if (change_ns === 0) return `${subject} takes ${timeText(new_ns)}, as before.`;
  const share = change_percent === null ? "" : ` (${Math.abs(change_percent).toFixed(1)}%)`;
  const doubt = significant === false ? " That is within the noise from step to step." : "";
  return `${subject} takes ${timeText(Math.abs(change_ns))}${share} ${change_ns > 0 ? "longer" : "less"}: ${timeText(base_ns)} → ${timeText(new_ns)}.${doubt}`;
}

function stepChange() {
  const overall = overallChange();
  const { base_steps, new_steps, measure } = overall;
  const { comparedSteps, differenceInLoad, differenceInGpus } = report.figures;
  const causes = causeChanges();
  const footing = [
    base_steps === null
      ? "Times are of each whole trace, as they do not both have complete steps."
      : `Times are means of ${counted(base_steps, "step")} before and ${new_steps} after.`,
    comparedSteps && `These are the ${comparedSteps}.`,
    causes.length > 0 && "The causes add up to the first bar.",
    "All bars on this page share one scale, and pale ones are within the noise.",
  ];
  return [
    el("p", {}, el("strong", { class: toneOf(overall) }, changeSentence(overall))),
    differenceInGpus && el("p", { class: "note is-warning" }, `Careful: ${differenceInGpus}`),
    differenceInLoad &&
      el("p", { class: "note is-warning" }, `Careful, the loads differ: ${differenceInLoad}.`),
    changeBars([{ ...overall, name: MEASURE_LABELS[measure], isTotal: true }, ...causes]),
    smallPrint(footing.filter(Boolean).join(" ")),
    titledTable("By phase and size", tableNamed("diff_phases")),
    foldedTableNamed("Each cause, before and after", "diff_causes"),
  ];
}

const FINDING_STATUSES = {
  new: ["New", "bad"],
  gone: ["Gone", "good"],
  smaller: ["Smaller", "good"],
  stays: ["Still there", "dim"],
};

function findingChanges() {
  const { rows } = tableNamed("diff_findings");
  const lines = Object.entries(FINDING_STATUSES).flatMap(([status, [label, tone]]) =>
    rows
      .filter((row) => row.status === status)
      .map(({ title }) => el("p", {}, el("strong", { class: tone }, `${label}: `), title)),
  );
  return lines.length > 0 ? lines : absent();
}

function changesIn(name, explanation) {
  const table = tableNamed(name);
  if (table.rows.length === 0) return absent();
  const largest = largestChanges(name);
  return [
    remark(largest.length > 0 ? explanation : "Nothing has changed."),
    largest.length > 0 && changeBars(largest),
    tableView(table, {
      show: "name change_ns base_ns new_ns status significant base_calls new_calls from_calls_ns from_speed_ns",
      jump: jumpToName,
    }),
  ];
}

// Without kernels, `diff` has the rows of `diff_host`.
function gpuChanges() {
  const total = tableNamed("diff_summary").rows.find((row) => row.measure === "device_time");
  return total.base_ns === null
    ? absent()
    : changesIn(
        "diff",
        report.figures.matchesByKernel
          ? "GPU time, by kernel."
          : "GPU time, by the op that launched each kernel.",
      );
}

export const DIFF_SECTIONS = [
  { id: "causes", name: "Step", heading: "What changed, and why", make: stepChange },
  { id: "findings", name: "Findings", make: findingChanges },
  {
    id: "device",
    name: "GPU",
    heading: "What changed on the GPU",
    make: gpuChanges,
  },
  {
    id: "host",
    name: "CPU",
    heading: "What changed on the CPU",
    make: () => changesIn("diff_host", "CPU time by op or function, waiting included."),
  },
  { id: "events", name: "Timeline", heading: "A typical step of each run", make: timelineSection },
  { id: "health", name: "Health", heading: "Warnings and notes on the traces", make: health },
];
