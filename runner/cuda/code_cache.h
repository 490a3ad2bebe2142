// Machine code that was made before, kept on disk. Compiling takes a sweep over ten times as long as running does.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace fenceline::runner::cuda {

// FENCELINE_CACHE, or else `fenceline` in the user's cache folder. Empty for no cache.
std::filesystem::path cache_folder();

// `maker` tells the compilers and their targets apart. A file that is damaged or cannot be written only costs time.
std::string cached_code(const std::filesystem::path& folder, std::string_view maker, std::string_view ptx,
                        const std::function<std::string()>& compile);

}  // namespace fenceline::runner::cuda
