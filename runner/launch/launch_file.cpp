#include "runner/launch/launch_file.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/text.h"

namespace fenceline::runner {
namespace {

using LaunchJson = nlohmann::ordered_json;

constexpr std::size_t kMostLaunchFileBytes = 16 << 20;

std::string option_text(const std::string& key, const LaunchJson& value) {
  if (value.is_structured() || value.is_null()) {
    throw InputError(fmt::format("\"{}\" needs a number or a string here, not {}", key, value.type_name()));
  }
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// Scripts write 128.0 for a size that came from a division. In an argument, the point makes it a floating-point number.
std::string size_text(const std::string& key, const LaunchJson& value) {
  const std::string text = option_text(key, value);
  return text.substr(0, text.size() - (value.is_number_float() && text.ends_with(".0") ? 2 : 0));
}

void apply_json_option(LaunchOptions& options, std::string key, const LaunchJson& value,
                       const std::filesystem::path& folder) {
  std::ranges::replace(key, '_', '-');
  if (key == "args") {
    if (!value.is_structured()) throw InputError(R"("args" is an object such as {"3": 64}, or an array)");
    for (const auto& [target, given] : value.items()) {
      if (!given.is_null()) apply_launch_option(options, "arg", target + "=" + option_text(target, given), folder);
    }
  } else if (value.is_array() && (key == "grid" || key == "block" || key == "cluster")) {
    std::string sizes;
    for (const LaunchJson& size : value) sizes += (sizes.empty() ? "" : ",") + size_text(key, size);
    apply_launch_option(options, key, sizes, folder);
  } else if (value.is_array() &&
             (key == "define" || key == "include" || key == "arg" || key == "setup" || key == "beside")) {
    for (const LaunchJson& item : value) apply_launch_option(options, key, option_text(key, item), folder);
  } else {
    apply_launch_option(options, key, size_text(key, value), folder);
  }
}

LaunchEntry launch_entry_of(const LaunchJson& record, const std::filesystem::path& folder) {
  if (!record.is_object()) {
    throw InputError(R"(expected one JSON object a line, such as {"file": "k.ptx", "block": 128, "args": {"3": 64}})");
  }
  LaunchEntry entry;
  for (const auto& [key, value] : record.items()) {
    if (key == "file") {
      entry.file_pattern = option_text(key, value);
    } else if (key == "group") {
      entry.group = option_text(key, value);
    } else if (key == "setup" && value.is_boolean()) {
      entry.is_setup = value.get<bool>();
    } else if (key == "version") {
      if (value != 1) throw InputError("this launch is of a version other than 1; use a newer fenceline");
    } else {
      apply_json_option(entry.options, key, value, folder);
    }
  }
  if (entry.is_setup && entry.group.empty())
    throw InputError(R"(a setup is for the other lines of its group; give them all one "group")");
  return entry;
}

// The last line that is no setup becomes the launch, and takes what the others say of the code.
LaunchEntry entry_of_group(std::vector<LaunchEntry> lines) {
  const auto last = std::find_if(lines.rbegin(), lines.rend(), [](const LaunchEntry& line) { return !line.is_setup; });
  if (last == lines.rend())
    throw InputError(lines[0].position, "this group has only setups; add the launch that they are for");
  LaunchEntry whole = *last;
  whole.position = lines[0].position;
  for (LaunchEntry& line : lines) {
    const LaunchOptions& own = line.options;
    if (!own.kernel) throw InputError(line.position, R"(a line of a group needs its "kernel")");
    if (!own.after.empty() || !own.setup.empty() || !own.beside.empty())
      throw InputError(line.position, "a line of a group is one launch; give the other a line of its own");
    if (whole.file_pattern.empty()) whole.file_pattern = line.file_pattern;
    if (!line.file_pattern.empty() && line.file_pattern != whole.file_pattern)
      throw InputError(line.position,
                       "the kernels of a group are in one file; for several, check the program that launches them");
    if (&line == &*last) continue;
    whole.options = overlaid({.arch = own.arch,
                              .standard = own.standard,
                              .compiler = own.compiler,
                              .defines = own.defines,
                              .include_folders = own.include_folders},
                             whole.options);
    (line.is_setup ? whole.options.setup : whole.options.beside).push_back(std::move(line.options));
  }
  return whole;
}

std::vector<LaunchEntry> with_groups_joined(std::vector<LaunchEntry> lines) {
  std::vector<std::vector<LaunchEntry>> groups;
  std::map<std::string, std::size_t> numbers;
  for (LaunchEntry& line : lines) {
    const std::size_t number =
        line.group.empty() ? groups.size() : numbers.try_emplace(line.group, groups.size()).first->second;
    if (number == groups.size()) groups.emplace_back();
    groups[number].push_back(std::move(line));
  }
  std::vector<LaunchEntry> entries;
  for (std::vector<LaunchEntry>& group : groups)
    entries.push_back(group[0].group.empty() ? std::move(group[0]) : entry_of_group(std::move(group)));
  return entries;
}

}  // namespace

bool LaunchEntry::covers(const std::filesystem::path& file) const {
  if (file_pattern.empty()) return true;
  const std::filesystem::path path = std::filesystem::absolute(file).lexically_normal();
  const std::filesystem::path from_launch_file = std::filesystem::absolute(position.file).parent_path() / file_pattern;
  if (path == from_launch_file.lexically_normal()) return true;
  const std::string pattern = "*/" + std::filesystem::path(file_pattern).lexically_normal().relative_path().string();
  return path.string().ends_with(pattern.substr(1)) || fnmatch(pattern.c_str(), path.c_str(), 0) == 0;
}

LaunchIndex::LaunchIndex(std::vector<LaunchEntry> entries) : entries_(std::move(entries)) {
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    std::string ending;
    for (const std::filesystem::path& name :
         std::filesystem::path(entries_[index].file_pattern).lexically_normal().relative_path()) {
      const bool is_plain = name != ".." && name.string().find_first_of("*?[]\\") == std::string::npos;
      is_plain ? ending.append("/").append(name.string()) : ending = "";
    }
    by_ending_.emplace(std::move(ending), index);
  }
}

std::vector<const LaunchEntry*> LaunchIndex::covering(const std::filesystem::path& file) const {
  const std::string path = std::filesystem::absolute(file).lexically_normal().string();
  std::vector<const LaunchEntry*> found;
  for (std::size_t start = 0; start <= path.size(); ++start) {
    if (start < path.size() && path[start] != '/') continue;
    for (auto [entry, end] = by_ending_.equal_range(path.substr(start)); entry != end; ++entry) {
      if (entries_[entry->second].covers(file)) found.push_back(&entries_[entry->second]);
    }
  }
  std::ranges::sort(found);
  return found;
}

std::vector<LaunchEntry> read_launch_file(const std::filesystem::path& path) {
  const std::string text = read_text(path, kMostLaunchFileBytes);
  std::vector<LaunchEntry> entries;
  SourcePosition position{path.string()};
  const auto add = [&](const LaunchJson& record) {
    try {
      entries.push_back(launch_entry_of(record, path.parent_path()));
    } catch (const InputError& error) {
      throw InputError(position, error.what());
    }
    entries.back().position = position;
  };
  if (const LaunchJson whole = LaunchJson::parse(text, nullptr, false); whole.is_array()) {
    std::for_each(whole.begin(), whole.end(), add);
  } else {
    for (const std::string_view line : split(text, '\n')) {
      ++position.line;
      const std::string_view content = trim(line);
      if (content.empty() || content.starts_with('#') || content.starts_with("//")) continue;
      add(LaunchJson::parse(content, nullptr, false));
    }
  }
  if (entries.empty()) throw InputError({path.string()}, "it has no launches; write one JSON object a line");
  return with_groups_joined(std::move(entries));
}

LaunchOptions triton_launch_beside(const std::filesystem::path& ptx) {
  const std::filesystem::path path = std::filesystem::path(ptx).replace_extension(".json");
  LaunchOptions options;
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return options;
  const LaunchJson metadata = LaunchJson::parse(read_text(path, kMostLaunchFileBytes), nullptr, false);
  if (!metadata.is_object() || !metadata.contains("num_warps") || !metadata.contains("shared")) return options;
  try {
    const std::uint64_t warps = parse_count(option_text("num_warps", metadata["num_warps"]), "num_warps", 1, 32);
    options.block = Extent{static_cast<std::uint32_t>(32 * warps)};
    apply_json_option(options, "shared-bytes", metadata["shared"], {});
  } catch (const InputError& error) {
    throw InputError({path.string()}, error.what());
  }
  return options;
}

}  // namespace fenceline::runner
