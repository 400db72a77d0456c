import { hasWindows, report, tableNamed } from "./data.js";
import { DIFF_SECTIONS, diffHeadline } from "./diff.js";
import { announceTheme, button, chooser, el, prose } from "./dom.js";
import { headline } from "./headline.js";
import { REPORT_SECTIONS } from "./sections.js";

const isDiff = "diff" in report.tables;
const sections = isDiff ? DIFF_SECTIONS : REPORT_SECTIONS;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function titleOfPage() {
  const [[folder, file], [lastFolder, lastFile]] = report.names;
  const [first, last] = [file, lastFile].map((name) => name.replace(/ \(rank \d+\)$/, ""));
  if (!isDiff && first === last && first !== file) return first;
  if (!isDiff) return report.traces > 1 ? folder || `${report.traces} traces` : file;
  const isByFolder = folder !== lastFolder && (file === lastFile || report.traces > 2);
  return isByFolder ? `${folder} → ${lastFolder}` : `${file} → ${lastFile}`;
}

// By section: its element, or else what `absent()` gave.
const contents = new Map();

function sectionFor({ id, name, heading = name, make, ofRank }, rank) {
  const content = make(rank);
  if (content.isAbsent) return content;
  const details = [
    report.ranks.length > 1 && `rank ${rank}`,
    hasWindows(rank) && `${report.windows[rank]} profiling cycles`,
  ].filter((detail) => detail && ofRank === true);
  const dimmed = details.map((detail) => el("span", { class: "dim" }, ` · ${detail}`));
  return el("section", { id }, el("h2", {}, heading, dimmed), content);
}

function showSections(rank) {
  let previous = document.querySelector("noscript");
  for (const section of sections) {
    if (section.ofRank || !contents.has(section)) {
      contents.get(section)?.remove?.();
      contents.set(section, sectionFor(section, rank));
      if (!contents.get(section).isAbsent) previous.after(contents.get(section));
    }
    if (!contents.get(section).isAbsent) previous = contents.get(section);
  }
  const shown = sections.filter((section) => !contents.get(section).isAbsent);
  document
    .querySelector("nav")
    .replaceChildren(...shown.map(({ id, name }) => el("a", { href: `#${id}` }, name)));
}

function listAbsentSections() {
  const lacking = sections.filter((section) => contents.get(section).remedy);
  const line = ([remedy, same]) =>
    el("p", {}, el("b", {}, `${same.map(({ name }) => name).join(", ")}: `), prose(remedy));
  const lines = [...Map.groupBy(lacking, (section) => contents.get(section).remedy)].map(line);
  document
    .getElementById("absent")
    .replaceChildren(...(lines.length > 0 ? [el("h3", {}, "Not in this report"), ...lines] : []));
}

function showRank(rank) {
  const inView = [...document.querySelectorAll("section")].find(
    (section) => section.getBoundingClientRect().bottom > 100,
  );
  const top = inView?.getBoundingClientRect().top;
  showSections(rank);
  listAbsentSections();
  // Sections change their heights, and pictures get theirs a frame later.
  const stay = () => {
    const same = document.getElementById(inView.id);
    if (same) scrollBy(0, same.getBoundingClientRect().top - top);
  };
  if (inView) requestAnimationFrame(() => requestAnimationFrame(stay));
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : systemIsDark.matches;
  style.colorScheme = isDark ? "light" : "dark";
  announceTheme();
}

function addControls() {
  const controls = document.getElementById("controls");
  if (report.ranks.length > 1) {
    const options = report.ranks.toSorted((a, b) => a - b).map((rank) => [rank, `rank ${rank}`]);
    controls.append(chooser("The rank to show", options, report.ranks[0], showRank));
  }
  controls.append(
    button("◐", switchTheme, {
      "aria-label": "Switch between light and dark",
      title: "Light or dark",
    }),
  );
  systemIsDark.addEventListener("change", announceTheme);
}

document.title = titleOfPage();
document
  .getElementById("top")
  .append(
    el("h1", {}, document.title),
    el("div", { class: "tiles" }, isDiff ? diffHeadline() : headline()),
  );
addControls();
showRank(report.ranks[0]);
const ranksLeftOut = !isDiff && tableNamed("ranks").total > report.ranks.length;
document
  .querySelector("footer")
  .append(
    `Written by kinetrace ${report.version}. `,
    ranksLeftOut
      ? `It has the details of ${report.ranks.length} ranks: those that cause the most waiting, and one that causes the least.`
      : "",
  );
