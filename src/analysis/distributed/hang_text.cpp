#include "analysis/distributed/hang_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace kinetrace {
namespace {

constexpr size_t kMostHangSentences = 6;  // Of each kind.

std::string ranks_phrase(const std::vector<int64_t>& ranks, bool begins_sentence = false) {
  return fmt::format("{}ank{} {}", begins_sentence ? 'R' : 'r', ranks.size() == 1 ? "" : "s",
                     rank_ranges(ranks));
}

std::string pending_call_text(const RankAtEnd& one) {
  const IssuedCall& call = *one.call;
  std::vector<std::string> facts;
  if (one.group != nullptr) facts.push_back("group " + one.group->name);
  if (call.sequence) facts.push_back(fmt::format("Seq {}", *call.sequence));
  if (call.elements) facts.push_back(counted(*call.elements, "element", "elements"));
  if (call.step)
    facts.push_back(call.sequence || (call.is_on_host && is_pair(call.kind))
                        ? fmt::format("step {}", *call.step)
                        : fmt::format("call {} of step {}", call.position, *call.step));
  return facts.empty() ? call.name : fmt::format("{} ({})", call.name, fmt::join(facts, ", "));
}

std::string wait_text(const RankAtEnd& one) {
  if (one.is_call_a_guess)
    return fmt::format("in {}, after issuing {}", one.last->op.value_or(""),
                       pending_call_text(one));
  const std::string text = "in " + pending_call_text(one);
  if (!one.waits_for) return text + "; the recording does not say for which ranks";
  return one.waits_for->empty() ? text : text + " for " + ranks_phrase(*one.waits_for);
}

void add_absent_ranks(const Hang& hang, std::vector<std::string>& sentences) {
  std::vector<int64_t> missing;
  std::vector<int64_t> unnamed;
  for (const RankAtEnd& one : hang.ranks) {
    if (one.state == RankState::missing)
      missing.push_back(one.rank);
    else if (!one.never_arrived && hang.cause != Hang::Cause::no_collective)
      continue;
    else if (sentences.size() == kMostHangSentences)
      unnamed.push_back(one.rank);
    else
      sentences.push_back(fmt::format("Rank {} {}.", one.rank, whereabouts_of(hang, one)));
  }
  if (!unnamed.empty())
    sentences.push_back("The table `hang` also lists " + ranks_phrase(unnamed) + ".");
  if (!missing.empty())
    sentences.push_back("There is no recording of " + ranks_phrase(missing) + ".");
}

void add_waiting_ranks(const Hang& hang, std::vector<std::string>& sentences) {
  struct Alike {
    std::string text;
    std::vector<int64_t> ranks{};
    Nanos longest = 0;
  };
  std::vector<Alike> all;
  std::map<std::string, size_t> position_of;
  for (const RankAtEnd& one : hang.ranks) {
    if (one.state != RankState::waiting) continue;
    const auto [entry, is_new] = position_of.try_emplace(wait_text(one), all.size());
    if (is_new) all.push_back({entry->first});
    Alike& alike = all[entry->second];
    alike.ranks.push_back(one.rank);
    alike.longest = std::max(alike.longest, one.quiet.value_or(0));
  }
  for (const Alike& alike : std::span(all).first(std::min(all.size(), kMostHangSentences)))
    sentences.push_back(fmt::format("{} {} waited {} {}.", ranks_phrase(alike.ranks, true),
                                    alike.ranks.size() == 1 ? "has" : "have",
                                    readable_time(alike.longest), alike.text));
  if (all.size() > kMostHangSentences)
    sentences.emplace_back("The table `hang` lists the other waiting ranks.");
}

// The title's end, and the advice.
std::pair<std::string, std::string> explain_absence(const Hang& hang) {
  std::vector<int64_t> absent;
  const RankAtEnd* first = nullptr;
  for (const RankAtEnd& one : hang.ranks) {
    if (!one.never_arrived) continue;
    absent.push_back(one.rank);
    if (first == nullptr) first = &one;
  }
  if (first == nullptr) return {};
  const auto waiter = std::ranges::find_if(hang.ranks, [&](const RankAtEnd& one) {
    return one.waits_for && std::ranges::binary_search(*one.waits_for, first->rank);
  });
  const std::string who = ranks_phrase(absent);
  if (first->state == RankState::missing)
    return {fmt::format("the recorded ranks wait, and there is no recording of {}", who),
            "Without its recording, nothing shows what a rank did. Put its file in the same folder "
            "as the others; if it wrote none, look in its log for how it ended."};
  std::set<std::string> waited_in;
  for (const RankAtEnd& one : hang.ranks)
    if (one.call != nullptr && waited_in.size() < 3)
      waited_in.insert(one.is_call_a_guess ? one.last->op.value_or("") : one.call->name);
  const std::string title =
      waiter == hang.ranks.end() || waiter->is_call_a_guess
          ? fmt::format("{} {} elsewhere while others wait in {}", who,
                        absent.size() == 1 ? "is" : "are", fmt::join(waited_in, " and "))
          : fmt::format("{} {} at {}", who,
                        hang.verdict == Hang::Verdict::hung ? "never arrived"
                        : absent.size() == 1                ? "has not arrived"
                                                            : "have not arrived",
                        waiter->call->name);
  if (first->state == RankState::ended_early)
    return {title,
            "That rank died or left the loop, unless its file is an older dump. Look in its log, "
            "and in `dmesg` for the OOM killer."};
  return {title, fmt::format("Look at what {} does there; the waiting ranks are not the cause.{}",
                             ranks_phrase({first->rank}),
                             first->last != nullptr && first->last->frame
                                 ? ""
                                 : " `with_stack=True` records the Python function.")};
}

std::pair<std::string, std::string> explain_hang(const Hang& hang) {
  switch (hang.cause) {
    case Hang::Cause::never_arrived: return explain_absence(hang);
    case Hang::Cause::mismatch:
      return {"the ranks wait in different collectives",
              "All ranks of a group must make the same calls in the same order, with the same "
              "sizes. Look for a branch that depends on the rank or on its data."};
    case Hang::Cause::all_inside:
      if (std::ranges::any_of(hang.ranks, &RankAtEnd::is_call_a_guess))
        return {"the ranks have issued the same collectives, and their ops do not return",
                "Without GPU events, the recordings do not show whether a collective or another "
                "kernel is stuck. Record GPU events too, and run with NCCL_DEBUG=INFO."};
      return {"every rank has arrived, but the collective does not finish",
              "Check that all ranks pass the same sizes and use the same group. If so, suspect the "
              "network, a GPU or the communication library."};
    case Hang::Cause::no_collective:
      return {"no rank makes progress, and none is known to wait in a collective",
              "Look for something that all ranks depend on, such as storage or a server."};
    case Hang::Cause::none: break;
  }
  return {};
}

}  // namespace

