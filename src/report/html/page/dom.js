// Text from a trace reaches the page only through these, as text nodes and attribute values.

function filled(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (value !== undefined) node.setAttribute(key, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export function el(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const button = (label, click, attributes = {}) =>
  el("button", { type: "button", click, ...attributes }, label);

/** Sets what stands between backticks as code. */
export const prose = (text) =>
  text.split("`").map((part, at) => (at % 2 ? el("code", {}, part) : part));

export const remark = (text) => el("p", { class: "dim" }, prose(text));
export const smallPrint = (text) => el("p", { class: "dim small" }, prose(text));

/** A heading, with a figure or other detail after it. */
export const subheading = (text, detail) =>
  el("h3", {}, text, detail && el("span", { class: "dim" }, ` · ${detail}`));

/** What a section returns in place of content. `remedy` says how to get some, if there is a way. */
export const absent = (remedy) => ({ isAbsent: true, remedy });

/** Its content is made when it is first opened. */
export function folded(label, make) {
  const details = el("details", {}, el("summary", {}, prose(label)));
  details.addEventListener("toggle", () => details.append(make()), { once: true });
  return details;
}

export function chooser(label, options, chosen, choose) {
  const select = el(
    "select",
    { "aria-label": label, change: () => choose(options[select.selectedIndex][0]) },
    options.map(([, text]) => el("option", {}, text)),
  );
  select.selectedIndex = options.findIndex(([value]) => value === chosen);
  return select;
}

/** Calls `draw` with the node's width, and again when that or the theme changes. */
export function drawnToFit(node, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (node.clientWidth === width || node.clientWidth === 0) return;
    width = node.clientWidth;
    requestAnimationFrame(() => draw(width));
  }).observe(node);
  node.classList.add("drawn");
  node.addEventListener("theme", () => draw(width));
  return node;
}

export function announceTheme() {
  colours.clear();
  for (const node of document.querySelectorAll(".drawn")) node.dispatchEvent(new Event("theme"));
}

const colours = new Map();

/** A canvas cannot read the style sheet's variables. */
export function colourOf(variable) {
  if (!colours.has(variable)) {
    const probe = document.body.appendChild(el("i", { style: `color: var(--${variable})` }));
    colours.set(variable, getComputedStyle(probe).color);
    probe.remove();
  }
  return colours.get(variable);
}

/** A cleared context that is sharp on any screen, in CSS pixels. */
export function penFor(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}
