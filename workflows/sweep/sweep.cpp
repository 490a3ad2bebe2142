#include "workflows/sweep/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>

#include "workflows/sweep/children.h"

namespace fenceline::workflows {
namespace {

constexpr double kSecondsBetweenProgressReports = 0.25;
constexpr const char* kLostDeviceKey = "lost_device";

using Histories = std::map<std::string, History>;  // by the device's name

// A GPU with one assembler, which a store takes for a device, and its work.
struct Post {
  results::StoredDevice device;
  Lane lane;
  results::Id id = 0;
  std::size_t done = 0;
  std::string loss;
  std::map<std::string, results::FamilyTally> families;

  bool is_over() const { return done == lane.tests.size() || !loss.empty(); }
};

std::vector<Post> posts_for(const SweepRequest& request) {
  std::vector<Post> posts;
  for (const auto& assembler : request.assemblers) {
    RunOptions options = request.options;
    options.device.assembler = assembler;
    for (const results::StoredDevice& device : find_devices(options, request.devices)) {
      options.device.index = device.number;
      posts.push_back({device, {options}});
    }
  }
  return posts;
}

void learn_from(const results::Store& store, const std::vector<Post>& posts, Histories& histories) {
  std::set<std::string> models;
  for (const Post& post : posts) {
    if (models.insert(post.device.name).second) histories[post.device.name].learn(store, post.device);
  }
}

// The lanes of one GPU share out its time by their numbers of tests.
void feed_lanes(const std::vector<Post*>& posts, const Pace& whole, const LineChildren::Send& send) {
  const auto send_record = [&](const RunRecord& record) {
    send(record.dump(-1, ' ', false, RunRecord::error_handler_t::replace));
  };
  double tests_left = 0;
  for (const Post* post : posts) tests_left += post->lane.tests.size();
  for (const Post* post : posts) {
    if (post->lane.tests.empty()) continue;
    Pace pace = whole;
    const double now = pace.watch.seconds();
    if (pace.deadline) pace.deadline = now + (*pace.deadline - now) * post->lane.tests.size() / tests_left;
    tests_left -= post->lane.tests.size();
    try {
      run_lane(post->lane, pace, send_record);
    } catch (const std::exception& error) {
      send_record({{kLostDeviceKey, error.what()}});
    }
  }
}

class SweepRun {
 public:
  SweepRun(const SweepPlan& plan, const SweepRequest& request, const SweepListener& listener, std::vector<Post> posts,
           Histories histories)
      : request_(request),
        listener_(listener),
        histories_(std::move(histories)),
        store_(request.store, results::Access::Write),
        posts_(std::move(posts)),
        gpus_(posts_.size() / request.assemblers.size()) {
    for (std::size_t at = 0; at < posts_.size(); ++at) gpus_[at % gpus_.size()].push_back(&posts_[at]);
    if (request.learns) learn_from(store_, posts_, histories_);
    enter(plan.digest(request.options, request.assemblers, request.expects_holds));
    const std::vector<const PlannedTest*> tests = plan.tests_of(request.shard);
    for (Post& post : posts_) assign(post, tests);
    // A shard that is complete was drawn in full at some time.
    if (progress_.due > 0 || state() != results::ShardState::Complete) {
      note_what_is_planned(plan.undrawn_of(request.shard));
    }
    progress_.devices = gpus_.size();
  }

  SweepEnd run() {
    if (progress_.due > 0) work();
    SweepEnd end{.progress = progress_};
    for (const Post& post : posts_) {
      if (post.done == post.lane.tests.size() || (out_of_time() && post.loss.empty())) continue;
      end.lost_devices.push_back(
          fmt::format("{}: {}", post.device.label(), post.loss.empty() ? "its process died" : post.loss));
    }
    using enum results::ShardState;
    if (end.lost_devices.empty()) {
      const bool is_complete = progress_.done == progress_.due && progress_.undrawn == 0;
      store_.set_shard(sweep_, request_.shard.number, is_complete ? Complete : OutOfTime);
    }
    end.summary = results::summarize_sweep(store_, sweep_);
    return end;
  }

 private:
  results::ShardState state() const { return store_.shards(sweep_)[request_.shard.number - 1]; }

  void store_tally(const Post& post, const std::string& family) {
    store_.set_tally({sweep_, request_.shard.number, post.id, family}, post.families.at(family));
  }

  void note_what_is_planned(const std::map<std::string, std::size_t>& undrawn) {
    results::Transaction transaction(store_.database());
    store_.set_shard(sweep_, request_.shard.number, results::ShardState::Interrupted);
    for (Post& post : posts_) {
      for (const auto& [family, count] : undrawn) {
        post.families[family].planned += count;
        progress_.undrawn += count;
      }
      for (const auto& entry : post.families) store_tally(post, entry.first);
    }
    transaction.commit();
  }

  void enter(const std::string& plan) {
    results::Transaction transaction(store_.database());
    for (Post& post : posts_) post.id = store_.add_device(post.device);
    const Shard& shard = request_.shard;
    const std::string name = choose_sweep_name(store_, plan, shard.count, request_.naming);
    sweep_ = store_.add_sweep({name, plan, shard.count, results::unix_time(), request_.command});
    if (state() == results::ShardState::Missing)
      store_.set_shard(sweep_, shard.number, results::ShardState::Interrupted);
    transaction.commit();
  }

