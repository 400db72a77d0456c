#include "analysis/distributed/job_predictions.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kWhatIfColumns[] = {
    {"rank", ColumnType::integer,
     "The rank. Null in the rows of a whole job, which come before those of its ranks."},
    {"change", ColumnType::text,
     "The change, as given to `--what-if`; `all` for all changes together, and `none` if none was "
     "given."},
    {"step_ns", ColumnType::quantity, "The measured mean step time (`steps.elapsed_ns`)."},
    {"predicted_ns", ColumnType::quantity,
     "The predicted mean step time with the change; null if the change matches nothing in the "
     "trace."},
    {"saving_ns", ColumnType::quantity, "`step_ns` minus `predicted_ns`."},
    {"saving_percent", ColumnType::real, "`saving_ns` as a share of `step_ns`."},
};

void fill_what_if(const Job& job, Table& table) {
  const auto& predictions = job.shared<JobPredictions>();
  for (const std::vector<Prediction>* rows : {&predictions.of_job, &predictions.of_traces})
    for (const Prediction& one : *rows)
      table.add_row(one.rank, one.change, one.measured, one.predicted, one.saving(),
                    one.saving_percent());
}

}  // namespace

extern const TableDefinition kWhatIfTable{
    {"what_if",
     "The predicted step time if something were faster or slower: a row per `--what-if`.",
     kWhatIfColumns},
    nullptr,
    fill_what_if,
    Needs::predictions};

}  // namespace kinetrace
