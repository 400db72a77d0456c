#include <gmock/gmock.h>

#include "base/text.h"
#include "report/tables/csv.h"
#include "report/tables/json.h"
#include "report/terminal/terminal_text.h"
#include "report/terminal/text_table.h"

namespace kinetrace::test {
namespace {

constexpr ColumnSpec kColumns[] = {{"name", ColumnType::text, ""},
                                   {"time_ns", ColumnType::quantity, ""}};
constexpr TableSchema kSchema{"sample", "", kColumns};

template <class Write>
std::string written(Write write) {
  std::string text;
  TextSink sink([&](std::string_view piece) { text += piece; });
  write(sink);
  sink.flush();
  return text;
}

TEST(Csv, KeepsTextFromRunningAsAFormula) {
  Table table(kSchema);
  for (const std::string_view name : {"=1+1", " @x", "-a,\"b\"", "a;=1", ""})
    table.add_row(name, -1);
  table.add_row(std::nullopt, std::nullopt);
  EXPECT_EQ(written([&](TextSink& sink) { write_csv(table, sink); }),
            "name,time_ns\n'=1+1,-1\n' @x,-1\n\"'-a,\"\"b\"\"\",-1\n\"a;=1\",-1\n\"\",-1\n,\n");
}

TEST(Json, EscapesTextAndKeepsAllDigits) {
  Table table(kSchema);
  EXPECT_EQ(written([&](TextSink& sink) { write_json(table, sink); }), "[]\n");
  table.add_row("a\"\\\n", INT64_MAX);
  table.add_row(std::nullopt, std::nullopt);
  EXPECT_EQ(written([&](TextSink& sink) { write_json(table, sink); }),
            "[\n{\"name\": \"a\\\"\\\\\\u000a\", \"time_ns\": 9223372036854775807},\n"
            "{\"name\": null, \"time_ns\": null}\n]\n");
}

TEST(Text, AlignsAndClipsOnlyWhenGivenAWidth) {
  Table table(kSchema);
  table.add_row("名前", 1234);
  table.add_row("\x1b[2J", std::nullopt);
  EXPECT_EQ(written([&](TextSink& sink) { write_text(table, std::nullopt, sink); }),
            "name     time_ns\n名前     1.23 µs\n\\x1b[2J        -\n");
  table.add_row(std::string(100, 'x'), 1);
  EXPECT_THAT(written([&](TextSink& sink) { write_text(table, 40, sink); }),
              testing::HasSubstr("\n" + std::string(30, 'x') + "…     1 ns\n"));
}

TEST(Terminal, ShowsWhatItWouldActOn) {
  EXPECT_EQ(printable("a\r\xc2\x9b\xe2\x80\xa8\xff"), "a\\x0d\\x9b\\u2028\uFFFD");
}

TEST(Terminal, KeepsANumberOnTheLineOfItsUnit) {
  EXPECT_THAT(wrap("saves 26.1 ms in 12 steps", 11),
              testing::ElementsAre("saves", "26.1 ms in", "12 steps"));
  EXPECT_THAT(wrap("takes 12 steps", 11), testing::ElementsAre("takes 12", "steps"));
}

TEST(ReadableTime, HasThreeDigitsAtEveryScale) {
  const std::pair<Nanos, std::string_view> cases[] = {
      {999, "999 ns"},    {1000, "1.00 µs"},    {99'949, "99.9 µs"},
      {99'960, "100 µs"}, {999'600, "1.00 ms"}, {4'000 * kSecond, "4000 s"}};
  for (const auto& [time, text] : cases) EXPECT_EQ(readable_time(time), text);
}

}  // namespace
}  // namespace kinetrace::test
