// The timeline: which time and which tracks it shows, and what is chosen in it.

import { counted, least, most, report, timeText } from "./data.js";
import { absent, button, chooser, drawnToFit, el, remark } from "./dom.js";
import { EmbeddedSource } from "./embedded_source.js";
import { servedSource, viewToken } from "./served_source.js";
import { eventDetails, rangeDetails } from "./timeline_details.js";
import { listenTo, TIMELINE_HINT } from "./timeline_input.js";
import {
  layOut,
  ROW_HEIGHT,
  RULER_HEIGHT,
  rowsShown,
  TimelinePicture,
} from "./timeline_picture.js";

const SHORTEST_VIEW = 200;
const EVERY_ROW = 1e6;
const isServed = viewToken !== null && location.protocol === "http:";

class TimelineViewer {
  view = { from: 0, to: 1, scroll: 0 };
  tracks = [];
  sought = { text: "", whole: false };
  choices = 0;

  constructor(source) {
    this.source = source;
    this.canvas = el("canvas", {
      tabindex: 0,
      role: "img",
      "aria-label": `Timeline. ${TIMELINE_HINT}`,
    });
    this.spacer = el("div", {}, this.canvas);
    this.scroller = el("div", { class: "tracks", scroll: () => this.update() }, this.spacer);
    this.extent = el("span", { class: "dim small extent" });
    this.found = el("span", { class: "dim small found", "aria-live": "polite" });
    this.readout = el("p", { class: "readout" }, TIMELINE_HINT);
    this.details = el("div", { class: "chosen" });
    this.searchBox = el("input", {
      type: "search",
      placeholder: "Search names",
      "aria-label": "Search the timeline",
      input: () => this.seek({ text: this.searchBox.value, whole: false }),
      keydown: (event) => event.key === "Enter" && this.find(event.shiftKey ? "previous" : "next"),
    });
    this.tools = el(
      "div",
      { class: "tools" },
      button("Zoom in", () => this.zoom(0.4)),
      button("Zoom out", () => this.zoom(2.5)),
      button("All", () => this.showAll()),
      this.extent,
      el("span", { class: "grows" }),
      this.found,
      this.searchBox,
      ["Previous", "Next", "Longest"].map((which) =>
        button(which, () => this.find(which.toLowerCase())),
      ),
    );
    this.node = el(
      "div",
      { class: "timeline" },
      this.tools,
      drawnToFit(this.scroller, () => this.update()),
      this.readout,
      this.details,
    );
    this.ready = this.reporting(() => this.open());
  }

  async reporting(task) {
    try {
      await task();
    } catch (error) {
      this.readout.textContent = `${error.message}. ${isServed ? "Is `kinetrace view` still running?" : ""}`;
    }
  }

  async open() {
    this.traces = await this.source.outline();
    const isOneOfMany = this.traces.length > 1;
    const isDiff = Boolean(this.traces[0]?.label);
    for (const [index, trace] of this.traces.entries()) {
      Object.assign(trace, { index, isOpen: true, title: trace.label || `Rank ${trace.rank}` });
      // Of many ranks, and of two runs, the GPUs are compared first.
      const startsOpen = ({ kind }) =>
        kind !== "frames" &&
        ((this.traces.length <= 2 && !isDiff) || ["steps", "path", "kernels"].includes(kind));
      trace.shown = trace.tracks.map(({ name, kind, thread, depth }, track) => ({
        name,
        kind,
        thread,
        depth,
        track,
        trace,
        isOpen: startsOpen({ kind }),
      }));
      trace.heading = isOneOfMany && { name: trace.title, isHeading: true, trace };
    }
    const all = this.traces.flatMap((trace) => trace.windows);
    const groups = isDiff
      ? [all]
      : [...Map.groupBy(all, ({ name }) => /step \d+/.exec(name)?.[0]).values()];
    this.windows = groups
      .filter((same) => same.length > 0)
      .map((same) => ({
        name: [...new Set(same.map(({ name }) => name))].slice(0, 2).join("; "),
        from: least(same.map(({ from }) => from)),
        to: most(same.map(({ to }) => to)),
      }));
    if (this.windows.length === 0) return;
    // An annotation or a frame can begin before the first op, which is the source's time 0.
    this.view.origin = Math.min(0, least(this.windows.map(({ from }) => from)));
    const options = this.windows.map((one) => [one, one.name]);
    this.windowChooser = chooser("The part to show", options, this.windows[0], (one) =>
      this.showWindow(one),
    );
    if (!isServed)
      this.tools.prepend(
        options.length > 1
          ? this.windowChooser
          : el("span", { class: "small" }, `Shows ${this.windows[0].name}`),
      );
    listenTo(this.canvas, this);
    this.showWindow(this.windows[0]);
  }

