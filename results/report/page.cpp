#include "results/report/page.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <iterator>

#include "analysis/checker/report.h"
#include "results/report/overview.h"
#include "results/report/survey.h"
#include "results/report/witness.h"
#include "results/store/escape.h"
#include "results/store/summary.h"
#include "support/parallel.h"
#include "support/process.h"
#include "support/version.h"

namespace fenceline::results {
namespace {

constexpr std::size_t kNightsInATestsTrend = 60;
constexpr std::size_t kMostCellsForATest = 8;  // on average, so that many GPUs do not make the page too large
constexpr std::size_t kWitnessesInABatch = 50;

struct PageFile {
  std::string_view path;
  std::string_view text;
};

constexpr PageFile kPageFiles[] = {
#include "report_page_files.inc"
};

std::string_view page_file(std::string_view name) {
  return std::ranges::find_if(kPageFiles, [&](const PageFile& file) { return file.path.ends_with(name); })->text;
}

// In JSON, '<' occurs only inside strings, where its escape means the same and cannot end the script element.
void write_script_data(std::ostream& out, std::string_view json) {
  for (std::size_t at = json.find('<'); at != json.npos; at = json.find('<')) {
    out << json.substr(0, at) << "\\u003c";
    json.remove_prefix(at + 1);
  }
  out << json;
}

class PageData {
 public:
  PageData(const Store& store, const Selector& selector, const Selection& selection)
      : store_(store), selector_(selector), selection_(selection), survey_(survey_store(store, selection)) {}

  void write(std::size_t most_tests, std::ostream& out) {
    std::vector<std::string> entries;
    std::vector<WitnessRequest> requests;
    for (const SurveyTest& test : survey_.tests) {
      if (entries.size() == most_tests || cells_ >= most_tests * kMostCellsForATest) break;
      entries.push_back(entry_of(test, requests.emplace_back(WitnessRequest{store_.test(test.id)})));
    }
    write_script_data(out, "{\"about\":" + about().dump(-1, ' ', false, Record::error_handler_t::replace));
    out << ",\"tests\":[";
    const auto explain_batch = [&](std::size_t batch) {
      std::string json;
      for (std::size_t i = batch * kWitnessesInABatch; i < std::min(entries.size(), (batch + 1) * kWitnessesInABatch);
           ++i) {
        json += fmt::format("{}\n{{{},\"witness\":{}}}", i == 0 ? "" : ",", entries[i], witness_json(requests[i]));
      }
      return json;
    };
    in_parallel((entries.size() + kWitnessesInABatch - 1) / kWitnessesInABatch, explain_batch,
                [&](std::size_t, std::future<std::string>& json) { write_script_data(out, json.get()); });
    out << "]}";
  }

 private:
  Record about() const {
    StandingCounts standings;
    for (const SurveyTest& test : survey_.tests) ++standings[test.standing];
    // The page is read later, and its line is pasted into a shell in any folder.
    const std::string replay = replay_command(std::filesystem::absolute(store_.path()).lexically_normal(), 0, "");
    Record about{{"store", store_.path().filename().string()},
                 {"version", version()},
                 {"simulated", store_.is_simulated()},
                 {"replay", replay.substr(0, replay.size() - 1)},
                 {"results", survey_.points.size()},
                 {"replaced", survey_.replaced},
                 {"standings", standings.all()},
                 {"last_night", last_night_record(store_, selector_, selection_)},
                 {"skipped", skipped_record(store_, survey_)},
                 {"sightings", sightings_record(store_, survey_)},
                 {"gpus", Record::array()},
                 {"drivers", Record::object()},
                 {"nights", Record::array()}};
    for (const checker::KindInfo& kind : checker::all_kinds())
      about["hazard_kinds"][std::string(kind.name)] = kind.summary;
    for (const Gpu& gpu : survey_.gpus) about["gpus"].push_back(gpu.label());
    for (const auto& [id, device] : selection_.devices) about["drivers"][std::to_string(id)] = device.driver;
    for (const Id id : survey_.nights) {
      const StoredSweep& sweep = selection_.sweeps.at(id);
      about["nights"].push_back({{"name", sweep.name},
                                 {"started", sweep.started},
                                 {"command", sweep.command},
                                 {"shortfall", shortfall_text(extent_of_sweep(store_, id))},
                                 {"totals", Record::array()}});
    }
    for (const auto& [place, counts] : survey_.totals) {
      about["nights"][place.first]["totals"].push_back({{"gpu", place.second}, {"standings", counts.all()}});
    }
    return about;
  }

