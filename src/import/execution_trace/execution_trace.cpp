#include "import/execution_trace/execution_trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "import/execution_trace/execution_trace_text.h"
#include "import/execution_trace/node_parser.h"
#include "import/execution_trace/node_repair.h"
#include "import/json/json_repair.h"
#include "import/json/json_scan.h"
#include "import/kineto/metadata.h"
#include "import/limits.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

constexpr size_t kLookAhead = size_t{1} << 20;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

class Reader {
 public:
  explicit Reader(const std::string& path)
      : file_(path), source_(open_execution_trace_text(file_)), parser_(trace_.texts) {
    trace_.source = file_.label();
  }

  ExecutionTrace read() && {
    look_ahead(kLookAhead);
    if (ahead().starts_with(kByteOrderMark)) at_ += kByteOrderMark.size();
    if (!take('{')) throw refusal("it does not begin with a JSON object");
    bool has_nodes = false;
    while (next() == '"' && repair() == RepairStatus::whole) {
      const std::string key = json_text(repairer_.json());
      at_ += repairer_.end();
      if (key == "traceEvents") throw refusal("it is a timeline");
      if (!take(':')) break;
      if (key == "nodes" && take('[')) {
        has_nodes = true;
        read_nodes();
      } else if (next() != '\0' && repair() == RepairStatus::whole) {
        metadata_bytes_ += repairer_.end() + key.size();
        if (metadata_bytes_ > limits_.value_bytes) throw too_large();
        trace_.metadata[key] = repairer_.json();
        at_ += repairer_.end();
      }
      take(',');
    }
    if (!has_nodes) throw refusal("it has no nodes array");
    if (!take('}')) trace_.health.add_at(problems::kUnfinishedExecutionTrace, offset());
    trace_.health.merge(read_losses(trace_.metadata[std::string(kLossesKey)]));
    put_in_order();
    return std::move(trace_);
  }

 private:
  void read_nodes() {
    while (next() != '\0' && !take(']')) {
      if (take(',')) continue;
      const uint64_t start = offset();
      const RepairStatus status = repair();
      if (status == RepairStatus::whole && repairer_.repairs().empty()) {
        at_ += repairer_.end();
        add_node(start);
      } else if (!read_broken_node(status)) {
        return;
      }
    }
  }

  // False if there is no telling where the next node begins.
  bool read_broken_node(RepairStatus status) {
    const uint64_t start = offset();
    const std::optional<size_t> length = laid_out_node_length(ahead());
    if (!length && status != RepairStatus::whole) {
      if (status != RepairStatus::text_ended)
        throw Error(trace_.source, fmt::format("the JSON is broken at byte {}", start),
                    "Use the file as PyTorch wrote it");
      at_ = text_.size();
      return false;
    }
    const std::string node =
        with_texts_escaped(ahead().substr(0, length.value_or(repairer_.end())));
    at_ += length.value_or(repairer_.end());
    if (repairer_.repair(node, 0, ValueKind::top_level) == RepairStatus::whole) {
      trace_.health.add_at(problems::kRepairedNode, start);
      add_node(start);
    } else {
      trace_.health.add_at(problems::kUnreadableNode, start);
    }
    return true;
  }

  void add_node(uint64_t start) {
    const std::optional<Node> node = parser_.parse(repairer_.json());
    if (!node) return trace_.health.add_at(problems::kUnreadableNode, start);
    if (!trace_.texts[node->name].starts_with("[pytorch|profiler|execution_"))
      trace_.nodes.push_back(*node);
    if (static_cast<int64_t>(trace_.nodes.size()) > limits_.events) throw too_large();
  }

  void put_in_order() {
    std::ranges::stable_sort(trace_.nodes, {}, &Node::id);
    std::vector<Node>& nodes = trace_.nodes;
    const auto end = std::unique(nodes.begin(), nodes.end(), [](const Node& one, const Node& next) {
      return one.id == next.id;
    });
    trace_.health.add(problems::kUnreadableNode, {nodes.end() - end});
    nodes.erase(end, nodes.end());
  }

  // The value that lies ahead, however long it is.
  RepairStatus repair() {
    for (size_t wanted = kLookAhead;; wanted *= 2) {
      look_ahead(wanted);
      const RepairStatus status = repairer_.repair(ahead(), 0, ValueKind::top_level);
      if (status != RepairStatus::text_ended || is_at_end_) return status;
      if (wanted >= limits_.value_bytes) throw too_large();
    }
  }

  // The next byte that is no white space, or 0 at the end.
  char next() {
    const uint64_t start = offset();
    for (look_ahead(1); (at_ = skip_space(text_, at_)) == text_.size() && !is_at_end_;
         look_ahead(1))
      if (offset() - start > limits_.value_bytes) throw too_large();
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool take(char expected) {
    if (next() != expected) return false;
    ++at_;
    return true;
  }

  void look_ahead(size_t wanted) {
    if (ahead().size() >= wanted || is_at_end_) return;
    passed_ += at_;
    text_.erase(0, std::exchange(at_, 0));
    const size_t kept = text_.size();
    text_.resize(wanted + 4 * kLookAhead);
    const size_t fresh = source_->read(std::span(text_).subspan(kept));
    is_at_end_ = kept + fresh < text_.size();
    text_.resize(kept + fresh);
  }

  std::string_view ahead() const { return std::string_view(text_).substr(at_); }
  uint64_t offset() const { return passed_ + at_; }

  Error refusal(const std::string& cause) const {
    return {trace_.source, "not an execution trace: " + cause,
            "Name the file of an ExecutionTraceObserver first, and the timeline second"};
  }

  Error too_large() const {
    return {trace_.source,
            fmt::format("past the limit at byte {}: at most 64 MiB per node and 250 million nodes",
                        offset()),
            "Record fewer steps"};
  }

  InputFile file_;
  std::unique_ptr<TextSource> source_;
  ExecutionTrace trace_;
  NodeParser parser_;
  JsonRepairer repairer_;
  ReadLimits limits_;
  std::string text_;
  size_t at_ = 0;
  uint64_t passed_ = 0;
  size_t metadata_bytes_ = 0;
  bool is_at_end_ = false;
};

}  // namespace

ExecutionTrace read_execution_trace(const std::string& path) { return Reader(path).read(); }

}  // namespace kinetrace