  showWindow(chosen) {
    this.window = chosen;
    this.windowChooser.selectedIndex = this.windows.indexOf(chosen);
    this.showAll();
  }

  showAll() {
    this.show(this.window.from, this.window.to);
  }

  showsAll() {
    return this.view.to - this.view.from >= this.window.to - this.window.from;
  }

  show(from, to) {
    const length = Math.max(Math.min(to - from, this.window.to - this.window.from), SHORTEST_VIEW);
    const start = Math.min((from + to - length) / 2, this.window.to - length);
    this.view.from = Math.max(start, this.window.from);
    this.view.to = this.view.from + length;
    this.update();
  }

  zoom(factor, around = (this.view.from + this.view.to) / 2) {
    const { from, to } = this.view;
    const possible = Math.max(factor, SHORTEST_VIEW / (to - from));
    this.show(around - (around - from) * possible, around + (to - around) * possible);
  }

  move(time) {
    this.show(this.view.from + time, this.view.to + time);
  }

  /** Draws what is at hand, and asks for what the view needs. One question is out at a time. */
  async update() {
    if (!this.window || this.scroller.clientWidth === 0) return;
    this.draw();
    this.isStale = true;
    if (this.node.ariaBusy === "true") return;
    this.node.ariaBusy = "true";
    await this.reporting(async () => {
      while (this.isStale) {
        this.isStale = false;
        await this.fetchBars();
        this.draw();
      }
    });
    this.node.ariaBusy = "false";
  }

  inSight() {
    const { scroll, height } = this.view;
    return this.tracks.filter(
      (track) => track.top < scroll + height && track.top + track.height > scroll,
    );
  }

  async fetchBars() {
    const { scroll, height, width, gutter } = this.view;
    const tracks = this.inSight().filter((track) => rowsShown(track) > 0);
    const wanted = tracks.map(({ trace, track, top, isOpen }) => ({
      trace: trace.index,
      track,
      first: isOpen ? Math.max(0, Math.floor((scroll - top) / ROW_HEIGHT)) : 0,
      end: isOpen ? Math.ceil((scroll + height - top) / ROW_HEIGHT) : 1,
    }));
    const answers = await this.source.bars(this.view, width - gutter, wanted);
    for (const [at, { depth, rows }] of answers.entries()) {
      this.isStale ||= tracks[at].depth !== depth;
      Object.assign(tracks[at], { depth, rows, firstRow: wanted[at].first });
    }
  }

  arrange() {
    const { view } = this;
    this.tracks = this.traces.flatMap((trace) =>
      [trace.heading || [], trace.isOpen ? trace.shown : []].flat(),
    );
    const total = layOut(this.tracks);
    view.height = Math.min(total, Math.max(300, Math.round(innerHeight * 0.62)));
    this.spacer.style.height = `${total}px`;
    this.scroller.style.height = `${view.height}px`;
    view.width = this.scroller.clientWidth;
    view.gutter = Math.min(185, Math.round(view.width / 3));
    view.scroll = this.scroller.scrollTop;
    view.timeOfPixel = (view.to - view.from) / (view.width - view.gutter);
  }

  draw() {
    this.arrange();
    const picture = new TimelinePicture(this.canvas, this.view);
    const text = this.sought.whole ? "" : this.sought.text.toLowerCase();
    const isSought = ({ label }) => !text || label?.toLowerCase().includes(text);
    for (const track of this.inSight()) picture.bars(track, isSought);
    if (this.range) picture.range(this.range);
    const { place, arrows } = this.event ?? {};
    if (place && this.traces[place.trace].isOpen) {
      picture.outline(this.trackOf(place), place);
      for (const { launch, kernel } of arrows) {
        if (launch && kernel)
          picture.arrow(this.trackOf(launch), launch, this.trackOf(kernel), kernel);
      }
    }
    picture.names(this.inSight());
    picture.ruler();
    this.extent.textContent = `${timeText(this.view.to - this.view.from)} of ${timeText(this.window.to - this.window.from)}`;
  }

  trackOf({ trace, track }) {
    return this.traces[trace].shown[track];
  }

