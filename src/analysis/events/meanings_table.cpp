#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "analysis/table_definition.h"
#include "semantics/explanations.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kMeaningsColumns[] = {
    kRankColumn,
    {"name", ColumnType::text, "The name, as recorded."},
    {"meaning", ColumnType::text,
     "How the name was classified: the kind of event, and then what its name says, such as its "
     "class and category."},
    {"rule", ColumnType::text,
     "The rules that matched the name, separated by `; `. Each is the title of a rule list and an "
     "RE2 pattern. Null if none matched."},
    {"count", ColumnType::quantity, "The number of rows of `events` with this name."},
};

void fill_meanings(const Analysis& analysis, Table& table) {
  struct Name {
    int64_t count = 0;
    std::vector<EventId> one_of_each_kind;
  };
  const Trace& trace = analysis.trace();
  const Events& spans = trace.spans;
  const auto kind_of = [&](EventId span) {
    return std::pair(spans.role[span], trace.type_of(span));
  };
  std::vector<Name> names(trace.names.size());
  for (EventId span = 0; span < spans.size(); ++span) {
    Name& name = names[index_of(spans.name[span])];
    ++name.count;

    if (std::ranges::count(name.one_of_each_kind, kind_of(span), kind_of) == 0)
      name.one_of_each_kind.push_back(span);
  }

  std::erase_if(names, [](const Name& name) { return name.count == 0; });
  std::ranges::sort(names, {}, [&](const Name& name) {
    return std::pair(-name.count, trace.name_of(name.one_of_each_kind[0]));
  });
  for (Name& name : names) {
    std::ranges::sort(name.one_of_each_kind, {}, kind_of);
    Explanation explanation;
    for (const EventId span : name.one_of_each_kind)
      explanation.add(trace, analysis.meanings(), span);
    const std::string rules = fmt::format("{}", fmt::join(explanation.rules, "; "));
    table.add_row(trace.rank, trace.name_of(name.one_of_each_kind[0]),
                  fmt::format("{}", fmt::join(explanation.meanings, ", ")),
                  rules.empty() ? std::nullopt : std::optional(rules), name.count);
  }
}

}  // namespace

extern const TableDefinition kMeaningsTable{{"meanings",
                                             "A row per distinct event name, the most frequent "
                                             "first: how it was classified, and by which rule.",
                                             kMeaningsColumns, /*has_row_per_event=*/true},
                                            fill_meanings};

}  // namespace kinetrace
