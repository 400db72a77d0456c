#include "report/terminal/summary.h"

#include <algorithm>
#include <functional>

#include "analysis/distributed/hang.h"
#include "report/terminal/summary_parts.h"

namespace kinetrace {
namespace {

constexpr size_t kWidest = 132;  // Beyond this the eye loses its way from a name to its numbers.
constexpr size_t kLeastHeight = 24;
constexpr size_t kFewestRows = 3;
constexpr size_t kUsualRows = 5;
constexpr size_t kUsualCategories = 6;
constexpr size_t kMostCategories = 12;
constexpr size_t kMostOps = 20;

enum class Part : uint8_t { top, categories, findings, devices, annotations, ops, health };
constexpr size_t kPartCount = 7;

// The parts of a summary, each in the fullest form that the screen has had room for.
class Layout {
 public:
  using Add = std::function<void(Screen&)>;

  Layout(size_t width, bool has_color, size_t lines)
      : blank_(width, has_color), lines_(lines), parts_(kPartCount, blank_) {}

  void put(Part part, const Add& add) { at(part) = rendered(add); }

  // Replaces the part if all still fit then, and says whether they do.
  bool offer(Part part, const Add& add) {
    Screen fuller = rendered(add);
    size_t used = 0;
    for (const Screen& one : parts_) used += one.line_count();
    const size_t more = fuller.line_count() - std::min(fuller.line_count(), at(part).line_count());
    if (more > 0 && used + more > lines_) return false;
    at(part) = std::move(fuller);
    return true;
  }

  std::string text() const {
    std::string all;
    for (const Screen& part : parts_) all += part.text();
    return all;
  }

 private:
  Screen& at(Part part) { return parts_[static_cast<size_t>(part)]; }

  Screen rendered(const Add& add) const {
    Screen screen = blank_;
    add(screen);
    return screen;
  }

  Screen blank_;
  size_t lines_;
  std::vector<Screen> parts_;
};

// The same after a blank line, unless it adds nothing.
Layout::Add set_off(Layout::Add add) {
  return [add = std::move(add)](Screen& screen) {
    Screen with_part = screen;
    with_part.add_line();
    add(with_part);
    if (with_part.line_count() > screen.line_count() + 1) screen = std::move(with_part);
  };
}

class Summary {
 public:
  Summary(const Job& job, Layout& layout) : job_(job), layout_(layout) {}

  void put_hang() {
    layout_.put(Part::top, [&](Screen& screen) {
      add_title(job_, screen);
      add_hang(job_, screen);
    });
    layout_.put(Part::health, set_off([&](Screen& screen) { add_health(job_, true, screen); }));
  }

  // What even the smallest screen shows.
  void put_essentials() {
    layout_.put(Part::top, [&](Screen& screen) {
      add_title(job_, screen);
      add_budget(job_, screen);
      add_phases(job_, screen);
    });
    layout_.put(Part::categories, [&](Screen& screen) {
      add_category_sentence(job_, screen);
      add_work_outside_steps(job_, screen);
    });
    layout_.put(Part::findings, findings({}));
    layout_.put(Part::health, health(false));
  }

  // The more useful first.
  void offer_details() {
    offer_findings(&FindingsDetail::explained, size_t{1});
    layout_.offer(Part::devices, devices(false));
    offer_findings(&FindingsDetail::has_evidence, true);
    offer_findings(&FindingsDetail::has_ranges, true);
    layout_.offer(Part::annotations,
                  set_off([&](Screen& screen) { add_annotation_line(job_, screen); }));
    layout_.offer(Part::health, health(true));
    offer_ops(kFewestRows);
    offer_categories(kUsualCategories);
    layout_.offer(Part::devices, devices(true));
    offer_ops(kUsualRows);
    layout_.offer(Part::annotations,
                  set_off([&](Screen& screen) { add_annotations(job_, kUsualRows, screen); }));
  }

  void offer_to_tall_terminal() {
    offer_findings(&FindingsDetail::explained, kFewestRows);
    offer_categories(kMostCategories);
    for (size_t rows = kFewestRows; rows <= kMostOps; ++rows) offer_ops(rows);
  }

 private:
  Layout::Add findings(FindingsDetail detail) const {
    return set_off([this, detail](Screen& screen) { add_findings(job_, detail, screen); });
  }

  template <class Value>
  void offer_findings(Value FindingsDetail::*what, Value value) {
    FindingsDetail more = findings_detail_;
    more.*what = value;
    if (layout_.offer(Part::findings, findings(more))) findings_detail_ = more;
  }

  Layout::Add devices(bool has_bars) const {
    return set_off([this, has_bars](Screen& screen) {
      add_collectives(job_, screen);
      if (has_bars) add_waits_of_ranks(job_, screen);
      add_devices(job_, has_bars, screen);
    });
  }

  Layout::Add health(bool explains) const {
    return set_off([this, explains](Screen& screen) {
      add_no_sign_of_hang(job_, screen);
      add_health(job_, explains, screen);
    });
  }

  void offer_categories(size_t rows) {
    layout_.offer(Part::categories, set_off([&](Screen& screen) {
                    add_category_bars(job_, rows, screen);
                    add_work_outside_steps(job_, screen);
                  }));
  }

  void offer_ops(size_t rows) {
    layout_.offer(Part::ops, set_off([&](Screen& screen) {
                    add_top_ops(job_, rows, screen);
                    add_balance(job_, screen);
                  }));
  }

  const Job& job_;
  Layout& layout_;
  FindingsDetail findings_detail_;
};

}  // namespace

std::string summary_text(const Job& job, size_t width, bool has_color, size_t height) {
  // A file or a pipe has no height to keep to. In a terminal, the prompt takes a line.
  Layout layout(std::min(width, kWidest), has_color,
                height == 0 ? SIZE_MAX : std::max(height, kLeastHeight) - 1);
  Summary summary(job, layout);
  if (job.shared<Hang>().is_suspected()) {
    summary.put_hang();
    return layout.text();
  }
  summary.put_essentials();
  summary.offer_details();
  if (height != 0) summary.offer_to_tall_terminal();
  return layout.text();
}

}  // namespace kinetrace
