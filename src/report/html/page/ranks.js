// Communication, and how the ranks of a job wait for each other.

import { isJob, report, tableNamed } from "./data.js";
import { absent, remark } from "./dom.js";
import { heatMap } from "./heat.js";
import { collectivesByKind } from "./in_steps.js";
import { tableView } from "./table.js";
import { foldedTableNamed, titledTable } from "./table_parts.js";

export function communication(rank) {
  const parts = [
    titledTable("By kind of collective", collectivesByKind(rank), {
      show: "name in_steps_ns percent_of_steps count",
      source: tableNamed("collectives_by_kind", rank),
    }),
    titledTable("In a typical step, by kind of parallelism", tableNamed("parallelism", rank), {
      show: "parallelism group group_size count time_ns exposed_ns exposed_percent",
    }),
  ];
  return parts.some(Boolean) ? parts : absent();
}

export function ranksOfJob() {
  if (!isJob()) return absent("To find a straggler, report on a folder with a trace of each rank.");
  return [
    report.heat
      ? heatMap(report.heat)
      : remark(
          "The ranks have no steps to compare. Record with a `schedule` and call `profiler.step()`.",
        ),
    tableView(tableNamed("ranks"), {
      show: "rank is_straggler wait_caused_ns wait_ns times_last step_ns overlap_percent clock_offset_ns unmatched",
      sortBy: "wait_caused_ns",
      bar: "wait_caused_ns",
    }),
    titledTable("Pipeline stages", tableNamed("pipeline")),
    titledTable("Each collective", tableNamed("collectives"), {
      show: "name group sequence step bytes wait_ns transfer_ns last_rank bus_gb_per_s ranks",
      sortBy: "wait_ns",
    }) ||
      remark(
        "No collective was found on two ranks. Record the same steps on each, with GPU activity.",
      ),
    foldedTableNamed("How ops differ from rank to rank", "ops_spread"),
  ];
}
