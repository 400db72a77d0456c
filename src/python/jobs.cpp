#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <filesystem>

#include "analysis/diff/diff_tables.h"
#include "base/error.h"
#include "python/bindings.h"
#include "python/interruptible.h"
#include "query/query.h"
#include "report/html/page.h"
#include "report/html/page_report.h"
#include "report/report_files.h"
#include "report/report_plan.h"
#include "report/terminal/summary.h"
#include "report/terminal/terminal_text.h"
#include "session/job_files.h"
#include "session/registry.h"
#include "session/report_builder.h"
#include "session/session.h"
#include "session/summary_bytes.h"

namespace nb = nanobind;

namespace kinetrace {
namespace {

std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

std::vector<std::string> texts_of(const std::vector<nb::bytes>& paths) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const nb::bytes& path : paths) names.push_back(text_of(path));
  return names;
}

// The program may change its folder before it writes a report.
std::vector<std::string> absolute_paths(std::vector<std::string> paths) {
  for (std::string& path : paths) path = std::filesystem::absolute(path).string();
  return paths;
}

// Runs `task` where Ctrl-C cancels it. It must own all that it uses.
template <class Task>
auto run_cancellably(size_t threads, Task task) {
  return run_interruptibly([threads, owned = std::move(task)](const CancelFlag& cancel) {
    decltype(owned()) result;
    run_with_threads(
        threads, [&] { result = owned(); }, &cancel);
    return result;
  });
}

nb::bytes summarize_file(const nb::bytes& path, const nb::bytes& label, const Request& request,
                         size_t threads) {
  const std::string bytes =
      run_cancellably(threads, [file = text_of(path), name = text_of(label), request] {
        SessionOptions options = options_for(request);
        options.load.labels[file] = name;
        Question question = question_for_workers();
        question.what_if = options.what_if;
        const AnalyzedFile analyzed =
            analyze_file(load_job_file(file, options.load), options.analysis);
        return summary_to_bytes(summarize(analyzed, question, /*is_job=*/true));
      });
  return nb::bytes(bytes.data(), bytes.size());
}

// A job that was summarized elsewhere has no events, so its page has no pictures of them.
Report report_for(const Session& session, const ReportPlan& plan) {
  if (plan.has_page && session.has_traces()) return make_page_report(session, plan.computed);
  Report report = session.report(plan.computed, kSummaryNeeds);
  for (const TableDefinition* drawn : tables_named(kPageTables))
    report.page_tables.emplace_back(drawn->schema);
  return report;
}

// A Session whose files have been read, so that they may be gone by the next question.
class PythonJob {
 public:
  PythonJob(const std::vector<nb::bytes>& paths, const Request& request, size_t threads,
            uint64_t first_byte, const std::vector<nb::bytes>& labels)
      : PythonJob(run_cancellably(
                      threads,
                      [files = texts_of(paths), names = texts_of(labels), request, first_byte] {
                        SessionOptions options = options_for(request);
                        for (size_t at = 0; at < names.size(); ++at)
                          options.load.labels[files.at(at)] = names[at];
                        options.load.read.first_byte = first_byte;
                        return std::make_shared<const Session>(files, options);
                      }),
                  threads, absolute_paths(request.files())) {}

  PythonJob(std::shared_ptr<const Session> session, size_t threads,
            std::vector<std::string> other_inputs)
      : session_(std::move(session)),
        threads_(threads),
        input_files_(std::move(other_inputs)),
        inputs_(
            ask([](const Session& of) { return std::make_shared<const Report>(of.report({})); })) {
    for (std::string& file : absolute_paths(session_->files()))
      input_files_.push_back(std::move(file));
  }

  nb::list spans() const {
    nb::list ranks;
    if (session_->has_traces())
      for (const auto& trace : ask([](const Session& of) { return of.traces(); }))
        ranks.append(wrap_spans(trace));
    return ranks;
  }

