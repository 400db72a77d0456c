#include "import/rocm/rocprof_json.h"

#include "base/error.h"
#include "import/common/read_in_pieces.h"
#include "import/json/json_repair.h"
#include "import/json/json_scan.h"
#include "import/rocm/record_pattern.h"
#include "import/rocm/rocprof_json_process.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

constexpr std::string_view kToolKey = "rocprofiler-sdk-tool";

// How many containers are open inside each part of the document.
constexpr size_t kInTop = 1, kInProcessList = 2, kInProcess = 3, kInMember = 4;

// Walks the document's outer levels, and takes each value below them whole.
class RocprofDocument {
 public:
  explicit RocprofDocument(FileProcesses& processes) : processes_(processes) {}

  // Returns how much it used.
  size_t read(std::string_view text, uint64_t offset) {
    if (is_over_) return read_past_the_end(text, offset);
    size_t at = open_.empty() ? std::min(text.find('{'), text.size()) : 0;
    while (!is_over_) {
      while (at < text.size() && (is_space(text[at]) || text[at] == ',')) ++at;
      const size_t next = at < text.size() ? read_step(text, at, offset) : at;
      if (next == at && !is_over_) return at;
      at = next;
    }
    return at + read_past_the_end(text.substr(at), offset + at);
  }

  void finish(uint64_t length) {
    if (!is_over_) processes_.health.add_at(problems::kCutFile, length);
    if (process_) process_->finish();
  }

 private:
  struct Container {
    bool is_list;
    std::string key;
  };

  size_t read_past_the_end(std::string_view text, uint64_t offset) {
    if (open_.empty() && skip_space(text, 0) < text.size() &&
        processes_.health.count(problems::kTrailingData) == 0)
      processes_.health.add_at(problems::kTrailingData, offset + skip_space(text, 0));
    return text.size();
  }

  // What follows a fault cannot be placed, so it ends the reading.
  size_t give_up(size_t at, uint64_t offset) {
    processes_.health.add(problems::kDamagedPart, {1, offset + at, {}, "and everything after it"});
    is_over_ = true;
    return at;
  }

  // Returns `at` if it needs more text.
  size_t read_step(std::string_view text, size_t at, uint64_t offset) {
    if (text[at] == '}' || text[at] == ']') {
      close();
      return at + 1;
    }
    if (list_)
      if (const std::optional<size_t> length = pattern_.match(text.substr(at), false, numbers_)) {
        add_record();
        return at + *length;
      }
    std::string_view key;
    size_t value_at = at;
    if (!open_.empty() && !open_.back().is_list) {
      const std::optional<PlainKey> member = plain_key_at(text, at);
      if (text[at] != '"') return give_up(at, offset);
      if (!member || member->value_at == text.size()) return at;
      key = member->name;
      value_at = member->value_at;
    }
    if (enters(key, text[value_at])) {
      open(key, text[value_at] == '[');
      return value_at + 1;
    }
    const RepairStatus status = repairer_.repair(text, value_at, ValueKind::event);
    if (status == RepairStatus::text_ended ||
        (status == RepairStatus::whole && repairer_.end() == text.size()))
      return at;
    if (status != RepairStatus::whole || repairer_.end() <= at) return give_up(at, offset);
    processes_.health.merge(repairer_.repairs(), offset);
    add_value(key, repairer_.json(), offset + at);
    return repairer_.end();
  }

  bool enters(std::string_view key, char first) const {
    if (open_.size() == kInTop) return key == kToolKey && first == '[';
    if (open_.size() == kInMember) return !open_.back().is_list && first == '[';
    return open_.size() < kInMember &&
           (first == '{' || (first == '[' && open_.size() == kInProcess));
  }

  void open(std::string_view key, bool is_list) {
    if (open_.size() == kInProcessList) process_.emplace(processes_, process_count_++);
    if (open_.size() == kInMember && open_.back().key == "buffer_records")
      list_ = RocprofJsonProcess::list_named(key);
    open_.push_back({is_list, std::string(key)});
  }

  void close() {
    list_.reset();
    if (process_ && open_.size() == kInMember) process_->end_member(open_.back().key);
    if (process_ && open_.size() == kInProcess) {
      process_->finish();
      process_.reset();
    }
    open_.pop_back();
    is_over_ = open_.empty();
  }

  void add_record() {
    if (process_ && list_) process_->add_record(*list_, numbers_);
  }

  void add_value(std::string_view key, std::string_view json, uint64_t offset) {
    if (list_) {
      pattern_.learn(json);
      if (pattern_.match(json, true, numbers_))
        add_record();
      else
        processes_.health.add_at(problems::kDamagedPart, offset);
    } else if (process_ && open_.size() >= kInMember) {
      std::string path = open_[kInProcess].key;
      if (open_.size() > kInMember) key = open_.back().key;
      process_->add_value(key.empty() ? path : path.append(".").append(key), json);
    }
  }

  FileProcesses& processes_;
  std::vector<Container> open_;
  bool is_over_ = false;
  int64_t process_count_ = 0;
  std::optional<RocprofJsonProcess> process_;
  std::optional<RocprofJsonProcess::List> list_;
  RecordPattern pattern_{RocprofJsonProcess::kPaths};
  RocprofJsonProcess::Numbers numbers_;
  JsonRepairer repairer_;
};

}  // namespace

bool is_rocprof_json(std::string_view head) {
  constexpr std::string_view kBeforeObject = "\xef\xbb\xbf \t\r\n";
  const size_t brace = head.find_first_not_of(kBeforeObject);
  if (!has_at(head, brace, '{')) return false;
  const std::optional<PlainKey> first = plain_key_at(head, skip_space(head, brace + 1));
  return first && first->name == kToolKey;
}

void import_rocprof_json(ImportSource source, TraceSink& sink) {
  FileProcesses processes(source, sink);
  processes.run.format = TraceFormat::rocprofv3;
  processes.run.stated_backend = kRocm;
  processes.run.counts_only_gpus = true;
  RocprofDocument document(processes);
  uint64_t length = 0;
  read_in_pieces(source, [&](std::string_view text, uint64_t offset) {
    length = offset + text.size();
    return document.read(text, offset);
  });
  document.finish(length);
  processes.finish("Record with rocprofv3 --runtime-trace");
}

}  // namespace kinetrace
