#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "analysis/ptx/module.h"

namespace fenceline::ptx {

inline constexpr std::size_t kMostPtxBytes = std::size_t{256} << 20;

// `text` is as normalize_text leaves it. Throws InputError, with a position in `file`, if it is malformed or cut short.
Module read_module(std::string_view text, const std::string& file);

}  // namespace fenceline::ptx
