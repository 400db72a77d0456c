import { most, timeText } from "./data.js";
import { chooser, colourOf, drawnToFit, el, penFor } from "./dom.js";

const MEASURES = [
  ["wait_caused_ns", "Time the others wait for it, summed"],
  ["wait_ns", "Time it waits for the others"],
  ["elapsed_ns", "Step time"],
];

const runText = ([first, last]) => (first === last ? `${first}` : `${first}–${last}`);

/** Ranks down and steps across. */
export function heatMap(heat) {
  const [rows, columns] = [heat.ranks.length, heat.steps.length];
  const [left, top, cellHeight] = [96, 18, Math.max(3, Math.min(26, Math.floor(400 / rows)))];
  let measure = most(heat.wait_caused_ns) > 0 ? "wait_caused_ns" : "elapsed_ns";
  let [cellWidth, fullWidth] = [0, 0];
  let cursor = [0, 0];
  const readout = el("p", { class: "readout", "aria-live": "polite" });
  const scale = el("span", { class: "dim small" });

  const describe = (row, column) => {
    if (!(row >= 0 && row < rows && column >= 0 && column < columns)) return;
    cursor = [row, column];
    const value = heat[measure][row * columns + column];
    readout.textContent = `Rank ${runText(heat.ranks[row])}, step ${runText(heat.steps[column])}: ${value === null ? "unknown" : timeText(value)}`;
  };
  const canvas = el("canvas", {
    tabindex: 0,
    role: "img",
    "aria-label": "Ranks by steps. The arrows read each cell.",
    pointermove: (event) =>
      describe(
        Math.floor((event.offsetY - top) / cellHeight),
        Math.floor((event.offsetX - left) / cellWidth),
      ),
    keydown: (event) => {
      const by = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[
        event.key
      ];
      if (!by) return;
      event.preventDefault();
      describe(cursor[0] + by[0], cursor[1] + by[1]);
    },
  });

  const draw = (width = fullWidth) => {
    fullWidth = width;
    cellWidth = Math.min(90, (width - left) / columns);
    const pen = penFor(canvas, width, top + rows * cellHeight + 6);
    const highest = most(heat[measure]);
    const isMerged = [...heat.ranks, ...heat.steps].some(([first, last]) => first !== last);
    scale.textContent = `The darkest colour stands for ${timeText(highest)}.${isMerged ? " A cell shows the largest of those it stands for." : ""}`;
    pen.fillStyle = colourOf("dim");
    for (let row = 0; row < rows; row += Math.ceil(14 / cellHeight))
      pen.fillText(`rank ${runText(heat.ranks[row])}`, 0, top + (row + 0.5) * cellHeight);
    for (let column = 0; column < columns; column += Math.ceil(64 / cellWidth))
      pen.fillText(`step ${heat.steps[column][0]}`, left + column * cellWidth, 8);
    const gap = cellHeight > 6 && cellWidth > 6 ? 1 : 0;
    pen.fillStyle = colourOf("bad");
    for (const [at, value] of heat[measure].entries()) {
      pen.globalAlpha = value === null ? 0 : 0.06 + (0.94 * value) / (highest || 1);
      pen.fillRect(
        left + (at % columns) * cellWidth,
        top + Math.floor(at / columns) * cellHeight,
        cellWidth - gap,
        cellHeight - gap,
      );
    }
    const worst = Math.max(0, heat[measure].indexOf(highest));
    describe(Math.floor(worst / columns), worst % columns);
  };
  const choose = (chosen) => {
    measure = chosen;
    draw();
  };
  return [
    el(
      "div",
      { class: "tools" },
      chooser("What the colours show", MEASURES, measure, choose),
      scale,
    ),
    drawnToFit(el("div", {}, canvas), draw),
    readout,
  ];
}
