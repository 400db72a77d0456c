#pragma once

#include <span>
#include <string>

#include "analysis/distributed/job.h"
#include "analysis/findings/job_findings.h"
#include "analysis/ops/job_shares.h"
#include "report/terminal/screen.h"

// The parts of the terminal summary, from the top.
namespace kinetrace {

void add_title(const Job& job, Screen& screen);

// For a job that is suspected to hang, this stands in place of all the rest.
void add_hang(const Job& job, Screen& screen);

// Nothing unless the recordings of a job end in the middle of a step.
void add_no_sign_of_hang(const Job& job, Screen& screen);

// What bounds the step, and its split into causes.
void add_budget(const Job& job, Screen& screen);

// A serving trace's phases; of any other, its MFU if that is known. Of a job, those of its first
// rank.
void add_phases(const Job& job, Screen& screen);

// The time by category, as a sentence or as at most `most_rows` bars.
void add_category_sentence(const Job& job, Screen& screen);
void add_category_bars(const Job& job, size_t most_rows, Screen& screen);
// Nothing unless the GPU ran such work.
void add_work_outside_steps(const Job& job, Screen& screen);

struct FindingsDetail {
  size_t explained = 0;  // How many have their advice.
  bool has_evidence = false;
  bool has_ranges = false;
};
void add_findings(const Job& job, FindingsDetail detail, Screen& screen);
// What the fixes save together, what was not checked, and the predictions of --what-if.
void add_notes_on_findings(const Job& job, std::string_view where_more_is, Screen& screen);
// These are not yet printable. In a job, they name the rank.
std::string ranks_of_evidence(const Job& job, const JobFinding& one);
std::string finding_title(const Job& job, const JobFinding& one);
std::string finding_evidence(const Job& job, const JobFinding& one);

// Nothing unless ranks met in collectives.
void add_collectives(const Job& job, Screen& screen);

// For a job without GPUs: how long each rank waits in collectives.
void add_waits_of_ranks(const Job& job, Screen& screen);

// Without `has_bars`, only a heading.
void add_devices(const Job& job, bool has_bars, Screen& screen);

// The user's own, as one line or as a table. Tables have at most `most_rows` rows below a header.
void add_annotation_line(const Job& job, Screen& screen);
void add_annotations(const Job& job, size_t most_rows, Screen& screen);
void add_top_ops(const Job& job, size_t most_rows, Screen& screen);

// The check that the ops' GPU time is that of all kernels.
void add_balance(const Job& job, Screen& screen);

// Without `explains`, warnings have no effects and remedies.
void add_health(const Job& job, bool explains, Screen& screen);
// The problems of all ranks and of the job, each kind once.
std::vector<HealthEntry> health_of_all_ranks(const Job& job);

// "12.3%"; "-" where the whole is nothing.
std::string share_text(Nanos part, Nanos whole);
double fraction_of(Nanos part, Nanos whole);

// The headings over the three lists of JobShares, in a report that has them as tables.
struct ShareHeadings {
  std::string categories, annotations, ops;
};
ShareHeadings share_headings(const Job& job);

// The readable_names() of `rows`.
std::vector<std::string> names_of(std::span<const JobShares::Row> rows);

// Of `count` rows, how many are shown if one more must stand for the rest.
size_t shown_count(size_t count, size_t most_rows);

constexpr size_t kMostRankBars = 8;
constexpr std::string_view kStragglerMark = " ← straggler";

// A label, a bar for the share, the time and the share.
void add_bar_line(const std::string& label, Nanos time, Nanos whole, Style style, Screen& screen);

struct LabelledShare {
  std::string label;
  double fraction;
};
// "57% GEMM, 33% elementwise, 10% the rest." `parts` has the largest first, and adds up to 1.
std::string split_text(std::span<const LabelledShare> parts, double least_shown);

}  // namespace kinetrace
