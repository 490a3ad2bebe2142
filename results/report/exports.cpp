#include "results/report/exports.h"

#include <fmt/chrono.h>
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "results/store/escape.h"
#include "results/store/summary.h"

namespace fenceline::results {
namespace {

// The columns that follow the sweep and the device in a CSV row, and the SQL for each.
struct CsvColumn {
  const char* heading;
  const char* sql;
  bool is_text = false;
};

constexpr CsvColumn kCsvColumns[] = {
    {"test", "t.name", true},
    {"hash", "t.hash", true},
    {"status", "status", true},
    {"sought_verdict", "sought_verdict", true},
    {"instances", "instances"},
    {"matched", "matched"},
    {"sought", "sought"},
    {"sought_while_tuning", "sought_while_tuning"},
    {"forbidden", "forbidden"},
    {"unknown", "unknown"},
    {"gave_up", "gave_up"},
    {"launches", "launches"},
    {"seed", "seed"},
    {"settings", "settings", true},
    {"variables", "variables", true},
    {"histogram", "histogram", true},
    {"verdicts", "verdicts", true},
    {"reason", "CASE WHEN status != 'ran' THEN json_extract(details, '$.' || status) END", true},
    {"host", "host", true},
    {"compiler", "compiler", true},
    {"version", "version", true}};

std::string iso_time(double seconds) {
  constexpr double kYear9999 = 2.5e11;
  return fmt::format(FMT_COMPILE("{:%FT%T}Z"),
                     fmt::gmtime(static_cast<std::time_t>(std::clamp(seconds, 0.0, kYear9999))));
}

void append_attribute(std::string& out, std::string_view name, std::string_view value) {
  ((out += ' ') += name) += "=\"";
  append_xml_text(out, value);
  out += '"';
}

class JunitWriter {
 public:
  JunitWriter(const Store& store, std::ostream& out) : store_(store), out_(out) {}

  void write_suite(Id sweep, const StoredSweep& about, Id device, const std::string& label) {
    Query cases = store_.database().query(
        "SELECT r.id, t.name, seconds, status, forbidden > 0, instances = 0 OR unknown > 0, "
        "instances = 0 AND terminates IS 0 "
        "FROM results r CROSS JOIN tests t ON t.id = test WHERE sweep = ? AND device = ?",
        sweep, device);
    body_.clear();
    counts_ = {};
    while (cases.next()) add_case(cases, label);
    if (counts_.tests > 0) close_suite(about.name + " on " + label, about.started);
  }

  // What never ran must not pass for clean.
  void write_shortfall(const SweepSummary& summary) {
    body_ = "    <testcase name=\"every test ran\" classname=\"sweep\"><error";
    append_attribute(body_, "message", shortfall_text(summary));
    body_ += "/></testcase>\n";
    counts_ = {.tests = 1, .errors = 1};
    close_suite(summary.sweep.name, summary.sweep.started);
  }

 private:
  void add_case(const Query& row, const std::string& label) {
    ++counts_.tests;
    counts_.seconds += row.real(2);
    body_ += "    <testcase";
    append_attribute(body_, "name", row.view(1));
    append_attribute(body_, "classname", label);
    fmt::format_to(std::back_inserter(body_), " time=\"{:.3f}\"", row.real(2));
    const std::string status = row.text(3);
    if (row.integer(4) != 0) {
      ++counts_.failures;
      add_remark("failure", forbidden_text(store_.record(row.integer(0))), row.integer(0));
    } else if (status != "ran") {
      ++(status == "skipped" ? counts_.skipped : counts_.errors);
      add_remark(status == "skipped" ? "skipped" : "error", reason_.with(row.integer(0)).next() ? reason_.view(0) : "",
                 row.integer(0));
    } else if (row.integer(6) != 0) {
      ++counts_.skipped;
      add_remark("skipped", "the model says that it can hang, and no instance ended", row.integer(0));
    } else if (row.integer(5) != 0) {
      ++counts_.errors;
      add_remark("error", "no verdict: no instance ended, or the model could not judge an outcome", row.integer(0));
    } else {
      body_ += "/>\n";
    }
  }

