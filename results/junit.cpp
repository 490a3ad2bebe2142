#include "results/junit.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

namespace fenceline::results {
namespace {

// XML 1.0 can hold neither control characters nor bytes that are not UTF-8, even as references.
std::string escaped_for_xml(const std::string& text) {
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

std::string junit_body(const JunitCase& one) {
  if (one.result == JunitCase::Result::Passed)
    return fmt::format("<system-out>{}</system-out>", escaped_for_xml(one.report));
  return fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)",
                     one.result == JunitCase::Result::Failure ? "failure" : "error", escaped_for_xml(one.type),
                     escaped_for_xml(one.message), escaped_for_xml(one.report));
}

}  // namespace

std::string junit_xml(const std::string& command, const std::vector<JunitCase>& cases) {
  std::string elements;
  for (const JunitCase& one : cases) {
    elements += fmt::format(
        "    <testcase classname=\"fenceline.{}\" name=\"{}\" time=\"{:.3f}\">\n      {}\n    </testcase>\n", command,
        escaped_for_xml(one.name), one.seconds, junit_body(one));
  }
  const auto count = [&](JunitCase::Result result) { return std::ranges::count(cases, result, &JunitCase::result); };
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite name=\"fenceline {1}\" {0}>\n{2}"
      "  </testsuite>\n</testsuites>\n",
      fmt::format(R"(tests="{}" failures="{}" errors="{}")", cases.size(), count(JunitCase::Result::Failure),
                  count(JunitCase::Result::Error)),
      command, elements);
}

}  // namespace fenceline::results
