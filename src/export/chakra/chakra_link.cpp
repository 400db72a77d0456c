#include "export/chakra/chakra_link.h"

#include <fmt/core.h>

#include <filesystem>

#include "analysis/events/diagnose.h"
#include "base/error.h"
#include "base/text.h"
#include "export/chakra/chakra_file.h"
#include "export/chakra/node_meanings.h"
#include "output/output_guard.h"
#include "output/whole_file.h"
#include "session/file_loading.h"

namespace kinetrace {
namespace {

void check_arguments(const std::vector<std::string>& inputs, const std::string& output) {
  const std::string lower = to_lower(output);
  if (output.empty() || output == "-" || lower.ends_with(".json") || lower.ends_with(".json.gz"))
    throw UsageError(
        "link writes Chakra protobuf to a file. Name one such as out.et or out.et.gz.");
  if (inputs[0] == kStandardInput && inputs[1] == kStandardInput)
    throw UsageError("only one of the two inputs can be standard input.");
  std::error_code ignored;
  for (const std::string& input : inputs)
    if (std::filesystem::is_directory(input, ignored))
      throw Error(input, "is a folder", "Link the two files of one rank at a time");
  check_replaceable(output, inputs);
  check_has_folder(output);
}

void add_warnings(const std::string& file, const Health& health,
                  std::vector<std::string>& warnings) {
  for (const HealthEntry& entry : health.sorted())
    if (entry.problem->severity == Severity::warning)
      warnings.push_back(file + ": " + entry.message());
}

void add_join_warnings(const ExecutionTrace& et, const Trace& timeline, const NodeJoin& join,
                       std::vector<std::string>& warnings) {
  NodeMeanings meanings(et);
  int64_t unmatched = 0;
  std::string process;
  for (size_t at = 0; at < et.nodes.size(); ++at) {
    if (join.span_of_node[at] != kNoEvent)
      process = timeline.thread_of(join.span_of_node[at]).pid.text;
    else if (!meanings.of(et.nodes[at]).is_process_group_note)
      ++unmatched;
  }
  // The ranks of a job run the same ops, so only this tells them apart.
  const auto stated = et.metadata.find("pid");
  if (stated != et.metadata.end() && !process.empty() && stated->second != process)
    warnings.push_back(
        fmt::format("{} is from process {}, and {} from process {}. The durations probably belong "
                    "to another rank or another run. Link the two files of one process.",
                    et.source, stated->second, timeline.source, process));
  if (unmatched > 0)
    warnings.push_back(
        fmt::format("{}: {} not in the timeline. Such nodes have no duration and no kernels. An "
                    "execution trace covers every cycle of a profiler schedule and an exported "
                    "timeline only one, so record with profile(output=...) and link that file.",
                    et.source, counted(unmatched, "node is", "nodes are")));
}

}  // namespace

LinkResult link_to_chakra(const std::string& execution_trace, const std::string& timeline,
                          const std::string& output) {
  check_arguments({execution_trace, timeline}, output);
  const ExecutionTrace et = read_execution_trace(execution_trace);
  const Analysis analysis(load_trace(timeline, {}), {});
  const NodeJoin join = join_nodes(et, analysis.linked());
  const ChakraGraph graph = build_chakra_graph(et, analysis, join);

  const InterruptCleanup cleanup;
  WholeFile file(output);
  TextSink sink([&](std::string_view bytes) { file.write(bytes); });
  const CommunicationCounts communication = write_chakra(graph, et, analysis.trace(), sink);
  sink.flush();
  file.put_in_place();

  LinkResult result;
  const int64_t host_nodes = std::ssize(et.nodes);
  result.summary = {
      fmt::format("Matched {} of {} by {}.", group_digits(join.matched),
                  counted(host_nodes, "node", "nodes"),
                  join.is_by_id ? "record function id"
                                : "names in order, as there are no record function ids"),
      fmt::format("Wrote {}: {} on the CPU and {} on GPUs; {} communication.", output,
                  counted(host_nodes, "node", "nodes"),
                  group_digits(std::ssize(graph.nodes) - host_nodes),
                  counted(communication.all, "is", "are"))};
  if (graph.kernels_left_out > 0)
    result.summary.push_back(
        fmt::format("Left out {} ({}) that no node launched.",
                    counted(graph.kernels_left_out, "kernel or copy", "kernels and copies"),
                    readable_time(graph.device_time_left_out)));
  add_warnings(et.source, et.health, result.warnings);
  add_warnings(analysis.trace().source, health_of(analysis), result.warnings);
  add_join_warnings(et, analysis.trace(), join, result.warnings);
  if (communication.without_ranks > 0)
    result.warnings.push_back(fmt::format(
        "{}: {} no comm_src or no comm_dst, as the two files do not give the global ranks. A "
        "simulator needs both, so fill them in before a replay.",
        output,
        counted(communication.without_ranks, "send or receive has", "sends and receives have")));
  return result;
}

}  // namespace kinetrace