  std::vector<int64_t> ranks() const {
    std::vector<int64_t> numbers;
    for (const TraceInput& input : inputs_->inputs) numbers.push_back(input.rank);
    return numbers;
  }

  std::vector<std::string_view> table_names() const {
    std::vector<std::string_view> names;
    for (const TableDefinition* table :
         session_->has_traces() ? Question(all_tables()).tables : question_for_workers().tables)
      names.push_back(table->schema.name);
    return names;
  }

  nb::object table(std::string_view name) const {
    return wrap_table(
        ask([&definition = table_named(name)](const Session& of) { return of.table(definition); }));
  }

  nb::object what_if(const std::vector<std::string>& texts) const {
    return wrap_table(ask([changes = parse_what_ifs(texts)](const Session& of) {
      return std::make_shared<const Table>(of.what_if(changes));
    }));
  }

  // The rows, and whether there were more.
  std::pair<nb::object, bool> query(const std::string& sql, size_t most_rows,
                                    double seconds) const {
    const Query checked(sql);
    for (const TableDefinition* table : checked.tables()) check_is_held(*table);
    const QueryResult result = ask([checked, limits = QueryLimits{most_rows, seconds}](
                                       const Session& of) { return checked.run(of, limits); });
    return {wrap_table(result.table), result.is_cut};
  }

  PythonJob steps(const std::string& range) const {
    return {session_->with_steps(parse_step_range(range)), threads_, input_files_};
  }

  std::string summary(size_t width) const {
    return ask([width](const Session& of) {
      return summary_text(*of.job(kSummaryNeeds), width, /*has_color=*/false);
    });
  }

  void write_report(const std::vector<nb::bytes>& paths, const std::vector<std::string>& tables,
                    bool all_tables) const {
    const std::vector<std::string> outputs = texts_of(paths);
    const ReportPlan plan(outputs, tables, all_tables);
    for (const TableDefinition* table : plan.computed) check_is_held(*table);
    check_outputs(outputs, input_files_, plan.written_schemas());
    ask([outputs, plan](const Session& of) {
      const Report report = report_for(of, plan);
      write_outputs(outputs, report, plan.written_tables(report), throw_if_cancelled);
      return true;
    });
  }

  // Its tables, by name. It also writes them to `paths`.
  nb::dict diff(const PythonJob& changed, const std::vector<nb::bytes>& paths) const {
    const std::vector<std::string> outputs = texts_of(paths);
    for (const PythonJob* side : {this, &changed})
      check_outputs(outputs, side->input_files_, kDiffSchemas);
    const auto report = ask([other = changed.session_, outputs](const Session& base) {
      const auto side_of = [&](const Session& session, std::string_view label) {
        return std::ranges::any_of(outputs, is_page_output) ? side_for_diff_page(session, label)
                                                            : session.report({}, kDiffNeeds);
      };
      auto both = std::make_shared<const Report>(
          compare_reports(side_of(base, "Base"), side_of(*other, "New")));
      write_outputs(outputs, *both, streams_of(both->tables), throw_if_cancelled);
      return both;
    });
    nb::dict tables;
    for (const Table& table : report->tables)
      tables[nb::cast(table.schema().name)] = wrap_table({report, &table});
    return tables;
  }

  // The code and the message of each.
  std::vector<std::pair<std::string_view, std::string>> warnings() const {
    std::vector<std::pair<std::string_view, std::string>> found;
    for (const auto& [prefix, entry] : inputs_->health_notes())
      if (entry.problem->severity == Severity::warning)
        found.emplace_back(entry.problem->code, printable(prefix + entry.message()));
    return found;
  }

 private:
  void check_is_held(const TableDefinition& table) const {
    if (std::ranges::count(table_names(), table.schema.name) == 0)
      throw UsageError("this job holds summaries only, and so no table '" +
                       std::string(table.schema.name) + "'. Load its traces instead.");
  }