  void assign(Post& post, std::vector<const PlannedTest*> tests) {
    std::unordered_map<std::uint64_t, results::Id> stored;
    results::Query row = store_.database().query(
        "SELECT name, hash, text, r.id FROM results r JOIN tests t ON t.id = test WHERE sweep = ? AND device = ?",
        sweep_, post.id);
    while (row.next()) stored[plan_digest_of(row.view(0), row.view(1), row.view(2))] = row.integer(3);
    for (const PlannedTest* test : tests) {
      const auto result = stored.find(test->digest);
      results::FamilyTally& tally = post.families[test->family];
      ++tally.planned;
      if (result == stored.end()) continue;
      ++tally.done;
      RunRecord record = store_.record(result->second);
      record["resumed"] = true;
      ++progress_.earlier;
      report(record);
    }
    std::erase_if(tests, [&](const PlannedTest* test) { return stored.contains(test->digest); });
    post.lane = lane_for(post.lane.options, tests, histories_[post.device.name], request_.pace);
    progress_.due += tests.size();
  }

  double seconds_to_deadline() const {
    const Pace& pace = request_.pace;
    return pace.deadline.value_or(std::numeric_limits<double>::infinity()) - pace.watch.seconds();
  }

  bool out_of_time() const { return seconds_to_deadline() <= 0; }

  void work() {
    const Stopwatch watch;
    LineChildren lanes;
    for (const std::vector<Post*>& posts : gpus_)
      lanes.start([&](const LineChildren::Send& send) { feed_lanes(posts, request_.pace, send); });
    for (bool is_last_call = false; lanes.any_open() && !is_last_call;) {
      is_last_call = out_of_time();
      keep(lanes.receive(std::min(kSecondsBetweenProgressReports, seconds_to_deadline())));
      progress_.seconds = watch.seconds();
      estimate_time_left();
      listener_.progress(progress_);
    }
  }

  void estimate_time_left() {
    if (progress_.done == 0) return;
    double slowest = 0;
    for (const std::vector<Post*>& posts : gpus_) {
      double done = 0;
      double left = 0;
      for (const Post* post : posts) {
        done += post->done;
        left += post->is_over() ? 0 : post->lane.tests.size() - post->done;
      }
      if (done > 0) slowest = std::max(slowest, progress_.seconds * left / done);
    }
    progress_.seconds_left = std::min(slowest, std::max(seconds_to_deadline(), 0.0));
  }

  // One commit for all that came during the last, so that a slow disk does not slow the sweep.
  void keep(const std::vector<LineChildren::Line>& lines) {
    struct Arrival {
      const Post* post;
      const PlannedTest* test;
      RunRecord record;
    };
    std::vector<Arrival> arrivals;
    for (const LineChildren::Line& line : lines) {
      const auto current = std::ranges::find_if_not(gpus_[line.child], &Post::is_over);
      if (current == gpus_[line.child].end()) continue;
      Post& post = **current;
      RunRecord record = RunRecord::parse(line.text);
      if (record.contains(kLostDeviceKey)) {
        post.loss = record[kLostDeviceKey];
        continue;
      }
      const PlannedTest& test = *post.lane.tests.at(post.done++).test;
      record.erase("file");
      if (!test.file.empty()) record["file"] = test.file;
      if (test.kernel && !test.kernel->given_words.empty()) record["launch"] = test.kernel->given_words;
      if (!test.twin_of.empty()) record.update({{"twin_of", test.twin_of}, {"change", test.change}});
      if (request_.expects_holds && test.is_asked_for) record["expect"] = "holds";
      progress_.busy_seconds += record.value("seconds", 0.0) + record.value("tuning_seconds", 0.0);
      ++post.families[test.family].done;
      arrivals.push_back({&post, &test, std::move(record)});
    }
    if (arrivals.empty()) return;
    std::vector<results::Id> ids;
    try {
      results::Transaction transaction(store_.database());
      for (const Arrival& each : arrivals) {
        ids.push_back(store_record(store_, {sweep_, each.post->id, store_.add_test(each.test->source)}, each.record));
        store_tally(*each.post, each.test->family);
      }
      transaction.commit();
    } catch (const std::exception&) {
      // A rare finding may not come again when the sweep resumes.
      for (const Arrival& each : arrivals) {
        if (gate_of(results::standing_of(each.record)) == results::Gate::Finding) report(each.record);
      }
      throw;
    }
    progress_.done += ids.size();
    for (const results::Id id : ids) report(store_.record(id));
  }

  void report(const RunRecord& record) {
    progress_.forbidden += results::standing_of(record) == results::Standing::Forbidden ? 1 : 0;
    listener_.finished(record);
  }

  const SweepRequest& request_;
  const SweepListener& listener_;
  Histories histories_;
  results::Store store_;
  results::Id sweep_ = 0;
  std::vector<Post> posts_;
  std::vector<std::vector<Post*>> gpus_;
  SweepProgress progress_;
};

}  // namespace

SweepEnd run_sweep(const SweepPlan& plan, const SweepRequest& request, const SweepListener& listener) {
  std::vector<Post> posts = posts_for(request);
  Histories histories;
  for (const std::filesystem::path& file : request.histories) {
    if (request.learns) learn_from(results::Store(file, results::Access::Read), posts, histories);
  }
  return SweepRun(plan, request, listener, std::move(posts), std::move(histories)).run();
}

}  // namespace fenceline::workflows
