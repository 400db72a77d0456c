#include "import/kineto/rank_texts.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "import/kineto/merged_job.h"
#include "import/kineto/metadata.h"

namespace kinetrace {

class RankTexts::OneRank : public TextSource {
 public:
  explicit OneRank(RankTexts& texts) : texts_(texts) {}

  ClaimedText claim(std::span<char> buffer) override {
    std::string& ready = texts_.ready_;
    while (ready.size() < buffer.size() && goes_on_) goes_on_ = texts_.advance();
    if (!goes_on_ && !texts_.next_entry_) ending_ = texts_.whole_.ending();
    const size_t size = ready.copy(buffer.data(), buffer.size());
    ready.erase(0, size);
    return {size};
  }

 private:
  RankTexts& texts_;
  bool goes_on_ = true;
};

RankTexts::RankTexts(TextSource& whole, std::string_view head, size_t longest_line)
    : whole_(whole),
      header_(head.substr(1, head.find(kRankMarker) - 1)),
      longest_line_(longest_line) {
  advance();
}

bool RankTexts::recognizes(std::string_view head) {
  return begins_like_exported_json(head) && contains(head, kRankMarker);
}

std::unique_ptr<TextSource> RankTexts::next() {
  // If the first marker is not whole, all the text is one document.
  const bool is_first = !std::exchange(has_begun_, true);
  if (next_entry_)
    ready_ = fmt::format(R"({{"{}":[{}],{})", kMergedJobKey, *next_entry_, header_);
  else if (!is_first)
    return nullptr;
  next_entry_.reset();
  return std::make_unique<OneRank>(*this);
}

bool RankTexts::read_more() {
  constexpr size_t kPieceBytes = size_t{64} << 10;
  const size_t known = unread_.size();
  unread_.resize(known + kPieceBytes);
  unread_.resize(known + whole_.read({&unread_[known], kPieceBytes}));
  return unread_.size() > known;
}

bool RankTexts::advance() {
  const bool has_more = read_more();
  const size_t marker = unread_.find(kRankMarker);
  // The beginning of a marker may be all that has come so far.
  const size_t held_back = has_more ? std::min(unread_.size(), kRankMarker.size()) : 0;
  const size_t events = marker != std::string::npos ? marker : unread_.size() - held_back;
  ready_.append(unread_, 0, events);
  unread_.erase(0, events);
  if (marker == std::string::npos) return has_more;
  if (take_marker()) return false;
  // It is cut off or too long, which the reader of this rank will say.
  ready_ += std::exchange(unread_, {});
  return true;
}

bool RankTexts::take_marker() {
  constexpr std::string_view kArgs = R"("args":)";
  size_t end = unread_.find('\n', 1);
  for (size_t searched = unread_.size(); end == std::string::npos; searched = unread_.size()) {
    if (searched > longest_line_ || !read_more()) return false;
    end = unread_.find('\n', searched);
  }
  const std::string_view line = std::string_view(unread_).substr(0, unread_.rfind('}', end));
  if (const size_t args = line.find(kArgs); args != std::string_view::npos) {
    next_entry_ = line.substr(args + kArgs.size());
    unread_.erase(0, end);
  } else {
    while (read_more()) unread_.clear();  // For the checksum.
  }
  ready_.append(kRankMarker).append("}]}");
  return true;
}

}  // namespace kinetrace
