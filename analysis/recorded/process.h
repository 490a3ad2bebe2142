// One recorded process. Its distinct launches come out as its calls go in, for the caller to check; the order between
// them is judged at the end.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "analysis/checker/checker.h"
#include "analysis/recorded/telling.h"

namespace fenceline::recorded {

struct Occurrence {
  std::uint64_t count = 0;
  bool may_wait_for_outsider = false;  // so a hang of it proves nothing
};

struct Conclusion {
  checker::Report between;
  std::map<int, Occurrence> cases;  // those that stand for some launch. The others have become part of larger ones.
};

class Process {
 public:
  Process(const std::filesystem::path& folder, Launches::IsWanted is_wanted, Wording wording);
  Process(const Process&) = delete;

  // Throws InputError if the recording is damaged.
  void take(recording::Call call);
  // Runs launches that can meet others, on all cores. It may add cases.
  Conclusion conclude(const checker::Options& options);

  const std::deque<Case>& cases() const { return cases_.all(); }
  const std::deque<Launched>& launches() const { return launches_.all(); }
  const Caller& caller_of(const Launched& launch) const { return transcript_.operations()[launch.operation].caller; }
  const Wording& wording() const { return wording_; }
  bool has_work() const { return !transcript_.operations().empty(); }
  // Whether the recording has left out some call.
  bool has_gaps() const { return !unsupported_.empty(); }

 private:
  void add_launch(recording::Launch call);
  void show_as(Showing& showing, int number) const;
  void survey(const std::vector<Showing*>& showings, const checker::Options& options);
  void separate_those_out_of_bounds(const checker::Options& options);
  void join_peers(const timeline::Precedence& precedence, const checker::Options& options);
  timeline::Waits waits_of_kernels() const;
  Workload work_under(const timeline::Precedence& precedence) const;

  Wording wording_;
  Transcript transcript_;
  Launches launches_;
  Cases cases_;
  std::deque<Showing> showings_;                    // one with no members has been joined to another
  std::map<int, Survey> surveys_;                   // by case
  std::map<std::string, std::string> unsupported_;  // by name, the sentence
};

// Checks the case's launches, as `check` does any other. Throws InputError.
checker::Report check_case(const Case& whole, const std::filesystem::path& folder, checker::Options options);

}  // namespace fenceline::recorded
