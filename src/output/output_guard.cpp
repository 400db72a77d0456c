#include "output/output_guard.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "import/file_kind.h"
#include "import/kineto/metadata.h"
#include "platform/system.h"
#include "record/recording_chunk.h"
#include "session/job_files.h"

namespace kinetrace {
namespace {

namespace fs = std::filesystem;

Error refusal_to_replace(const fs::path& file, const std::string& cause) {
  return {file.string(), cause, "Choose another name for the output"};
}

bool begins_like_our_export(std::string_view head) {
  constexpr size_t kFirstPacketHead = 32;  // In Perfetto's format the key names the first track.
  if (begins_like_protobuf(head)) return contains(head.substr(0, kFirstPacketHead), kExportKey);
  return begins_like_exported_json(head);
}

// After the length of its first message comes an empty version, which Chakra's own tools leave out.
bool begins_like_our_chakra_file(std::string_view head) {
  const auto last_of_length = std::ranges::find_if(head, [](unsigned char c) { return c < 0x80; });
  const auto message = static_cast<size_t>(last_of_length - head.begin()) + 1;
  return message < head.size() && head.substr(message).starts_with(std::string_view("\x0a\x00", 2));
}

bool is_anothers_trace(const fs::path& file) {
  if (file.extension() == ".csv") return false;  // Its cells can quote anything.
  const std::optional<std::string> head = unpacked_head_of(file.string());
  if (!head) return true;  // A damaged trace may still be the only copy.
  if (is_our_report(*head) || begins_like_our_export(*head) || begins_like_our_chakra_file(*head))
    return false;
  const fs::path unpacked_name = file.extension() == ".gz" ? file.stem() : file.filename();
  return begins_like_a_trace(unpacked_name.string(), *head);
}

}  // namespace

fs::path resolved_output(const std::string& output) {
  std::error_code code;
  const fs::path real = fs::weakly_canonical(fs::absolute(output, code), code);
  if (code) throw_write_error(output, code);
  return real.has_filename() ? real : real.parent_path();
}

void check_is_no_recording(const fs::path& file) {
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return;
  if (!fs::is_regular_file(file, ignored))
    throw refusal_to_replace(file, "cannot be written (it is not a regular file)");
  if (head_of(file, recording::kMagic.size()) == recording::kMagic)
    throw refusal_to_replace(file, "is a recording, and the output would replace it");
}

void check_replaceable(const fs::path& file, std::span<const std::string> inputs) {
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return;
  for (const std::string& input : inputs)
    if (is_same_file(input, file))
      throw refusal_to_replace(file, "is an input, and the output would replace it");
  check_is_no_recording(file);
  if (is_anothers_trace(file))
    throw Error(file.string(), "is a trace, and the output would replace it",
                "Choose another name for the output, or remove the file first");
}

void check_has_folder(const std::string& output) {
  std::error_code ignored;
  if (!fs::is_directory(resolved_output(output).parent_path(), ignored))
    throw Error(output, "cannot be written (its folder does not exist)", "Create the folder first");
}

bool is_our_export(const std::string& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) &&
         begins_like_our_export(unpacked_head_of(file).value_or(""));
}

}  // namespace kinetrace
