#include "workflows/program/call_sites.h"

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>
#include <cctype>
#include <string_view>

#include "analysis/recording/format.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace fenceline::workflows {
namespace {

constexpr std::size_t kMostOwnFrames = 4;

// "cudaMemcpy", "cudaError cudaLaunchKernel<char>(...)".
bool is_of_cuda_runtime(std::string_view function) {
  function = function.substr(0, function.find_first_of("<("));
  function.remove_prefix(function.rfind(' ') + 1);
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"__cuda", "libcudart_static", "cudart::", "__device_stub", "__wrapper__device_stub", "__sti__"});
  return (function.starts_with("cuda") && function.size() > 4 &&
          std::isupper(static_cast<unsigned char>(function[4])) != 0) ||
         std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return function.starts_with(prefix); });
}

bool is_toolchain_file(const std::string& file) {
  const std::string name = std::filesystem::path(file).filename();
  return file.starts_with("/usr/include/") || contains(file, "/include/c++/") || contains(file, "/include/crt/") ||
         contains(name, ".cudafe1.") || (name.starts_with("cuda_") && contains(file, "/include/"));
}

}  // namespace

CallSites::CallSites(std::filesystem::path folder, bool is_being_made)
    : folder_(std::move(folder)), is_being_made_(is_being_made) {
  SourcePosition position{folder_ / recording::kSourcesName};
  if (std::error_code ignored; !std::filesystem::exists(position.file, ignored)) return;
  const std::string text = read_text(position.file, recording::kMostCallBytes);
  for (const std::string_view line : split(text, '\n')) {
    ++position.line;
    try {
      const recording::Line parsed = line.empty() ? recording::Site{} : recording::parse_line(line);
      const auto* site = std::get_if<recording::Site>(&parsed);
      if (site != nullptr && !site->frames.empty())
        known_[{site->frames[0].object, site->frames[0].offset}] = site->frames;
    } catch (const InputError& error) {
      throw InputError(position, std::string("the recording is damaged (") + error.what() + "); record it again");
    }
  }
}

void CallSites::add_kernel(const std::string& mangled) {
  if (mangled_kernels_.insert(mangled).second)
    kernels_.insert(mangled.starts_with("_Z") ? boost::core::demangle(mangled.c_str()) : mangled);
}

const std::vector<recording::Frame>& CallSites::resolved(const recording::Frame& frame) {
  const auto [known, is_new] = known_.try_emplace({frame.object, frame.offset});
  if (is_new) known->second = is_being_made_ ? lines_.frames_at(frame) : std::vector{frame};
  return known->second;
}

bool CallSites::is_own(const recording::Frame& frame) const {
  const std::string object = std::filesystem::path(frame.object).filename();
  return !object.starts_with("libc.so") && !object.starts_with("libstdc++.so") && !is_of_cuda_runtime(frame.function) &&
         !kernels_.contains(frame.function) && !is_toolchain_file(frame.file);
}

std::vector<recording::Frame> CallSites::own_frames(const std::vector<recording::Frame>& frames) {
  std::vector<recording::Frame> own;
  for (const recording::Frame& frame : frames) {
    for (const recording::Frame& each : frame.file.empty() ? resolved(frame) : std::vector{frame}) {
      // The static runtime has frames with no name inside those that have one.
      if (is_of_cuda_runtime(each.function))
        std::erase_if(own, [](const recording::Frame& inner) { return inner.function.empty() && inner.file.empty(); });
      if (is_own(each)) own.push_back(each);
    }
    if (own.size() >= kMostOwnFrames && !own.back().function.empty()) break;
  }
  return own;
}

void CallSites::save() const {
  std::string text;
  for (const auto& [address, frames] : known_) text += recording::text_of(recording::Site{0, frames});
  write_file(folder_ / recording::kSourcesName, text);
}

}  // namespace fenceline::workflows
