// Finds places for the labels of a scatter plot. A box has `left`, `top`, `right` and `bottom`.

const LABEL_LINE = 14;
const LABEL_GRID = [12, 5];

let rulerPen;

function textWidth(text) {
  rulerPen ??= document.createElement("canvas").getContext("2d");
  rulerPen.font = "11px system-ui, sans-serif";
  return rulerPen.measureText(text).width;
}

export const boxAround = (x, y, r) => ({ left: x - r, right: x + r, top: y - r, bottom: y + r });

const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Small boxes that cover a line. */
export function boxesAlong([x1, y1], [x2, y2]) {
  const count = Math.ceil(Math.hypot(x2 - x1, y2 - y1) / 4) + 1;
  return Array.from({ length: count }, (_, at) =>
    boxAround(x1 + ((x2 - x1) * at) / count, y1 + ((y2 - y1) * at) / count, 1),
  );
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Every place on a grid over the frame, the nearest first. */
function placesFor({ x, y, r }, width, frame) {
  const places = [];
  for (let left = frame.left + 2; left + width <= frame.right; left += LABEL_GRID[0]) {
    for (let top = frame.top; top + LABEL_LINE <= frame.bottom; top += LABEL_GRID[1]) {
      const box = { left, right: left + width, top, bottom: top + LABEL_LINE };
      const end = [clamp(x, box.left - 2, box.right + 2), clamp(y, box.top, box.bottom)];
      const distance = Math.hypot(end[0] - x, end[1] - y);
      // Without a visible leader, a label could belong to any circle of a cluster.
      if (distance > r + 8) places.push({ box, distance, leader: [[x, y], end] });
    }
  }
  return places.sort((a, b) => a.distance - b.distance);
}

/**
 * Gives each of `points`, which have `x`, `y`, `r` and ever shorter `texts`, a `text`, the nearest
 * `box` in the frame that is clear of the obstacles and the other labels, and a `leader` line to it.
 * One without room is left out.
 */
export function placeLabels(points, frame, obstacles) {
  const placed = [];
  const taken = [...obstacles];
  const isFree = ({ box, leader }) =>
    !taken.some((other) => overlap(box, other)) &&
    !boxesAlong(...leader).some((part) => placed.some((other) => overlap(part, other.box)));
  for (const point of points) {
    for (const text of point.texts) {
      const place = placesFor(point, textWidth(text), frame).find(isFree);
      if (!place) continue;
      placed.push({ text, ...place });
      taken.push(place.box, ...boxesAlong(...place.leader));
      break;
    }
  }
  return placed;
}