  static std::string forbidden_text(const Record& record) {
    std::string text;
    for (const Record& outcome : record["outcomes"]) {
      if (outcome["verdict"] != "forbidden" || outcome["count"] == 0) continue;
      text += text.empty() ? "forbidden:" : ";";
      for (const auto& [name, value] : outcome["values"].items()) text += fmt::format(" {}={}", name, value.dump());
      text += fmt::format(" in {} of {} instances", outcome["count"].dump(), record["instances"].dump());
    }
    return text;
  }

  void add_remark(const std::string& element, std::string_view message, Id result) {
    body_ += "><" + element;
    append_attribute(body_, "message", message);
    body_ += '>';
    append_xml_text(body_, store_.replay_command(result));
    body_ += "</" + element + "></testcase>\n";
  }

  void close_suite(const std::string& name, double started) {
    std::string head = "  <testsuite";
    append_attribute(head, "name", store_.is_simulated() ? name + ", SIMULATED" : name);
    out_ << head
         << fmt::format(
                " tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3f}\" timestamp=\"{}\">\n",
                counts_.tests, counts_.failures, counts_.errors, counts_.skipped, counts_.seconds, iso_time(started))
         << body_ << "  </testsuite>\n";
  }

  const Store& store_;
  std::ostream& out_;
  Query reason_ = store_.database().query("SELECT json_extract(details, '$.' || status) FROM results WHERE id = ?");
  std::string body_;
  struct Counts {
    std::uint64_t tests = 0;
    std::uint64_t failures = 0;
    std::uint64_t errors = 0;
    std::uint64_t skipped = 0;
    double seconds = 0;
  } counts_;
};

}  // namespace

void write_csv(const Store& store, const Selection& selection, std::ostream& out) {
  constexpr int kFirstListed = 5;
  std::string sql = "SELECT r.id, sweep, device, finished, seconds";
  std::string line = "id,sweep,backend,device,device_number,driver,finished,seconds";
  for (const CsvColumn& column : kCsvColumns) {
    sql += fmt::format(", {}", column.sql);
    line += fmt::format(",{}", column.heading);
  }
  out << line << ",replay\r\n";
  const auto add_text = [&](std::string_view text) { append_csv_field(line += ',', text); };
  const auto add_number = [&](auto number) { fmt::format_to(std::back_inserter(line), FMT_COMPILE(",{}"), number); };
  for (Query row = store.database().query(sql + " FROM results r LEFT JOIN tests t ON t.id = test"); row.next();) {
    if (!selection.has(row.integer(1), row.integer(2))) continue;
    const StoredDevice& device = selection.devices.at(row.integer(2));
    line.assign(std::to_string(row.integer(0)));
    add_text(selection.sweeps.at(row.integer(1)).name);
    add_text(device.backend);
    add_text(device.name);
    add_number(device.number);
    add_text(device.driver);
    add_text(iso_time(row.real(3)));
    add_number(row.real(4));
    int at = kFirstListed;
    for (const CsvColumn& column : kCsvColumns) column.is_text ? add_text(row.view(at++)) : add_number(row.count(at++));
    add_text(store.replay_command(row.integer(0)));
    out << line << "\r\n";
  }
}

void write_json(const Store& store, const Selection& selection, bool as_array, std::ostream& out) {
  const char* separator = "";
  if (as_array) out << "[\n";
  std::string line;
  for (Query row = store.select_results(""); row.next();) {
    if (!selection.has(row.integer(1), row.integer(2))) continue;
    line.clear();
    store.append_record(line, row);
    out << std::exchange(separator, as_array ? ",\n" : "\n") << line;
  }
  out << (line.empty() ? "" : "\n") << (as_array ? "]\n" : "");
}

void write_junit(const Store& store, const Selection& selection, std::ostream& out) {
  out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"fenceline\">\n";
  JunitWriter writer(store, out);
  for (const auto& [sweep, about] : selection.sweeps) {
    for (const auto& [id, device] : selection.devices) writer.write_suite(sweep, about, id, device.label());
    const SweepSummary summary{about, store.shards(sweep)};
    if (!summary.is_complete()) writer.write_shortfall(summary);
  }
  out << "</testsuites>\n";
}

}  // namespace fenceline::results
