#include <algorithm>
#include <map>

#include "analysis/table_definition.h"
#include "base/statistics.h"
#include "link/span_index.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kSyncsColumns[] = {
    kRankColumn,
    {"kind", ColumnType::text,
     "The kind of sync: `Stream Sync`, `Context Sync`, `Event Sync`, `Event Query` or `Stream Wait "
     "Event`; on XPU, the record's `Type`."},
    {"side", ColumnType::text,
     "`host`: a CPU thread waited for the GPU. `device`: a stream waited, or passed a barrier."},
    {"count", ColumnType::quantity,
     "The number of syncs. An API call and the sync record written for it count once."},
    {"time_ns", ColumnType::quantity,
     "The summed durations of the waits. They do not count as GPU busy time."},
    {"max_ns", ColumnType::quantity, "The duration of the longest wait."},
};

constexpr std::string_view kStreamWait = "Stream Wait Event";

// In the words of CUPTI's records. XPU's calls have records of their own.
std::string_view sync_kind_of(const CallMeaning& call) {
  if (call.has_sync_record) return {};
  switch (call.kind) {
    case ApiCall::syncs_stream: return "Stream Sync";
    case ApiCall::syncs_device: return "Context Sync";
    case ApiCall::syncs_event: return "Event Sync";
    default: return {};
  }
}

class SyncCounter {
 public:
  explicit SyncCounter(const LinkedTrace& linked) : linked_(linked), trace_(linked.trace) {}

  // By kind and side.
  std::map<std::pair<std::string, std::string_view>, TimeStats> count() && {
    const Events& spans = trace_.spans;
    for (EventId span = 0; span < spans.size(); ++span) {
      if (!spans.is_timed(span)) continue;
      if (spans.role[span] == Role::api_call)
        add_call(span);
      else if (spans.role[span] == Role::host_span || spans.role[span] == Role::device_span)
        add_record(span);
    }
    return std::move(syncs_);
  }

 private:
  void add(std::string_view kind, std::string_view side, EventId span) {
    syncs_[{std::string(kind), side}].add(trace_.spans.duration[span]);
  }

  std::string_view blocking_kind(EventId span) const {
    if (span == kNoEvent || trace_.spans.role[span] != Role::api_call) return {};
    return sync_kind_of(linked_.meanings.call(span));
  }

  bool is_stream_wait(EventId record) const {
    return linked_.meanings.call(record).kind == ApiCall::stream_waits;
  }

  // Records are optional, so the calls count. A driver call is part of the runtime call around it.
  void add_call(EventId span) {
    const std::string_view kind = blocking_kind(span);
    if (!kind.empty() && blocking_kind(linked_.calls.parent[span]).empty()) add(kind, "host", span);
  }

  void add_record(EventId span) {
    const std::optional<ActivityType> type = trace_.type_of(span);
    const std::string_view name = trace_.name_of(span);
    if (type == ActivityType::xpu_sync) {
      const ArgValue kind = trace_.args_of(span)["Type"];
      add(kind ? kind.text() : std::string(name),
          trace_.spans.role[span] == Role::host_span ? "host" : "device", span);
    } else if (type == ActivityType::mtia_ccp_events && is_stream_wait(span)) {
      add(kStreamWait, "device", span);
    } else if (type == ActivityType::cuda_sync) {
      add_cuda_record(span, name);
    }
  }

  void add_cuda_record(EventId span, std::string_view name) {
    if (is_stream_wait(span)) return add(name, "device", span);
    const EventId call = call_of(span);
    if (!blocking_kind(call).empty()) return;
    const bool polls = linked_.meanings.call(call).kind == ApiCall::polls;
    add(polls ? "Event Query" : name, "host", span);
  }

  EventId call_of(EventId record) {
    const Events& spans = trace_.spans;
    const auto id = spans.ids.get(record, IdArg::correlation);
    if (!id) return kNoEvent;
    if (!calls_)
      calls_.emplace(spans, Role::api_call, [&](EventId span) {
        return spans.is_timed(span) ? spans.ids.get(span, IdArg::correlation) : std::nullopt;
      });
    return calls_->nearest_before(*id, spans.start[record]);
  }

  const LinkedTrace& linked_;
  const Trace& trace_;
  std::optional<SpanIndex> calls_;
  std::map<std::pair<std::string, std::string_view>, TimeStats> syncs_;
};

void fill_syncs(const Analysis& analysis, Table& table) {
  const auto syncs = SyncCounter(analysis.linked()).count();
  std::vector<std::pair<std::pair<std::string, std::string_view>, TimeStats>> rows(syncs.begin(),
                                                                                   syncs.end());
  std::ranges::stable_sort(rows, std::greater<>(),
                           [](const auto& row) { return row.second.total; });
  for (const auto& [key, times] : rows)
    table.add_row(analysis.trace().rank, key.first, key.second, times.count, times.total,
                  times.most);
}

}  // namespace

extern const TableDefinition kSyncsTable{
    {"syncs", "Syncs between CPU and GPU, and between streams: a row per kind and side.",
     kSyncsColumns},
    fill_syncs};

}  // namespace kinetrace
