#include "generator/kernels/text.h"

#include <fmt/core.h>

namespace fenceline::kernels {

std::optional<Language> language_named(std::string_view name) {
  if (name == "cuda") return Language::Cuda;
  if (name == "ptx") return Language::Ptx;
  return name == "hip" ? std::optional(Language::Hip) : std::nullopt;
}

std::string_view extension_of(Language language) {
  return language == Language::Cuda ? ".cu" : language == Language::Ptx ? ".ptx" : ".hip";
}

std::string header_of(const Code& code) {
  const LaunchShape& shape = code.shape;
  std::string text =
      fmt::format("// fenceline: --arch {} --grid {} --block {}", architecture_of(code), shape.grid.x, shape.block.x);
  if (shape.block.y > 1) text += fmt::format(",{}", shape.block.y);
  if (shape.cluster.x > 1) text += fmt::format(" --cluster {}", shape.cluster.x);
  int parameter = 0;
  for (const Array& array : code.arrays) {
    if (array.kind == Array::Kind::Input) text += fmt::format(" --arg {}=iota:{}", parameter++, 4 * array.length);
    if (array.kind == Array::Kind::Global)
      text += fmt::format(" --arg {}=buffer:bytes={},fill=0", parameter++, 4 * array.length);
  }
  text += fmt::format(" --errors {}\n//\n", parameter);
  for (const std::string& remark : code.remarks) text += fmt::format("// {}\n", remark);
  return text + "\n";
}

std::string text_of(const Code& code, Language language) {
  if (language == Language::Ptx) return header_of(code) + ptx_of(code);
  return header_of(code) + (language == Language::Hip ? "#include <hip/hip_runtime.h>\n\n" : "") +
         cpp_of(code, language);
}

}  // namespace fenceline::kernels
