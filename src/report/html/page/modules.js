// Time by `nn.Module`: summed by class, and as a tree.

import { hasKernels, narrowed, tableNamed } from "./data.js";
import { absent, smallPrint } from "./dom.js";
import { ranInSteps, timeOutsideSteps } from "./in_steps.js";
import { titledTable } from "./table_parts.js";

export function modules(rank) {
  const tree = tableNamed("modules", rank);
  if (!tree.rows.some((row) => row.module !== null))
    return absent("Record with `with_stack=True`, or `with_modules=True` in kinetrace's profiler.");
  const classes = tableNamed("modules_by_class", rank);
  const hasBackward = tree.rows.some((row) => row.backward_ns > 0 || row.cpu_backward_ns > 0);
  const onGpu = `in_steps_ns percent_of_steps${hasBackward ? " forward_ns backward_ns" : ""} self_ns`;
  const [ofClasses, ofTree] = hasKernels(rank)
    ? [onGpu, onGpu]
    : [
        "cpu_time_ns cpu_percent",
        `cpu_time_ns cpu_percent${hasBackward ? " cpu_backward_ns" : ""}`,
      ];
  // Work from outside the steps has no module as a rule, and only `in_steps_ns` leaves it out.
  const inStepsOnly = (row, name) =>
    row[name] === null && timeOutsideSteps(row) > 0
      ? { ...row, forward_ns: null, backward_ns: null, self_ns: row.in_steps_ns }
      : row;
  const shown = (table, name) => {
    const kept = narrowed(table, (row) => row[name] !== null || ranInSteps(row));
    return { ...kept, rows: kept.rows.map((row) => inStepsOnly(row, name)) };
  };
  return [
    titledTable("By class, each with its submodules", shown(classes, "class"), {
      show: `class ${ofClasses} instances calls`,
      source: classes,
    }),
    titledTable("The tree", shown(tree, "module"), {
      show: `module ${ofTree} calls`,
      isTree: true,
      source: tree,
    }),
    tree.rows.some((row) => row.module !== null && timeOutsideSteps(row) > 0) &&
      smallPrint("Forward, backward and self time include the work from outside the steps."),
  ];
}
