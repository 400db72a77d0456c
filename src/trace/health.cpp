#include "trace/health.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace kinetrace {

std::string HealthEntry::headline() const {
  std::string facts = found.detail;
  const auto add_fact = [&](const std::string& fact) {
    facts += facts.empty() ? fact : "; " + fact;
  };
  if (found.device_time) add_fact(readable_time(*found.device_time) + " of GPU time");
  if (found.byte_offset)
    add_fact(fmt::format("{}at byte {}", found.count > 1 ? "first " : "", *found.byte_offset));
  return counted(found.count, problem->singular, problem->plural) +
         (facts.empty() ? "" : " (" + facts + ")");
}

std::string HealthEntry::message() const {
  return fmt::format("{}. {}. {}.", headline(), problem->effect, remedy());
}

void Health::add(const Problem& problem, const Occurrences& found) {
  if (found.count == 0) return;
  const auto entry = std::ranges::find(entries_, &problem, &HealthEntry::problem);
  if (entry == entries_.end()) {
    entries_.push_back({&problem, found});
    return;
  }
  Occurrences& known = entry->found;
  known.count += found.count;
  if (found.byte_offset)
    known.byte_offset = std::min(known.byte_offset.value_or(UINT64_MAX), *found.byte_offset);
  if (found.device_time) known.device_time = known.device_time.value_or(0) + *found.device_time;
}

void Health::merge(const Health& other, uint64_t shift) {
  for (HealthEntry entry : other.entries_) {
    if (entry.found.byte_offset) *entry.found.byte_offset += shift;
    add(*entry.problem, entry.found);
  }
}

int64_t Health::count(const Problem& problem) const {
  const auto entry = std::ranges::find(entries_, &problem, &HealthEntry::problem);
  return entry == entries_.end() ? 0 : entry->found.count;
}

Nanos Health::device_time(const Problem& problem) const {
  const auto entry = std::ranges::find(entries_, &problem, &HealthEntry::problem);
  return entry == entries_.end() ? 0 : entry->found.device_time.value_or(0);
}

std::vector<HealthEntry> Health::sorted() const {
  std::vector<HealthEntry> entries = entries_;
  std::ranges::sort(entries, {}, [](const HealthEntry& entry) {
    return std::tie(entry.problem->severity, entry.problem->code, entry.problem->singular);
  });
  return entries;
}

}  // namespace kinetrace
