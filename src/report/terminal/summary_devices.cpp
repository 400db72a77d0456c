#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/text.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace {
namespace {

constexpr size_t kNarrowestWithTotal = 56;

struct TimePart {
  std::string_view label;
  std::string_view glyph;  // Tells the parts of one bar apart without colour.
  Style style;
};

// These add up to total_time.
constexpr std::array<TimePart, 4> kParts = {{
    {"compute", "█", Style::green},
    {"exposed comm", "▓", Style::blue},
    {"exposed copies", "▒", Style::cyan},
    {"idle", "░", Style::yellow},
}};

struct Device {
  int64_t rank;
  std::string label;
  std::string name;
  std::array<Nanos, kParts.size()> parts{};
  Nanos total = 0;
  bool is_cut_to_steps = false;
  bool is_straggler = false;

  Nanos busy() const { return total - parts.back(); }
};

std::vector<Device> devices_of(const Job& job) {
  std::set<int64_t> stragglers;
  for (size_t at = 0; at < job.ranks.size(); ++at)
    if (job.waits[at].is_straggler) stragglers.insert(job.ranks[at].rank);
  std::vector<Device> devices;
  for (const TraceResults& trace : job.traces) {
    for (const DeviceResult& one : trace.devices) {
      std::string label = one.device ? fmt::format("GPU {}", *one.device) : "GPU";
      if (one.identity.index && *one.identity.index != one.device.value_or(0))
        label += fmt::format(" (PyTorch's {})", *one.identity.index);
      const BusyTime& busy = one.busy_in_steps;
      devices.push_back(
          {trace.input.rank,
           label,
           printable(one.identity.name.value_or("")),
           {busy.compute, busy.exposed_communication(), busy.exposed_copies(), busy.idle()},
           busy.total,
           busy.total != one.busy.total,
           stragglers.contains(trace.input.rank)});
    }
  }
  return devices;
}

void add_one_device(const Device& device, bool has_bars, Screen& screen) {
  const std::string share = share_text(device.busy(), device.total);
  const std::string title = device.name.empty() ? device.label : device.label + ", " + device.name;
  const std::string busy = fmt::format(": busy {} of {}", share, readable_time(device.total));
  const std::string with_window =
      busy + (device.is_cut_to_steps ? " (during the steps)" : " (first to last kernel)");
  screen.add_paragraph({title, Style::bold},
                       display_width(title + with_window) <= screen.width() ? with_window : busy);
  for (size_t index = 0; index < kParts.size() && has_bars; ++index) {
    const Nanos time = device.parts.at(index);
    const bool is_always_shown = index == 0 || index + 1 == kParts.size();
    if (time == 0 && !is_always_shown) continue;
    add_bar_line(pad_right(kParts.at(index).label, 14), time, device.total, kParts.at(index).style,
                 screen);
  }
}

// The whole width stands for `longest`, so that bars can be compared.
void add_stacked_bar(const Device& device, Nanos longest, size_t width,
                     std::vector<StyledText>& line) {
  Nanos so_far = 0;
  size_t drawn = 0;
  for (size_t index = 0; index < kParts.size(); ++index) {
    so_far += device.parts.at(index);
    const auto end =
        static_cast<size_t>(std::lround(fraction_of(so_far, longest) * static_cast<double>(width)));
    std::string glyphs;
    for (; drawn < end; ++drawn) glyphs += kParts.at(index).glyph;
    line.push_back({glyphs, kParts.at(index).style});
  }
  line.push_back({std::string(width - drawn, ' ')});
}

// The first few, but stragglers before any other.
std::vector<Device> devices_to_show(std::vector<Device> devices) {
  std::ranges::stable_sort(devices, std::greater<>(), &Device::is_straggler);
  devices.resize(std::min(devices.size(), kMostRankBars));
  std::ranges::stable_sort(devices, {}, &Device::rank);
  return devices;
}

void add_bars_of(const std::vector<Device>& shown, bool names_ranks, Screen& screen) {
  std::vector<std::string> labels;
  size_t label_width = 0;
  for (const Device& device : shown) {
    labels.push_back(fmt::format("  {}{} ", names_ranks ? fmt::format("rank {} ", device.rank) : "",
                                 device.label));
    label_width = std::max(label_width, labels.back().size());
  }
  const Nanos longest = std::ranges::max(shown, {}, &Device::total).total;
  const size_t mark_width =
      std::ranges::any_of(shown, &Device::is_straggler) ? display_width(kStragglerMark) : 0;
  for (size_t index = 0; index < shown.size(); ++index) {
    const Device& device = shown[index];
    std::string numbers = " busy " + pad_left(share_text(device.busy(), device.total), 6);
    if (screen.width() >= kNarrowestWithTotal + mark_width)
      numbers += " of " + pad_left(readable_time(device.total), 7);
    const size_t other_columns = label_width + display_width(numbers) + mark_width;
    std::vector<StyledText> line{{pad_right(labels[index], label_width)}};
    add_stacked_bar(device, longest, screen.width() - std::min(screen.width(), other_columns),
                    line);
    line.push_back({numbers});
    if (device.is_straggler) line.push_back({std::string(kStragglerMark), Style::red});
    screen.add_line(line);
  }
}

void add_many_devices(const std::vector<Device>& devices, bool names_ranks, bool has_bars,
                      Screen& screen) {
  const bool are_alike =
      std::ranges::all_of(devices, [&](const Device& one) { return one.name == devices[0].name; });
  const auto busy_percent = [](const Device& one) {
    return 100 * fraction_of(one.busy(), one.total);
  };
  const auto [least, most] = std::ranges::minmax_element(devices, {}, busy_percent);
  screen.add_paragraph(
      {fmt::format("{} GPUs{}", devices.size(),
                   are_alike && !devices[0].name.empty() ? ", " + devices[0].name : ""),
       Style::bold},
      fmt::format(": busy {:.1f}% to {:.1f}% of the time", busy_percent(*least),
                  busy_percent(*most)));
  if (!has_bars) return;
  const std::vector<Device> shown = devices_to_show(devices);
  add_bars_of(shown, names_ranks, screen);
  if (shown.size() < devices.size())
    screen.add_line(
        {{fmt::format("  {} more in the table `gpu_timeline`", devices.size() - shown.size()),
          Style::dim}});
  std::vector<StyledText> legend;
  for (const TimePart& part : kParts) {
    legend.push_back({fmt::format("  {} ", part.glyph), part.style});
    legend.push_back({std::string(part.label), Style::dim});
  }
  screen.add_line(legend);
}

void add_wait_for_unrecorded_work(const TraceResults& trace, Screen& screen) {
  const Nanos queued = trace.budget.queued_before;
  const Nanos idle = trace.devices[0].busy_in_steps.idle();
  if (queued > 0 && idle >= queued / 2)
    screen.add_paragraph(
        {"For " + readable_time(std::min(queued, idle)) +
             " of the idle time, it seems to have run kernels that were not recorded.",
         Style::dim},
        "");
}

}  // namespace

void add_devices(const Job& job, bool has_bars, Screen& screen) {
  const std::vector<Device> devices = devices_of(job);
  if (devices.empty()) return;
  if (devices.size() == 1)
    add_one_device(devices[0], has_bars, screen);
  else
    add_many_devices(devices, job.traces.size() > 1, has_bars, screen);
  if (job.traces.size() == 1) add_wait_for_unrecorded_work(job.traces[0], screen);
}

}  // namespace kinetrace
