#include "cli/completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/diff/diff_tables.h"
#include "base/text.h"
#include "session/registry.h"

namespace kinetrace {
namespace {

// What to offer as the value of an option.
struct Candidates {
  std::string words;  // With spaces between them.
  bool are_files = false;
};

Candidates candidates_for(const CLI::App& command, const CLI::Option& option) {
  // The help shows the choices of CLI::IsMember as {a,b}, and the kind of any other value.
  const std::string kind = option.get_positional() && option.get_type_name().empty()
                               ? option.get_name()
                               : option.get_type_name();
  if (const size_t open = kind.find('{'); open != std::string::npos) {
    std::string words = kind.substr(open + 1, kind.find('}') - open - 1);
    std::ranges::replace(words, ',', ' ');
    return {words};
  }
  if (kind == "PHASE") return {"prefill decode mixed"};
  if (kind == "NAMES" || (kind == "NAME" && option.get_positional())) {
    std::vector<std::string_view> names;
    for (const TableDefinition* table : all_tables()) names.push_back(table->schema.name);
    if (command.get_name() == "tables")
      for (const TableSchema* schema : kDiffSchemas) names.push_back(schema->name);
    return {fmt::format("{}", fmt::join(names, " "))};
  }
  return {"", option.get_positional()
                  ? kind != "QUERY"
                  : ends_with_any(kind, {"FILE", "FOLDER", "TRACE", "CONFIG", "OUT"})};
}

std::vector<std::string> spellings_of(const CLI::Option& option) {
  std::vector<std::string> spellings;
  for (const std::string& name : option.get_snames()) spellings.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) spellings.push_back("--" + name);
  return spellings;
}

bool takes_value(const CLI::Option& option) { return option.get_items_expected_max() > 0; }

constexpr std::string_view kBashScript = R"script(# Load with: source <(kinetrace completion bash)

# Sets `offer` for "COMMAND FLAG", "COMMAND POSITION" or "COMMAND -"; fails if that takes no value.
_kinetrace_offer() {{
  case $1 in
{}    *) offer=; return 1 ;;
  esac
}}

_kinetrace() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} command= flag= position=0 at offer
  for ((at = 1; at < COMP_CWORD; at++)); do
    # Bash splits --format=csv and 3:5 into three words.
    if [[ ${{COMP_WORDS[at]}} == [=:] ]]; then
      ((++at < COMP_CWORD)) && flag=
    elif [[ $flag ]]; then
      flag=
    elif [[ ${{COMP_WORDS[at]}} == -?* ]]; then
      _kinetrace_offer "$command ${{COMP_WORDS[at]}}" && flag=${{COMP_WORDS[at]}}
    elif [[ $command ]]; then
      ((++position))
    else
      command=${{COMP_WORDS[at]}}
    fi
  done
  [[ $word == = ]] && word=
  if [[ $flag ]]; then
    _kinetrace_offer "$command $flag"
  elif [[ $word == -* ]]; then
    _kinetrace_offer "$command -"
  else
    _kinetrace_offer "$command $position"
  fi
  COMPREPLY=()
  if [[ $offer == /files ]]; then
    compopt -o default
  else
    COMPREPLY=($(compgen -W "$offer" -- "$word"))
  fi
}}

complete -F _kinetrace kinetrace
)script";

std::string bash_case(const std::vector<std::string>& patterns, std::string_view offer) {
  return fmt::format("    {}) offer='{}' ;;\n", fmt::join(patterns, " | "), offer);
}

std::string bash_cases(const CLI::App& command, const std::string& name) {
  std::string cases;
  std::vector<std::string> flags;
  int position = 0;
  for (const CLI::Option* option : command.get_options()) {
    std::vector<std::string> patterns;
    for (const std::string& flag : spellings_of(*option)) {
      flags.push_back(flag);
      patterns.push_back(fmt::format("'{} {}'", name, flag));
    }
    if (!takes_value(*option)) continue;
    if (option->get_positional())
      patterns.push_back(option->get_allow_extra_args() ? fmt::format("'{} '[0-9]*", name)
                                                        : fmt::format("'{} {}'", name, position++));
    const Candidates candidates = candidates_for(command, *option);
    cases += bash_case(patterns, candidates.are_files ? "/files" : candidates.words);
  }
  return cases + bash_case({"'" + name + " -'"}, fmt::format("{}", fmt::join(flags, " ")));
}

std::string bash_script(const CLI::App& app) {
  std::string cases = bash_cases(app, "");
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) {
    names.push_back(command->get_name());
    cases += bash_cases(*command, names.back());
  }
  return fmt::format(kBashScript,
                     bash_case({"' 0'"}, fmt::format("{}", fmt::join(names, " "))) + cases);
}

constexpr std::string_view kZshScript = R"script(#compdef kinetrace
# Load after compinit with: source <(kinetrace completion zsh)

_kinetrace() {{
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a subcommands=({}
  )
  _arguments -C{} \
    ':command:{{_describe command subcommands}}' '*:: :->arguments' && return
  [[ $state == arguments ]] || return
  case $words[1] in
{}  esac
}}

if [[ $funcstack[1] == _kinetrace ]]; then
  _kinetrace "$@"
else
  compdef _kinetrace kinetrace
fi
)script";

// For use between single quotes, in a specification of _arguments.
std::string zsh_description(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '\'')
      out += "'\\'";
    else if (contains("[]:\\", {&c, 1}))
      out += '\\';
    if (c != '`') out += c;
  }
  return out;
}

std::string zsh_specifications(const CLI::App& command) {
  std::string out;
  for (const CLI::Option* option : command.get_options()) {
    const Candidates candidates = candidates_for(command, *option);
    const std::string description = zsh_description(option->get_description());
    const std::string action = candidates.are_files       ? "_files"
                               : candidates.words.empty() ? " "
                                                          : "(" + candidates.words + ")";
    const std::string value =
        takes_value(*option) ? fmt::format(":{}:{}", description, action) : "";
    if (option->get_positional())
      out += fmt::format(" \\\n      '{}{}'", option->get_allow_extra_args() ? "*" : "", value);
    const bool repeats = option->get_expected_max() > 1;
    for (const std::string& flag : spellings_of(*option)) {
      const std::string_view joint = flag.starts_with("--") ? "=" : "+";
      out += fmt::format(" \\\n      '{}{}{}[{}]{}'", repeats ? "*" : "", flag,
                         value.empty() ? "" : joint, description, value);
    }
  }
  return out;
}

std::string zsh_script(const CLI::App& app) {
  std::string commands;
  std::string cases;
  for (const CLI::App* command : app.get_subcommands({})) {
    commands += fmt::format("\n    '{}:{}'", command->get_name(),
                            zsh_description(command->get_description()));
    cases +=
        fmt::format("    {}) _arguments{} ;;\n", command->get_name(), zsh_specifications(*command));
  }
  return fmt::format(kZshScript, commands, zsh_specifications(app), cases);
}

}  // namespace

std::string completion_script(const CLI::App& app, std::string_view shell) {
  return shell == "zsh" ? zsh_script(app) : bash_script(app);
}

}  // namespace kinetrace
