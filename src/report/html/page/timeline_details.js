// What the timeline tells below its picture: of one event, or of a range.

import {
  bytesText,
  counted,
  flopsText,
  isStepAnnotation,
  numberText,
  percentText,
  shapesText,
  timeText,
  typesText,
} from "./data.js";
import { button, el, remark, subheading } from "./dom.js";
import { tableView } from "./table.js";

const FIRST_LINKS = 6;

const factList = (pairs) =>
  el(
    "dl",
    { class: "facts" },
    pairs
      .filter((pair) => pair?.[1])
      .map(([key, value]) => [el("dt", {}, key), el("dd", {}, value)]),
  );

function rooflineText({ op, flops, bytes, tflopsPerS, tbPerS, percent, bound, note }) {
  const parts = [
    percent !== undefined && `${percentText(percent)} of the ${bound} roofline`,
    flops > 0 && `${flopsText(flops)}FLOP at ${numberText(tflopsPerS ?? 0)} TFLOP/s`,
    bytes > 0 && `${bytesText(bytes)} at ${numberText(tbPerS ?? 0)} TB/s`,
    note,
  ];
  return `${op}: ${parts.filter(Boolean).join("; ")}`;
}

function inputsText(args = []) {
  const { "Input Dims": dims, "Input type": types } = Object.fromEntries(args);
  return dims && dims !== "[]" && `${shapesText(dims)} (${typesText(types ?? "")})`;
}

/** `stack` has the bars around it, outermost first. `go(trace, id)` shows another event. */
export function eventDetails(event, where, stack, go) {
  const { place, arrows, kernelCount } = event;
  const link = ({ label, id }, text = label) =>
    button(text, () => go(place.trace, id), { class: "plain link" });
  const isKernel = arrows[0]?.kernel?.id === place.id;
  const { launch } = arrows[0] ?? {};
  const kernels = arrows
    .slice(0, FIRST_LINKS)
    .map(({ kernel }) => kernel && el("div", {}, link(kernel), ` ${timeText(kernel.duration)}`));
  const launchFact = () =>
    launch
      ? [link(launch), ` began ${timeText(place.start - launch.start)} earlier`]
      : "Its launch is not in this timeline.";
  return el(
    "div",
    { class: "details" },
    el(
      "div",
      {},
      el("h3", {}, place.label),
      factList([
        ["Duration", `${timeText(place.duration)} (${place.duration.toLocaleString("en")} ns)`],
        ["Where", `${where}; ${event.category || "no category"}; id ${place.id}`],
        ["Op", event.op && link(event.op)],
        ["Forward op", event.forward && link(event.forward)],
        ["Launch", isKernel && launchFact()],
        [
          "Kernels",
          !isKernel &&
            kernelCount > 0 && [
              kernelCount > 1 &&
                `${counted(kernelCount, "kernel")}, ${timeText(event.kernelTime)} in all`,
              kernels,
            ],
        ],
        ["Inputs", inputsText(event.opArgs ?? event.args)],
        ["Roofline", event.roofline && rooflineText(event.roofline)],
        event.name !== place.label && ["Full name", el("div", { class: "long" }, event.name)],
        ...event.args,
        ...event.ids,
      ]),
    ),
    stack.length > 0 &&
      el(
        "div",
        {},
        el(
          "h3",
          {},
          isKernel ? "Stack of its launch" : "Stack",
          el("span", { class: "dim" }, " · innermost first"),
        ),
        el(
          "ol",
          { class: "stack-trace" },
          stack.toReversed().map((bar) => el("li", {}, link(bar))),
        ),
      ),
  );
}

function timesTable(name, { count, time, rows }, [countName, timeName], hasRanks, jump) {
  const column = (key, definition, more) => ({ name: key, definition, ...more });
  const columns = [
    hasRanks && column("rank", "The rank."),
    column("name", "The op; for a kernel that no op launched, the kernel.", {
      words: [],
      shortNames: {},
    }),
    column(timeName, "The part of the time that lies in the range.", { isAmount: true }),
    column("percent", "Its share of this table's time.", { isAmount: true }),
    column(countName, "How many reach into the range.", { isAmount: true }),
  ].filter(Boolean);
  const cells = rows.map(([rank, op, calls, inRange]) => ({
    rank,
    name: op,
    [countName]: calls,
    [timeName]: inRange,
    percent: time > 0 ? (100 * inRange) / time : null,
  }));
  const remedy = "They are the longest; choose a shorter range for the others.";
  const table = { name, columns, rows: cells, total: count, isCut: count > rows.length, remedy };
  return tableView(table, { isInner: true, jump });
}

function withoutStepRows({ count, time, rows }) {
  const steps = rows.filter(([, name]) => isStepAnnotation(name));
  return {
    count: count - steps.length,
    time: steps.reduce((left, [, , , inRange]) => left - inRange, time),
    rows: rows.filter((row) => !steps.includes(row)),
  };
}

export function rangeDetails({ from, to }, times, hasRanks, jump) {
  const [gpu, cpu] = [times.gpu, withoutStepRows(times.cpu)];
  const heading = (text, { time }) =>
    subheading(text, `${timeText(time)} in a range of ${timeText(to - from)}`);
  if (gpu.count + cpu.count === 0)
    return remark(`No op or kernel ran in these ${timeText(to - from)}.`);
  return el(
    "div",
    { class: "details" },
    gpu.count > 0 &&
      el(
        "div",
        {},
        heading("GPU time by op", gpu),
        timesTable("range_gpu", gpu, ["kernels", "time_ns"], hasRanks, jump),
      ),
    cpu.count > 0 &&
      el(
        "div",
        {},
        heading("CPU self time by op", cpu),
        timesTable("range_cpu", cpu, ["calls", "self_ns"], hasRanks, jump),
      ),
  );
}
