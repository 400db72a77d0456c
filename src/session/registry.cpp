#include "session/registry.h"

#include <fmt/core.h>

#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace kinetrace {

// Each is defined in a file of analysis/ whose name ends in _table or _tables.
extern const TableDefinition kActivityTable, kAnnotationsTable, kBudgetTable, kCollectiveCallsTable,
    kCollectivesTable, kCopiesTable, kCriticalPathTable, kDeviceEventsTable, kDevicePeaksTable,
    kDevicesTable, kEventArgsTable, kEventsTable, kFindingsTable, kGpuTimelineTable, kHangTable,
    kHealthTable, kHostByStepTable, kHostOpsTable, kHostShapesTable, kIdleTable,
    kKernelSummaryTable, kLaunchesTable, kMeaningsTable, kMemoryAtPeakTable, kMemoryOverTimeTable,
    kMemoryTable, kModulesTable, kOpKernelsTable, kOpsByStepTable, kOpsSpreadTable,
    kOpsSummaryByCategoryTable, kOpsSummaryTable, kOpsUniqueArgsTable, kRanksByStepTable,
    kRanksTable, kShortKernelsTable, kStepsSpreadTable, kEfficiencyTable, kLayersTable,
    kParallelismTable, kPhasesTable, kPipelineTable, kStepsTable, kSyncsTable,
    kUnifiedPerfSummaryTable, kUnifiedPerfTable, kVerdictTable, kAttentionTable,
    kCollectivesByKindTable, kConvolutionsTable, kGemmsTable, kModulesByClassTable;

std::span<const TableDefinition* const> all_tables() {
  static const TableDefinition* const kTables[] = {
      &kFindingsTable,
      &kVerdictTable,
      &kBudgetTable,
      &kStepsTable,
      &kPhasesTable,
      &kEfficiencyTable,
      &kLayersTable,
      &kWhatIfTable,
      &kDevicesTable,
      &kGpuTimelineTable,
      &kIdleTable,
      &kCriticalPathTable,
      &kOpsSummaryTable,
      &kOpsSummaryByCategoryTable,
      &kOpsUniqueArgsTable,
      &kOpKernelsTable,
      &kGemmsTable,
      &kAttentionTable,
      &kConvolutionsTable,
      &kCollectivesByKindTable,
      &kUnifiedPerfSummaryTable,
      &kDevicePeaksTable,
      &kModulesByClassTable,
      &kModulesTable,
      &kAnnotationsTable,
      &kKernelSummaryTable,
      &kShortKernelsTable,
      &kHostOpsTable,
      &kHostShapesTable,
      &kLaunchesTable,
      &kCopiesTable,
      &kSyncsTable,
      &kMemoryTable,
      &kMemoryAtPeakTable,
      &kHangTable,
      &kRanksTable,
      &kRanksByStepTable,
      &kCollectivesTable,
      &kParallelismTable,
      &kPipelineTable,
      &kStepsSpreadTable,
      &kOpsSpreadTable,
      &kHealthTable,
      &kCollectiveCallsTable,
      &kOpsByStepTable,
      &kHostByStepTable,
      &kActivityTable,
      &kMemoryOverTimeTable,
      &kUnifiedPerfTable,
      &kDeviceEventsTable,
      &kEventsTable,
      &kEventArgsTable,
      &kMeaningsTable,
  };
  return kTables;
}

const TableDefinition& table_named(std::string_view name) {
  std::vector<std::string> names;
  for (const TableDefinition* table : all_tables()) {
    if (table->schema.name == name) return *table;
    names.emplace_back(table->schema.name);
  }
  throw UsageError(fmt::format("no table is named '{}'.{} `kinetrace tables` lists them.", name,
                               suggestion(name, names)));
}

std::vector<const TableDefinition*> tables_named(std::span<const std::string_view> names) {
  std::vector<const TableDefinition*> tables;
  for (const std::string_view name : names) tables.push_back(&table_named(name));
  return tables;
}

}  // namespace kinetrace
