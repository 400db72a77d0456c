#include "session/request.h"

#include <fmt/core.h>

#include <charconv>

#include "base/error.h"
#include "base/real_number.h"
#include "base/text.h"

namespace kinetrace {
namespace {

constexpr std::string_view kRankPrefix = "rank:";

WhatIf parse_what_if(const std::string& text) {
  const size_t mark = text.rfind('=');
  const bool has_name = mark != std::string::npos && mark != 0;
  const double factor = has_name ? parse_real(text.substr(mark + 1)).value_or(-1) : -1;
  if (!(factor >= 0 && factor <= 1000))
    throw UsageError(
        "'" + text +
        "' is not of the form NAME=FACTOR. The factor, from 0 to 1000, multiplies the time: "
        "aten::mm=0.5 makes that op twice as fast.");
  WhatIf change{valid_utf8(text.substr(0, mark)), factor};
  if (!text.starts_with(kRankPrefix)) return change;
  int64_t rank = 0;
  const auto [colon, error] =
      std::from_chars(text.data() + kRankPrefix.size(), text.data() + mark, rank);
  if (error != std::errc() || *colon != ':' || colon + 1 == text.data() + mark)
    throw UsageError("'" + text +
                     "' is not of the form rank:N:NAME=FACTOR, such as rank:7:host=0.5.");
  return {valid_utf8(std::string_view(colon + 1, text.data() + mark)), factor, rank};
}

}  // namespace

std::vector<std::string> Request::files() const {
  std::vector<std::string> named{capture, device_spec, rules, model};
  std::erase(named, "");
  return named;
}

SessionOptions options_for(const Request& request) {
  SessionOptions options{.what_if = parse_what_ifs(request.what_if)};
  AnalysisOptions& analysis = options.analysis;
  analysis.no_collectives = request.no_collectives;
  analysis.step_annotation = request.step_annotation;
  if (!request.steps.empty()) analysis.steps = parse_step_range(request.steps);
  if (!request.device_spec.empty()) analysis.device_spec = spec_named_by_user(request.device_spec);
  if (!request.phase.empty()) analysis.phase = phase_named(request.phase);
  if (!request.phase.empty() && !analysis.phase)
    throw UsageError("'" + valid_utf8(request.phase) +
                     "' is not a phase. Name prefill, decode or mixed.");
  if (!request.parallel.empty()) analysis.parallel = parse_parallel_sizes(request.parallel);
  if (!request.parallel.empty() && request.model.empty())
    throw UsageError("--parallel says how the model of --model is split, so give that too.");
  if (!request.model.empty()) analysis.model = read_model_config(request.model);
  if (analysis.model && analysis.model->heads % analysis.parallel.tensor.value_or(1) != 0)
    throw UsageError(fmt::format("tp={} does not divide the model's {} heads.",
                                 analysis.parallel.tensor.value_or(1), analysis.model->heads));
  if (!request.rules.empty()) options.load.rules = std::make_shared<const UserRules>(request.rules);
  if (!request.capture.empty())
    analysis.capture = std::make_shared<const Analysis>(load_trace(request.capture, options.load),
                                                        AnalysisOptions());
  return options;
}

std::vector<WhatIf> parse_what_ifs(const std::vector<std::string>& texts) {
  std::vector<WhatIf> changes;
  changes.reserve(texts.size());
  for (const std::string& text : texts) changes.push_back(parse_what_if(text));
  return changes;
}

}  // namespace kinetrace
