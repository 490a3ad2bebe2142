#include "generator/families/shapes.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace fenceline::generator {
namespace {

using ThreadShapes = std::vector<std::string>;

constexpr std::array<std::pair<std::string_view, std::string_view>, 29> kNicknames{{
    {"MP", "WW.RR"},         {"SB", "WR.WR"},        {"LB", "RW.RW"},         {"R", "WW.WR"},
    {"S", "WW.RW"},          {"2+2W", "WW.WW"},      {"WRC", "W.RW.RR"},      {"RWC", "W.RR.WR"},
    {"WWC", "W.RW.RW"},      {"WRW+2W", "W.RW.WW"},  {"WRR+2W", "W.RR.WW"},   {"WRW+WR", "W.RW.WR"},
    {"ISA2", "WW.RW.RR"},    {"3.SB", "WR.WR.WR"},   {"3.LB", "RW.RW.RW"},    {"3.2W", "WW.WW.WW"},
    {"W+RWC", "WW.RR.WR"},   {"Z6.0", "WW.RW.WR"},   {"Z6.1", "WW.WW.RW"},    {"Z6.2", "WW.RW.RW"},
    {"Z6.3", "WW.WW.RR"},    {"Z6.4", "WW.WR.WR"},   {"Z6.5", "WW.WW.WR"},    {"IRIW", "W.RR.W.RR"},
    {"IRRWIW", "W.RR.W.RW"}, {"IRWIW", "W.RW.W.RW"}, {"4.SB", "WR.WR.WR.WR"}, {"4.LB", "RW.RW.RW.RW"},
    {"4.2W", "WW.WW.WW.WW"},
}};

bool is_critical(const ThreadShapes& threads) {
  for (std::size_t index = 0; index < threads.size(); ++index) {
    const char next = threads[(index + 1) % threads.size()].front();
    if (threads[index].back() == 'R' && next == 'R') return false;  // two reads do not conflict
    if (threads[index] == "W" && next == 'W') return false;         // coherence order is transitive: a shortcut exists
  }
  return std::ranges::count(threads, 2U, &std::string::size) >= 2;
}

ThreadShapes greatest_rotation(ThreadShapes threads) {
  ThreadShapes greatest = threads;
  for (std::size_t turn = 1; turn < threads.size(); ++turn) {
    std::ranges::rotate(threads, threads.begin() + 1);
    greatest = std::max(greatest, threads);
  }
  return greatest;
}

Shape named_shape(const ThreadShapes& threads) {
  for (const auto& [nickname, spelled] : kNicknames) {
    const std::vector<std::string_view> parts = split(spelled, '.');
    const ThreadShapes known(parts.begin(), parts.end());
    if (greatest_rotation(known) == threads) return {std::string(nickname), known};
  }
  std::string name;
  for (const std::string& thread : threads) name += (name.empty() ? "" : ".") + thread;
  return {name, threads};
}

std::vector<Shape> enumerate_shapes() {
  std::vector<Shape> shapes;
  std::vector<ThreadShapes> sequences{{}};
  for (int length = 1; length <= 4; ++length) {
    std::vector<ThreadShapes> longer;
    for (const ThreadShapes& sequence : sequences) {
      for (const char* const thread : {"WW", "WR", "W", "RW", "RR"}) longer.emplace_back(sequence).emplace_back(thread);
    }
    sequences = std::move(longer);
    for (const ThreadShapes& threads : sequences) {
      if (is_critical(threads) && threads == greatest_rotation(threads)) shapes.push_back(named_shape(threads));
    }
  }
  return shapes;
}

}  // namespace

const std::vector<Shape>& critical_cycles() {
  static const std::vector<Shape> shapes = enumerate_shapes();
  return shapes;
}

}  // namespace fenceline::generator
