#include "import/kineto/document_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "import/file_kind.h"
#include "import/kineto/metadata.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kEventsKey = "\"traceEvents\"";

// A top-level value with bare quotes must end within this many bytes, and there may be this many.
constexpr size_t kLongestBrokenValue = size_t{64} << 10;
constexpr int64_t kMostDifficultValues = 10'000;

// An array that begins with this many things that are no events is some other JSON.
constexpr int64_t kMostLeadingNonEvents = 1'000;

}  // namespace

void DocumentReader::add_parsed(std::string_view text, const GuessedRun& guess) {
  if (pending_.size() + text.size() < retry_bytes_) return add_text(text);
  if (!read_up_to_event(text, guess.start)) return;
  offset_ += merge_events(guess.run, *guess.parsed);
  retry_bytes_ = 0;
  pending_ = text.substr(guess.start + guess.run.length);
  if (part_ != Part::events) read_pending();
}

// An event that lies in two chunks is read here. If it is broken, what follows tells where it ends.
bool DocumentReader::read_up_to_event(std::string_view text, size_t start) {
  constexpr size_t kLookAhead = size_t{4} << 10;
  const std::string_view ahead = text.substr(start, kLookAhead);
  pending_ += text.substr(0, start + ahead.size());
  read_pending(ahead.size());
  if (part_ == Part::events && pending_.size() <= ahead.size() &&
      ahead.size() - pending_.size() <= skip_space(ahead, 0)) {
    offset_ -= ahead.size() - pending_.size();
    return true;
  }
  retry_bytes_ = 0;
  add_text(text.substr(start + ahead.size()));
  return false;
}

void DocumentReader::add_text(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= retry_bytes_) read_pending();
}

void DocumentReader::finish(StreamEnding ending) {
  more_ = MoreText::none;
  read_pending();
  const uint64_t length = offset_ + pending_.size();
  const bool is_whole = part_ == Part::after_end || part_ == Part::trailing_data;
  if (part_ == Part::opening && ending != StreamEnding::cut)
    throw NotATraceError(file_, "the file is empty",
                         "Check that the export finished, and export it again");
  if (events_ == 0 && health_.count(problems::kUnreadableEvent) > 0 && is_whole)
    throw other_json_error(file_, "no entry of its array is a trace event");
  if (!has_event_array_ && metadata_.contains("ph"))
    throw Error(file_, "not a PyTorch trace: its events are not in an array, as in JSON Lines",
                "Put them in an array, as `jq -s .` does");
  if (!has_event_array_ && (is_whole || health_.count(problems::kUnreadableMetadata) > 0))
    throw other_json_error(file_, "it has no traceEvents array");
  if (events_ == 0 && !is_whole)
    throw Error(file_, fmt::format("cut off at byte {}, before its first whole event", length),
                "Let the export finish, and copy the file again if it was moved");

  if (ending == StreamEnding::cut)
    health_.add(problems::kTruncated, {1, length, {}, "the compressed data ends early"});
  else if (!is_whole)
    health_.add_at(problems::kTruncated, length);
  if (ending == StreamEnding::followed_by_other_data)
    health_.add_at(problems::kTrailingData, length);
  finish_import(metadata_, health_, sink_);
}

void DocumentReader::read_pending(size_t look_ahead) {
  std::string_view text = pending_;
  while (text.size() > look_ahead) {
    const Part part_before = part_;
    const size_t length = read_step(text, look_ahead);
    if (length == 0 && part_ == part_before) break;
    if (length > limits_.value_bytes && part_before != Part::events) refuse_large_value(offset_);
    text.remove_prefix(length);
    offset_ += length;
  }
  if (text.size() > limits_.value_bytes + look_ahead) refuse_large_value(offset_);
  pending_.erase(0, pending_.size() - text.size());
  retry_bytes_ = std::min(2 * pending_.size(), limits_.value_bytes + 1);
}

size_t DocumentReader::read_step(std::string_view text, size_t look_ahead) {
  switch (part_) {
    case Part::opening: return read_opening(text);
    case Part::members: return read_between_members(text);
    case Part::first_event: return read_first_event(text);
    case Part::events:
      return merge_events(event_reader_.read(text, more_, limits_, look_ahead),
                          event_reader_.parsed());
    case Part::after_end: return read_after_end(text);
    case Part::trailing_data: break;
  }
  return std::min(text.size(), limits_.value_bytes);
}

