#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "results/check/formats.h"

namespace fenceline::results {
namespace {

// XML 1.0 can hold neither control characters nor bytes that are not UTF-8, even as references.
std::string xml_text(const std::string& text) {
  std::string escaped;
  for (const char letter : boost::locale::conv::utf_to_utf<char>(text)) {
    switch (letter) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      default: escaped += static_cast<unsigned char>(letter) < ' ' && letter != '\n' ? ' ' : letter;
    }
  }
  return escaped;
}

bool is_junit_failure(const CheckedFile& file) { return file.new_hazards() > 0; }

// Not "skipped", which CI servers count as passing.
bool is_junit_error(const CheckedFile& file) { return !is_junit_failure(file) && !file.is_complete(); }

std::string junit_case(const CheckedFile& file) {
  const std::string report = xml_text(check_text(file) + (file.failure ? file.failure->message : ""));
  std::string body = fmt::format("<system-out>{}</system-out>", report);
  if (is_junit_failure(file)) {
    const checker::Finding& first = std::ranges::find(file.hazards, false, &ReportedFinding::known)->finding;
    body = fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", to_string(first.kind),
                       xml_text(first.message), report);
  } else if (is_junit_error(file)) {
    const char* type = file.failure && file.failure->is_bad_input ? "bad input" : "inconclusive";
    body = fmt::format(R"(<error type="{0}" message="{0}">{1}</error>)", type, report);
  }
  return fmt::format(
      "    <testcase classname=\"fenceline.check\" name=\"{}\" time=\"{:.3f}\">\n      {}\n    </testcase>\n",
      xml_text(file.file), file.seconds, body);
}

}  // namespace

std::string junit_document(const std::vector<CheckedFile>& files) {
  std::string cases;
  for (const CheckedFile& file : files) cases += junit_case(file);
  const std::string counts =
      fmt::format(R"(tests="{}" failures="{}" errors="{}")", files.size(),
                  std::ranges::count_if(files, is_junit_failure), std::ranges::count_if(files, is_junit_error));
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite name=\"fenceline check\" {0}>\n{1}"
      "  </testsuite>\n</testsuites>\n",
      counts, cases);
}

}  // namespace fenceline::results