  template <class Ask>
  std::invoke_result_t<Ask, const Session&> ask(Ask question) const {
    return run_cancellably(threads_, [session = session_, question] { return question(*session); });
  }

  std::shared_ptr<const Session> session_;
  size_t threads_;
  std::vector<std::string> input_files_;  // No output may replace these.
  std::shared_ptr<const Report> inputs_;  // With no tables.
};

// Takes summaries as they come.
class Gatherer {
 public:
  void add(size_t position, const nb::bytes& summary) {
    builder_.add(position, summary_from_bytes({summary.c_str(), summary.size()}));
  }

  PythonJob finish(const std::vector<nb::bytes>& inputs) {
    return {std::make_shared<const Session>(std::move(builder_).finish()), 0,
            absolute_paths(texts_of(inputs))};
  }

 private:
  ReportBuilder builder_{question_for_workers()};
};

}  // namespace

void bind_jobs(nb::module_& module) {
  nb::class_<Request>(module, "Request")
      .def(
          "__init__",
          [](Request* request, bool no_collectives, const nb::bytes& capture,
             const nb::bytes& device_spec, const nb::bytes& rules, const std::string& steps,
             const std::string& step_annotation, const std::vector<std::string>& what_if,
             const nb::bytes& model, const std::string& parallel, const std::string& phase) {
            new (request) Request{
                no_collectives,  capture.c_str(), device_spec.c_str(), rules.c_str(), steps,
                step_annotation, what_if,         model.c_str(),       parallel,      phase};
          },
          nb::arg("no_collectives") = false, nb::arg("capture") = nb::bytes(""),
          nb::arg("device_spec") = nb::bytes(""), nb::arg("rules") = nb::bytes(""),
          nb::arg("steps") = "", nb::arg("step_annotation") = "",
          nb::arg("what_if") = std::vector<std::string>(), nb::arg("model") = nb::bytes(""),
          nb::arg("parallel") = "", nb::arg("phase") = "");
  nb::class_<PythonJob>(module, "Job")
      .def(nb::init<const std::vector<nb::bytes>&, const Request&, size_t, uint64_t,
                    const std::vector<nb::bytes>&>(),
           nb::arg("paths"), nb::arg("request"), nb::arg("threads"), nb::arg("first_byte") = 0,
           nb::arg("labels") = std::vector<nb::bytes>())
      .def("spans", &PythonJob::spans)
      .def("ranks", &PythonJob::ranks)
      .def("table_names", &PythonJob::table_names)
      .def("table", &PythonJob::table, nb::arg("name"))
      .def("what_if", &PythonJob::what_if, nb::arg("changes"))
      .def("query", &PythonJob::query, nb::arg("sql"), nb::arg("most_rows"), nb::arg("seconds"))
      .def("steps", &PythonJob::steps, nb::arg("range"))
      .def("summary", &PythonJob::summary, nb::arg("width"))
      .def("write_report", &PythonJob::write_report, nb::arg("paths"), nb::arg("tables"),
           nb::arg("all_tables"))
      .def("diff", &PythonJob::diff, nb::arg("changed"),
           nb::arg("paths") = std::vector<nb::bytes>())
      .def("warnings", &PythonJob::warnings);
  nb::class_<Gatherer>(module, "Gatherer")
      .def(nb::init<>())
      .def("add", &Gatherer::add, nb::arg("position"), nb::arg("summary"))
      .def("finish", &Gatherer::finish, nb::arg("inputs") = std::vector<nb::bytes>());
  module.def("summarize", summarize_file, nb::arg("path"), nb::arg("label"), nb::arg("request"),
             nb::arg("threads"));
  module.def(
      "list_job_files",
      [](const std::vector<nb::bytes>& paths) {
        nb::list files;
        for (const std::string& file : list_job_files(texts_of(paths)))
          files.append(nb::bytes(file.data(), file.size()));
        return files;
      },
      nb::arg("paths"));
}

}  // namespace kinetrace
