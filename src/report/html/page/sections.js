// The sections of a report, in order.

import { absent, remark } from "./dom.js";
import { findings, hang } from "./findings.js";
import { busyAndIdle, overview } from "./gpu_time.js";
import { health } from "./health.js";
import { withWorkOutsideSteps } from "./in_steps.js";
import { matrixOps } from "./matrix_ops.js";
import { memory } from "./memory.js";
import { modules } from "./modules.js";
import { annotations, ops } from "./ops.js";
import { phases } from "./phases.js";
import { communication, ranksOfJob } from "./ranks.js";
import { roofline } from "./roofline.js";
import { summary } from "./summary.js";
import { foldedTableNamed } from "./table_parts.js";
import { timelineSection } from "./timeline.js";

const MORE_TABLES = {
  launches: "Launches",
  copies: "Copies",
  syncs: "Synchronization",
  short_kernels: "Short kernels",
  devices: "GPUs",
};

function moreTables(rank) {
  const tables = Object.entries(MORE_TABLES).map(([name, label]) =>
    foldedTableNamed(
      label + (name === "short_kernels" ? withWorkOutsideSteps(rank) : ""),
      name,
      rank,
    ),
  );
  if (!tables.some(Boolean)) return absent();
  return [
    tables,
    remark("For every table, write the report as `.xlsx`, `.json` or a folder of CSV files."),
  ];
}

/**
 * `name` is for the navigation bar. `make(rank)` gives the content, or `absent()`.
 * `ofRank` sections are made again for each rank, and name it unless it is "partly".
 */
export const REPORT_SECTIONS = [
  { id: "hang", name: "Hang", heading: "Where the job is stuck", make: hang },
  {
    id: "summary",
    name: "Summary",
    heading: "Where the time goes",
    make: summary,
    ofRank: "partly",
  },
  { id: "findings", name: "Findings", heading: "What to fix first", make: findings },
  { id: "ranks", name: "Ranks", heading: "Which rank the others wait for", make: ranksOfJob },
  {
    id: "phases",
    name: "Efficiency",
    heading: "Throughput and efficiency",
    make: phases,
    ofRank: true,
  },
  {
    id: "time",
    name: "Steps",
    heading: "Steps and the critical path",
    make: busyAndIdle,
    ofRank: true,
  },
  {
    id: "timeline",
    name: "Overview",
    heading: "The whole trace at a glance",
    make: overview,
    ofRank: true,
  },
  { id: "events", name: "Timeline", make: timelineSection },
  { id: "ops", name: "Ops", make: ops, ofRank: true },
  { id: "annotations", name: "Annotations", make: annotations, ofRank: true },
  { id: "modules", name: "Modules", make: modules, ofRank: true },
  { id: "roofline", name: "Roofline", make: roofline, ofRank: true },
  {
    id: "gemms",
    name: "GEMMs",
    heading: "GEMMs, attention and convolutions",
    make: matrixOps,
    ofRank: true,
  },
  { id: "communication", name: "Communication", make: communication, ofRank: true },
  { id: "memory", name: "Memory", make: memory, ofRank: true },
  { id: "health", name: "Health", heading: "Warnings and notes on the trace", make: health },
  { id: "more", name: "More", heading: "More tables", make: moreTables, ofRank: true },
];