size_t DocumentReader::read_opening(std::string_view text) {
  const size_t at = skip_space(text, text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  if (at == text.size() || needs_text_at(text, kJsonTestBytes)) return 0;
  if ((text[at] != '{' && text[at] != '[') || begins_like_protobuf(text)) {
    if (needs_text_at(text, kKindTestBytes)) return 0;
    throw not_json_error(file_, text);
  }
  has_event_array_ = is_bare_array_ = text[at] == '[';
  part_ = is_bare_array_ ? Part::first_event : Part::members;
  return at + 1;
}

size_t DocumentReader::read_between_members(std::string_view text) {
  const size_t at = skip_space(text, 0);
  if (at == text.size()) return 0;
  if (text[at] == ',') {
    if (!expects_comma_) health_.add_at(problems::kStrayComma, offset_ + at);
    expects_comma_ = false;
    return at + 1;
  }
  if (text[at] != '}') return read_member(text, at);

  // After a lost line, a brace may belong to the value that began there.
  if (health_.count(problems::kUnreadableMetadata) > 0) {
    const size_t next = skip_space(text, at + 1);
    if (needs_text_at(text, next)) return 0;
    if (next < text.size()) return skip_broken_line(text, at);
  }
  if (has_members_ && !expects_comma_) health_.add_at(problems::kStrayComma, offset_ + at);
  part_ = Part::after_end;
  return at + 1;
}

size_t DocumentReader::read_member(std::string_view text, size_t key_at) {
  if (text[key_at] != '"') return skip_broken_line(text, key_at);
  if (repairer_.repair(text, key_at, ValueKind::top_level) != RepairStatus::whole) return 0;
  const size_t colon = skip_space(text, repairer_.end());
  if (colon == text.size()) return 0;
  if (text[colon] != ':') return skip_broken_line(text, key_at);
  const size_t value_at = skip_space(text, colon + 1);
  if (value_at == text.size()) return 0;

  const std::string key = json_text(repairer_.json());
  Health key_repairs = repairer_.repairs();
  if (expects_comma_) key_repairs.add_at(problems::kStrayComma, key_at);
  if (key == "nodes" && !has_event_array_ && metadata_.contains("schema"))
    throw execution_trace_error(file_);
  size_t length = value_at + 1;
  if (key == "traceEvents" && text[value_at] == '[') {
    has_event_array_ = expects_comma_ = true;
    part_ = Part::first_event;
  } else {
    length = read_member_value(text, key, value_at);
  }
  if (length > 0) health_.merge(key_repairs, offset_);
  has_members_ = true;
  return length;
}

size_t DocumentReader::read_member_value(std::string_view text, const std::string& key,
                                         size_t value_at) {
  const std::optional<bool> is_usable = is_value_valid(text, value_at);
  if (!is_usable) {
    // At the end of the file this is a cut, unless the last quote only seemed to be escaped.
    if (more_ == MoreText::follows || text.size() - value_at > kLongestBrokenValue ||
        !repairer_.repair_quotes(text, value_at, ValueKind::top_level))
      return 0;
    ++difficult_values_;
  } else if (!*is_usable) {
    if (needs_text_at(text, value_at + kLongestBrokenValue)) return 0;
    ++difficult_values_;
    const bool is_repaired =
        repairer_.repair_quotes(text.substr(0, value_at + kLongestBrokenValue), value_at,
                                ValueKind::top_level) &&
        !contains(text.substr(value_at, repairer_.end() - value_at), kEventsKey);
    if (!is_repaired) return skip_broken_line(text, value_at);
  }
  metadata_bytes_ += key.size() + repairer_.json().size();
  if (metadata_bytes_ > limits_.value_bytes) refuse_large_value(offset_);
  if (difficult_values_ > kMostDifficultValues) return skip_broken_line(text, value_at);
  health_.merge(repairer_.repairs(), offset_);
  metadata_[key] = repairer_.json();
  expects_comma_ = true;
  return repairer_.end();
}

std::optional<bool> DocumentReader::is_value_valid(std::string_view text, size_t value_at) {
  const RepairStatus status = repairer_.repair(text, value_at, ValueKind::top_level);
  const size_t end = status == RepairStatus::text_ended ? text.size() : repairer_.end();
  // A value with an open bracket or quote must not take the events for a part of itself.
  if (!has_event_array_ && contains(text.substr(value_at, end - value_at), kEventsKey)) {
    if (needs_text_at(text, value_at + kLongestBrokenValue)) return std::nullopt;
    const size_t after = skip_space(text, end);
    return status == RepairStatus::whole && after - value_at < kLongestBrokenValue &&
           has_at(text, after, ',');
  }
  if (status == RepairStatus::text_ended) return std::nullopt;
  if (status == RepairStatus::too_deep) refuse_deep_value(offset_ + value_at);
  if (status == RepairStatus::broken) return false;

  size_t next = skip_space(text, end);
  // Before the events, a brace ends the document only if nothing follows it.
  const bool closes_early =
      !has_event_array_ && has_at(text, next, '}') && !metadata_.contains("ph");
  if (closes_early) next = skip_space(text, next + 1);
  if (needs_text_at(text, next)) return std::nullopt;
  return next == text.size() || (!closes_early && (text[next] == ',' || text[next] == '}'));
}

size_t DocumentReader::skip_broken_line(std::string_view text, size_t start) {
  size_t end = start + 1;
  while (end < text.size() && text[end] != '\n' && !text.substr(end).starts_with(kEventsKey)) ++end;
  if (needs_text_at(text, end)) return 0;
  if (++difficult_values_ > kMostDifficultValues)
    throw NotATraceError(
        file_, fmt::format("not a PyTorch trace: it is not JSON around byte {}", offset_ + start),
        "Give the timeline that torch.profiler writes with export_chrome_trace");
  health_.add_at(problems::kUnreadableMetadata, offset_ + start);
  expects_comma_ = has_members_ = false;
  return end;
}

size_t DocumentReader::read_first_event(std::string_view text) {
  const size_t at = skip_space(text, 0);
  if (at == text.size()) return 0;
  if (text[at] != ']') {
    part_ = Part::events;
    return 0;
  }
  leave_events();
  return at + 1;
}

size_t DocumentReader::merge_events(EventRun run, ParsedEvents& parsed) {
  if (run.stop == EventRun::Stop::too_deep) refuse_deep_value(offset_ + run.length);
  if (run.stop == EventRun::Stop::too_large) refuse_large_value(offset_ + run.length);
  health_.merge(parsed.health, offset_);
  events_ += parsed.count;
  const int64_t unreadable = health_.count(problems::kUnreadableEvent);
  if (events_ == 0 && unreadable >= kMostLeadingNonEvents)
    throw other_json_error(file_, "no entry of its array is a trace event");
  if (events_ + unreadable > limits_.events)
    refuse(fmt::format("more than {} events", group_digits(limits_.events)), offset_ + run.length);
  sink_.add_events(parsed.batch);
  if (run.stop == EventRun::Stop::array_closed) leave_events();
  return run.length;
}

size_t DocumentReader::read_after_end(std::string_view text) {
  const size_t at = skip_space(text, 0);
  if (at == text.size()) return 0;
  health_.add_at(problems::kTrailingData, offset_ + at);
  part_ = Part::trailing_data;
  return at;
}

void DocumentReader::refuse(const std::string& excess, uint64_t offset) const {
  throw Error(file_, fmt::format("past the limit at byte {}: {}", offset, excess),
              "Check that it is a PyTorch trace and not damaged; if it is intact, record fewer "
              "steps or less metadata");
}

void DocumentReader::refuse_large_value(uint64_t offset) const {
  refuse(fmt::format("an event, a run of white space or the metadata is larger than {} MiB",
                     limits_.value_bytes >> 20),
         offset);
}

void DocumentReader::refuse_deep_value(uint64_t offset) const {
  refuse(fmt::format("JSON nested to a depth of more than {}", ReadLimits::kDepth), offset);
}

}  // namespace kinetrace
