#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/bindings.h"
#include "python/interruptible.h"
#include "report/reference.h"
#include "report/tables/arrow.h"
#include "report/terminal/names_apart.h"
#include "report/terminal/text_column.h"
#include "session/registry.h"
#include "session/table_bytes.h"

namespace nb = nanobind;

namespace kinetrace {
namespace {

// A consumer that takes the struct over clears its `release`.
template <class Struct>
nb::capsule capsule_of(Struct exported, const char* name) {
  return {new Struct(exported), name, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> held(static_cast<Struct*>(pointer));
            if (held->release != nullptr) held->release(held.get());
          }};
}

nb::object value_of(const Cells& cells, size_t row) {
  if (cells.is_null(row)) return nb::none();
  if (is_textual(cells.type())) return nb::cast(cells.text(row));
  if (cells.type() == ColumnType::boolean) return nb::cast(cells.boolean(row));
  if (cells.type() == ColumnType::real) return nb::cast(cells.real(row));
  return cells.type() == ColumnType::id ? nb::cast(cells.id(row)) : nb::cast(cells.integer(row));
}

// Arrow's consumers free memory on threads that must not wait for the GIL, so they share the table
// itself and not a Python object.
class SharedTable {
 public:
  explicit SharedTable(std::shared_ptr<const Table> table) : table_(std::move(table)) {}

  size_t row_count() const { return table_->row_count(); }

  std::vector<std::string_view> column_names() const {
    std::vector<std::string_view> names;
    for (const ColumnSpec& column : table_->schema().columns) names.push_back(column.name);
    return names;
  }

  nb::list rows(size_t start, size_t stop) const {
    nb::list rows;
    for (size_t row = start; row < std::min(stop, row_count()); ++row) {
      nb::list values;
      for (const Cells& cells : table_->columns()) values.append(value_of(cells, row));
      rows.append(values);
    }
    return rows;
  }

  nb::bytes to_bytes() const {
    const std::string bytes =
        run_interruptibly([table = table_](const CancelFlag&) { return table_to_bytes(*table); });
    return nb::bytes(bytes.data(), bytes.size());
  }

  nb::capsule stream() const { return capsule_of(arrow_stream(table_), "arrow_array_stream"); }

 private:
  std::shared_ptr<const Table> table_;
};

std::vector<std::string_view> table_names() {
  std::vector<std::string_view> names;
  for (const TableDefinition* table : all_tables()) names.push_back(table->schema.name);
  return names;
}

nb::capsule schema_of(std::string_view table) {
  return capsule_of(arrow_schema(table_named(table).schema), "arrow_schema");
}

}  // namespace

nb::object wrap_table(std::shared_ptr<const Table> table) {
  return nb::cast(SharedTable(std::move(table)));
}

void bind_tables(nb::module_& module) {
  module.def("table_names", table_names);
  module.def("is_column_of_times", is_column_of_times, nb::arg("column"));
  module.def("time_cell", time_cell, nb::arg("nanoseconds"));
  module.def(
      "readable_names",
      [](const std::vector<std::string_view>& names, size_t width) {
        return clip_apart(readable_names(names), width);
      },
      nb::arg("names"), nb::arg("width"));
  module.def("table_reference", [] {
    std::vector<const TableSchema*> schemas;
    for (const TableDefinition* table : all_tables()) schemas.push_back(&table->schema);
    return SharedTable(std::make_shared<const Table>(reference_table(schemas)));
  });
  module.def("arrow_schema", schema_of, nb::arg("table"));
  module.def(
      "table_from_bytes",
      [](const nb::bytes& bytes) {
        return SharedTable(table_from_bytes({bytes.c_str(), bytes.size()}));
      },
      nb::arg("bytes"));
  nb::class_<SharedTable>(module, "Table")
      .def("row_count", &SharedTable::row_count)
      .def("column_names", &SharedTable::column_names)
      .def("rows", &SharedTable::rows, nb::arg("start"), nb::arg("stop"))
      .def("to_bytes", &SharedTable::to_bytes)
      .def("arrow_stream", &SharedTable::stream);
}

}  // namespace kinetrace
