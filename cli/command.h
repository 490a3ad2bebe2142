// What every command shares: its entry in the table, exit statuses and output.
#pragma once

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <boost/program_options/variables_map.hpp>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace fenceline::cli {

namespace po = boost::program_options;

enum class Status { Fine = 0, Finding = 1, BadInput = 2, NoVerdict = 3 };

// With several inputs: 2 before 1 before 3.
Status worse(Status left, Status right);

struct Invocation {
  std::vector<std::string> inputs;   // the words that are not options
  std::vector<std::string> program;  // those after "--", for a command that runs one
  po::variables_map options;
  bool json = false;

  bool has(const char* name) const { return options.count(name) > 0; }  // NOLINT(readability-container-contains)
  template <typename Type>
  const Type& get(const char* name) const {
    return options[name].as<Type>();
  }
};

struct Command {
  std::string_view name;
  std::string_view inputs;  // as the usage line shows them; "TEST..." requires one or more, "FILE" exactly one
  std::string_view summary;
  void (*add_options)(po::options_description& options);  // --json and --help are added for every command
  Status (*run)(const Invocation& invocation);            // may throw InputError and Unavailable
  bool runs_programs = false;
};

// A command's file defines one of these at namespace scope.
struct Registration {
  explicit Registration(const Command& command);
};

const std::vector<Command>& commands();

// Runs `work`; bad input or a missing tool is printed and becomes its status, so that other inputs still run.
Status reporting_errors(const std::function<Status()>& work);

// Calls `work` with each file or built-in name in `arguments`, folders expanded, and keeps the worst status.
Status for_each_test(const std::vector<std::string>& arguments, const std::function<Status(const std::string&)>& work);

// One line of JSON on standard output.
void print_record(const nlohmann::ordered_json& record);

// Overwrites the progress line on standard error, on a terminal only. Empty text clears it.
void show_progress(std::string_view text);

}  // namespace fenceline::cli
