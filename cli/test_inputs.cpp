#include "cli/command.h"
#include "litmus/library.h"

namespace fenceline::cli {

Status for_each_test(const std::vector<std::string>& arguments, const std::function<Status(const std::string&)>& work) {
  Status status = Status::Fine;
  for (const std::string& argument : arguments) {
    const Status listing = reporting_errors([&] {
      for (const std::string& test : litmus::expand_tests(argument)) {
        status = worse(status, reporting_errors([&] { return work(test); }));
      }
      return Status::Fine;
    });
    status = worse(status, listing);
  }
  return status;
}

}  // namespace fenceline::cli