std::string rank_ranges(const std::vector<int64_t>& ranks) {
  constexpr size_t kMostRanges = 8;
  std::vector<std::string> ranges;
  size_t at = 0;
  while (at < ranks.size() && ranges.size() < kMostRanges) {
    size_t last = at;
    while (last + 1 < ranks.size() && ranks[last + 1] - 1 == ranks[last]) ++last;
    if (last == at + 1) last = at;
    ranges.push_back(last == at ? std::to_string(ranks[at])
                                : fmt::format("{} to {}", ranks[at], ranks[last]));
    at = last + 1;
  }
  return fmt::format("{}{}", fmt::join(ranges, ", "),
                     at < ranks.size() ? fmt::format(" and {} more", ranks.size() - at) : "");
}

std::string whereabouts_of(const Hang& hang, const RankAtEnd& rank) {
  if (rank.state == RankState::missing) return "has no recording";
  const std::string early = fmt::format("has a recording that ends {} before the last one",
                                        readable_time(hang.latest_end - rank.end.value_or(0)));
  if (rank.last == nullptr)
    return rank.state == RankState::ended_early ? early : "has stopped recording";
  const LastState& last = *rank.last;
  std::vector<std::string> places;
  for (const auto* place : {&last.op, &last.annotation, &last.function, &last.frame})
    if (*place) places.push_back(**place);
  if (places.empty()) places.emplace_back("Python code");
  std::string text = fmt::format("in {}", fmt::join(places, ", in "));
  const std::string quiet = readable_time(last.end - last.last_progress);
  if (rank.state != RankState::ended_early)
    text += !last.op && last.last_op ? fmt::format(", {} after {}", quiet, *last.last_op)
                                     : fmt::format(", for {}", quiet);
  if (last.open_step) text += fmt::format(", in step {}", *last.open_step);
  if (rank.state == RankState::ended_early) return early + ", " + text;
  return (rank.state == RankState::running ? "still runs ops, and is " : "is ") + text;
}

HangText::HangText(const Hang& hang) {
  std::tie(title, advice) = explain_hang(hang);
  const bool is_sure = hang.verdict == Hang::Verdict::hung;
  title = (is_sure ? "The job hangs: " : "The job may hang: ") + title;
  if (!is_sure)
    advice +=
        " These recordings cannot tell a hang from a long pause, such as a checkpoint, so dump "
        "them again later.";
  add_absent_ranks(hang, evidence);
  add_waiting_ranks(hang, evidence);
  evidence.push_back(hang.usual_step
                         ? "Earlier steps took " + readable_time(*hang.usual_step) + " each."
                         : "There is no finished step to compare with.");
}

}  // namespace kinetrace
