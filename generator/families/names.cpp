#include "generator/families/names.h"

#include <optional>
#include <string_view>
#include <vector>

namespace fenceline::generator {
namespace {

// The places of the separators, and then the end.
std::vector<std::size_t> joints_of(const std::string& name, std::string_view separators) {
  std::vector<std::size_t> joints;
  for (std::size_t at = name.find_first_of(separators); at != std::string::npos;
       at = name.find_first_of(separators, at + 1))
    joints.push_back(at);
  joints.push_back(name.size());
  return joints;
}

std::optional<std::string> shorter_name(const std::string& name,
                                        const std::function<bool(const std::string&)>& still_shows) {
  for (const std::string_view separators : {"+", "+."}) {
    const std::vector<std::size_t> joints = joints_of(name, separators);
    for (std::size_t at = 0; at + 1 < joints.size(); ++at) {
      std::string shorter = name.substr(0, joints[at]) + name.substr(joints[at + 1]);
      if (still_shows(shorter)) return shorter;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string spliced_name(const std::string& name, const std::string& other, Random& random) {
  const std::string_view separators = random.one_in(3) ? "+" : "+.";
  const std::vector<std::size_t> joints = joints_of(name, separators);
  const std::vector<std::size_t> others = joints_of(other, separators);
  const std::size_t at = random.below(joints.size() - 1);
  const std::size_t taken = random.below(others.size() - 1);
  const std::size_t end = random.one_in(4) ? other.size() : others[taken + 1];
  const std::string piece = random.one_in(5) ? "" : other.substr(others[taken], end - others[taken]);
  return name.substr(0, joints[at]) + piece + name.substr(joints[random.one_in(2) ? at : at + 1]);
}

std::string shrink_name(std::string name, const std::function<bool(const std::string&)>& still_shows) {
  while (std::optional<std::string> shorter = shorter_name(name, still_shows)) name = std::move(*shorter);
  return name;
}

}  // namespace fenceline::generator