  /** The track at a point of the canvas, and the nearest bar within a few pixels, or else the gap. */
  at(x, y) {
    const { scroll, gutter, from, timeOfPixel } = this.view;
    const track = y >= RULER_HEIGHT && this.tracks.findLast(({ top }) => top <= y + scroll);
    if (!track?.isOpen || x < gutter) return { track };
    const time = from + (x - gutter) * timeOfPixel;
    const distance = ({ start, duration }) => Math.max(start - time, time - start - duration, 0);
    const bars =
      track.rows?.[Math.floor((y + scroll - track.top) / ROW_HEIGHT) - track.firstRow] ?? [];
    const [bar] = bars
      .filter((one) => distance(one) <= 3 * timeOfPixel)
      .sort((a, b) => distance(a) - distance(b));
    return { track, bar, gap: !bar && track.kind === "kernels" && this.gapAround(track, time) };
  }

  /** From the end of one kernel of a stream to the start of the next, as far as it is in sight. */
  gapAround(track, time) {
    let { from, to } = this.view;
    for (const { start, duration } of track.rows?.flat() ?? []) {
      if (start > time) to = Math.min(to, start);
      else from = Math.max(from, start + duration);
    }
    return from <= time && { from, to };
  }

  point(x, y) {
    const { track, bar, gap } = this.at(x, y);
    const isOnName = track && x < this.view.gutter;
    this.canvas.style.cursor = bar || isOnName ? "pointer" : "";
    const merged = () =>
      `${counted(bar.count, "short event")}, ${timeText(bar.busy)} in all. A click zooms in.`;
    const single = () => `${bar.label}: ${timeText(bar.duration)}`;
    const idle = () => {
      const isCut = gap.from === this.view.from || gap.to === this.view.to;
      return `This stream is idle for ${isCut ? "at least " : ""}${timeText(gap.to - gap.from)}. A click shows what ran meanwhile.`;
    };
    if (bar) this.readout.textContent = bar.count ? merged() : single();
    else if (gap) this.readout.textContent = idle();
    else this.readout.textContent = isOnName ? track.name : TIMELINE_HINT;
  }

  click(x, y) {
    const { track, bar, gap } = this.at(x, y);
    if (track && (x < this.view.gutter || !track.isOpen)) {
      const folded = track.isHeading ? track.trace : track;
      folded.isOpen = !folded.isOpen;
      this.update();
    } else if (gap) {
      this.markRange(gap);
      this.describeRange();
    } else if (!bar) {
      this.forgetChoice();
    } else if (bar.count) {
      this.zoom(0.05, bar.start + bar.duration / 2);
    } else if (bar.id === undefined) {
      this.markRange({ from: bar.start, to: bar.start + bar.duration });
      this.describeRange();
    } else {
      this.choose(track.trace.index, bar.id, { moves: false });
    }
  }

  forgetChoice() {
    this.choices++;
    this.event = this.range = undefined;
    this.details.replaceChildren();
    this.draw();
  }

  markRange(range) {
    this.choices++;
    [this.event, this.range] = [undefined, range];
    this.draw();
  }

  describeRange() {
    const { range } = this;
    const jump = ({ name, rank }) => this.showNamed(name, rank, range.from);
    return this.reporting(async () => {
      const times = await this.source.ops(range);
      if (range === this.range)
        this.details.replaceChildren(rangeDetails(range, times, this.traces.length > 1, jump));
    });
  }

  /** The ops and Python frames that hold a place, outermost first. */
  async stackAround({ trace, track, id, start, duration }) {
    const { shown } = this.traces[trace];
    const wanted = shown
      .filter(
        ({ thread, kind }) => thread === shown[track].thread && ["ops", "frames"].includes(kind),
      )
      .map((one) => ({ trace, track: one.track, first: 0, end: EVERY_ROW }));
    const middle = start + Math.floor(duration / 2);
    const answers = await this.source.bars({ from: middle, to: middle + 1 }, 2, wanted);
    return answers
      .flatMap(({ rows }) => rows.flat())
      .filter((bar) => bar.label && bar.id !== id && bar.duration >= duration)
      .sort((a, b) => b.duration - a.duration);
  }

  /** Tells whether the event is there. */
  async choose(trace, id, { moves = true, zooms = false } = {}) {
    const turn = ++this.choices;
    let event;
    await this.reporting(async () => {
      event = await this.source.event(trace, id);
      if (!event) return;
      const { place, arrows } = event;
      const stack = await this.stackAround(
        (arrows[0]?.kernel?.id === id && arrows[0].launch) || place,
      );
      if (turn !== this.choices) return;
      [this.event, this.range] = [event, undefined];
      const where = [this.traces[trace].heading.name, this.trackOf(place).name]
        .filter(Boolean)
        .join(", ");
      this.details.replaceChildren(
        eventDetails(event, where, stack, (...other) => this.choose(...other)),
      );
      if (moves) this.bringIntoSight(place, zooms);
      this.draw();
    });
    return Boolean(event);
  }

