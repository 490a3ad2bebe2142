// A program of named cases. It runs those that its arguments name, or else lists them.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#define EXPECT(condition) \
  ((condition) ? void() : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), std::exit(1)))
#define OK(...) EXPECT((__VA_ARGS__) == 0)

inline std::map<std::string, void (*)()> cases;

#define CASE(name)                                           \
  void name();                                               \
  const bool has_##name = cases.emplace(#name, name).second; \
  void name()

int main(int count, char** names) {
  for (int at = 1; at < count; ++at) cases.at(names[at])();
  for (const auto& [name, run] : cases) {
    if (count == 1) std::puts(name.c_str());
  }
}
