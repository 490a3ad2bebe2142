#include "results/store/histogram.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <nlohmann/json.hpp>

#include "results/store/escape.h"

namespace fenceline::results {
namespace {

template <typename Visit>
void for_each_value(std::string_view variables, std::string_view values, const Visit& visit) {
  const auto take_first = [](std::string_view& list) {
    const std::string_view first = list.substr(0, list.find(','));
    list.remove_prefix(std::min(first.size() + 1, list.size()));
    return first;
  };
  while (!variables.empty() && !values.empty()) visit(take_first(variables), take_first(values));
}

}  // namespace

std::string_view Bin::verdict() const {
  return is_forbidden() ? "forbidden" : letter == 'a' || letter == 'A' ? "allowed" : "unknown";
}

PackedHistogram pack_histogram(const nlohmann::ordered_json& outcomes) {
  PackedHistogram packed;
  for (const auto& outcome : outcomes) {
    std::string values;
    packed.variables.clear();
    for (const auto& [name, value] : outcome.at("values").items()) {
      packed.variables += (values.empty() ? "" : ",") + name;
      values += (values.empty() ? "" : ",") + value.dump();
    }
    packed.counts += fmt::format("{}\"{}\":{}", packed.counts.empty() ? "" : ",", values, outcome.at("count").dump());
    const char letter = outcome.at("verdict").get<std::string>().at(0);
    packed.verdicts += outcome.value("matches", false) ? static_cast<char>(std::toupper(letter)) : letter;
  }
  packed.counts = "{" + packed.counts + "}";
  return packed;
}

void append_outcomes(std::string& json, std::string_view variables, const std::vector<Bin>& bins) {
  json += '[';
  for (const Bin& bin : bins) {
    json += json.back() == '[' ? R"({"values":{)" : R"(,{"values":{)";
    for_each_value(variables, bin.values, [&](std::string_view name, std::string_view value) {
      if (json.back() != '{') json += ',';
      append_json_string(json, name);
      (json += ':') += value;
    });
    (json += R"(},"count":)") += std::to_string(bin.count);
    (json += R"(,"verdict":")") += bin.verdict();
    json += bin.matches() ? R"(","matches":true})" : R"(","matches":false})";
  }
  json += ']';
}

bool unpack_histogram(std::string_view counts, std::string_view verdicts, std::vector<Bin>& bins) {
  bins.clear();
  const char* at = counts.data();
  const char* const end = at + counts.size();
  const auto take = [&](char wanted) {
    const bool found = at != end && *at == wanted;
    at += found ? 1 : 0;
    while (wanted != '"' && at != end && *at == ' ') ++at;
    return found;
  };
  if (!take('{')) return false;
  for (const char letter : verdicts) {
    if (std::string_view("aAfFuU").find(letter) == std::string_view::npos) return false;
    if ((!bins.empty() && !take(',')) || !take('"')) return false;
    const char* const values = at;
    while (at != end && ((*at >= '0' && *at <= '9') || *at == ',' || *at == '-')) ++at;
    Bin& bin = bins.emplace_back(Bin{{values, at}, 0, letter});
    if (!take('"') || !take(':')) return false;
    const auto [after, error] = std::from_chars(at, end, bin.count);
    if (error != std::errc()) return false;
    at = after;
  }
  return take('}') && at == end;
}

std::string outcome_text(std::string_view variables, std::string_view values) {
  std::string text;
  for_each_value(variables, values, [&](std::string_view name, std::string_view value) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  });
  return text.empty() ? "(nothing observed)" : text;
}

}  // namespace fenceline::results