  bringIntoSight(place, zooms) {
    const { start, duration, row } = place;
    const track = this.trackOf(place);
    track.isOpen = track.trace.isOpen = true;
    track.depth = Math.max(track.depth ?? 0, row + 1);
    this.arrange();
    const { view } = this;
    const y = track.top + row * ROW_HEIGHT;
    if (y < view.scroll + RULER_HEIGHT || y + ROW_HEIGHT > view.scroll + view.height)
      this.scroller.scrollTop = y - view.height / 2;
    this.enterWindowOf(start, start + duration);
    const shown = view.to - view.from;
    const keepsScale = !zooms && duration < shown && duration > 2 * view.timeOfPixel;
    if (keepsScale && start >= view.from && start + duration <= view.to) return this.update();
    const margin = keepsScale ? (shown - duration) / 2 : 2 * duration;
    this.show(start - margin, start + duration + margin);
  }

  enterWindowOf(from, to) {
    const holder = [this.window, ...this.windows].find((one) => from < one.to && to > one.from);
    if (holder && holder !== this.window) this.showWindow(holder);
    return holder;
  }

  zoomToChoice() {
    if (this.event) this.bringIntoSight(this.event.place, true);
    else if (this.range) this.show(this.range.from, this.range.to);
  }

  follow(end) {
    const place = this.event?.arrows[0]?.[end];
    if (place) this.choose(place.trace, place.id);
  }

  seek(sought) {
    this.sought = sought;
    this.searchBox.value = sought.text;
    this.found.textContent = "";
    this.draw();
  }

  find(which, position = this.event?.place ?? { start: this.view.from - 1, trace: 0, id: 0 }) {
    return this.reporting(async () => {
      if (!this.sought.text) return;
      const answer = await this.source.search(this.sought, position);
      const none = isServed ? "Not found" : "Not in this page; `kinetrace view` has all events";
      this.found.textContent = answer.count
        ? `${counted(answer.count, "event")}, ${timeText(answer.time)}`
        : none;
      if (answer.count) await this.choose(...answer[which]);
    });
  }

  // The jumps from the rest of the page.

  async arrive() {
    await this.ready;
    this.readout.textContent = TIMELINE_HINT;
    this.node.closest("section").scrollIntoView();
    this.canvas.focus({ preventScroll: true });
  }

  async showNamed(text, rank, from) {
    await this.arrive();
    this.seek({ text, whole: true, rank });
    await (from === undefined
      ? this.find("longest")
      : this.find("next", { start: from - 1, trace: 0, id: 0 }));
  }

  async showEvent(rank, id) {
    await this.arrive();
    const trace = this.traces.find((one) => one.rank === (rank ?? one.rank));
    if (trace && (await this.choose(trace.index, id, { zooms: true }))) return;
    const name = trace && this.source.nameOf(trace.index, id);
    if (name) await this.showNamed(name, trace.rank);
    this.readout.textContent = `That event is not in this page${this.event && name ? ", so this is another of its name" : ""}. \`kinetrace view\` has all events.`;
  }

  /** A row of `steps`. */
  async showStep({ rank, step, start_ns, elapsed_ns }) {
    await this.arrive();
    const zero = this.traces.find((one) => one.rank === rank)?.zero;
    const from = Number(BigInt(start_ns) - BigInt(zero ?? 0));
    const middle = from + elapsed_ns / 2;
    if (zero === undefined || !this.enterWindowOf(middle, middle)) {
      this.readout.textContent = `Step ${step} is not in this page. \`kinetrace view\` has all steps.`;
      return;
    }
    this.show(from - elapsed_ns / 50, from + elapsed_ns * 1.02);
    this.markRange({ from, to: from + elapsed_ns });
    await this.describeRange();
  }
}

export const timelineViewer = new TimelineViewer(
  isServed ? servedSource : new EmbeddedSource(report.excerpts),
);

export const hasTimeline = isServed
  ? report.figures.path.length > 0
  : report.excerpts.some((excerpt) => excerpt !== "");

// The rows' links into the timeline, which are left out where there is none.
const ifTimeline = (jump) => (hasTimeline ? jump : undefined);
export const jumpToName = ifTimeline(({ name, rank }) => timelineViewer.showNamed(name, rank));
export const jumpToStep = ifTimeline((step) => timelineViewer.showStep(step));

export function timelineSection() {
  if (!hasTimeline)
    return absent("The trace has no events, or the page no room for them. Try `kinetrace view`.");
  return [
    timelineViewer.node,
    !isServed && remark("For every event of every step and rank, run `kinetrace view TRACE`."),
  ];
}