  // The members of a test's object, save its witness.
  std::string entry_of(const SurveyTest& test, WitnessRequest& request) {
    std::string json = "\"name\":";
    append_json_string(json, request.test.name);
    append_json_string(json += ",\"hash\":", request.test.hash);
    append_json_string(json += ",\"source\":", request.test.text);
    json += ",\"cells\":[";
    for (const SurveyCell& cell : test.cells()) {
      if (json.back() != '[') json += ',';
      add_cell(json, cell, request);
      ++cells_;
    }
    const bool is_kernel = request.test.language != "litmus";
    const bool has_hazards = is_kernel && hazards_.with(test.cells().front().shown->result).next();
    return fmt::format("{}],\"hazards\":{}", json, has_hazards ? hazards_.view(0) : "[]");
  }

  // An array, which model.js names the fields of: there may be tens of thousands.
  void add_cell(std::string& json, const SurveyCell& cell, WitnessRequest& request) {
    const SurveyPoint& shown = *cell.shown;
    shown_.with(shown.result).next();
    const auto out = std::back_inserter(json);
    fmt::format_to(out, "[{},{},{},{},{},{},{},{},{},{}", shown.result, shown.gpu, shown.night,
                   static_cast<int>(shown.standing), shown_.integer(0), shown_.count(1), shown_.count(2),
                   shown_.count(3), shown_.count(9), shown_.count(10));
    for (const int column : {4, 5, 6, 11, 12}) append_json_string(json += ',', shown_.view(column));
    const bool is_troubled = gate_of(shown.standing) != Gate::Passes;
    append_json_string(json += ',', is_troubled ? trouble_in(store_.record(shown.result)) : shown_.text(8));
    append_json_string(json += ',', shown_.is_null(13) ? "" : " --ptxas " + shell_quoted(shown_.view(13)));
    store_.unpack(shown_.view(7), shown_.view(6), bins_);
    json += ",[";
    for (const Bin& bin : bins_) {
      fmt::format_to(out, "{}\"{}\",{}", json.back() == '[' ? "" : ",", bin.values, bin.count);
      if (bin.is_forbidden() && bin.count > 0 && !request.forbidden) request.forbidden = bin.values;
    }
    fmt::format_to(out, "],{},[", std::ranges::count(cell.history, shown.standing, &SurveyPoint::standing));
    for (const SurveyPoint& point : cell.history.last(std::min(cell.history.size(), kNightsInATestsTrend))) {
      if (!point.has_instances) continue;
      fmt::format_to(out, "{}{},{:.2g}", json.back() == '[' ? "" : ",", point.night, point.rate);
    }
    fmt::format_to(out, "],{}]", shown_.view(14));
  }

  const Store& store_;
  const Selector& selector_;
  const Selection& selection_;
  Survey survey_;
  Query shown_ = store_.database().query(
      "SELECT device, instances, launches, sought, sought_verdict, variables, verdicts, histogram, "
      "coalesce(json_extract(details, '$.' || status), json_extract(details, '$.change')), "
      "gave_up, sought_while_tuning, blame, machine_code, ptxas, "
      "json_extract(details, '$.notes', '$.repeat', '$.unseen_because') "
      "FROM results WHERE id = ?");
  Query hazards_ = store_.database().query(
      "SELECT json_array(json_extract(details, '$.hazards[0]')) FROM results "
      "WHERE id = ? AND json_type(details, '$.hazards[0]') = 'object'");
  std::vector<Bin> bins_;
  std::size_t cells_ = 0;
};

}  // namespace

void write_page(const Store& store, const Selector& selector, const Selection& selection, std::size_t most_tests,
                std::ostream& out) {
  std::string_view frame = page_file("/page.html");
  for (std::size_t open = frame.find("{{"); open != frame.npos; open = frame.find("{{")) {
    const std::size_t close = frame.find("}}", open);
    const std::string_view name = frame.substr(open + 2, close - open - 2);
    out << frame.substr(0, open);
    if (name == "data") {
      PageData(store, selector, selection).write(most_tests, out);
    } else {
      out << page_file(fmt::format("/{}", name));
    }
    frame.remove_prefix(close + 2);
  }
  out << frame;
}

}  // namespace fenceline::results
