#include "workflows/program/debug_lines.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <boost/core/demangle.hpp>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <span>

#include "support/shared_library.h"

namespace fenceline::workflows {

struct Libdw {
  explicit Libdw(SharedLibrary opened) : library(std::move(opened)) {}

  template <typename Function>
  Function* bound(const char* name) const {
    Function* function = nullptr;
    library.bind(function, name);
    return function;
  }

  SharedLibrary library;
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define FENCELINE_LIBDW(name) decltype(::name)* name = bound<decltype(::name)>(#name)
  FENCELINE_LIBDW(dwfl_begin);
  FENCELINE_LIBDW(dwfl_end);
  FENCELINE_LIBDW(dwfl_report_elf);
  FENCELINE_LIBDW(dwfl_report_end);
  FENCELINE_LIBDW(dwfl_build_id_find_elf);
  FENCELINE_LIBDW(dwfl_module_addrname);
  FENCELINE_LIBDW(dwfl_module_addrdie);
  FENCELINE_LIBDW(dwfl_module_getsrc);
  FENCELINE_LIBDW(dwfl_lineinfo);
  FENCELINE_LIBDW(dwfl_line_comp_dir);
  FENCELINE_LIBDW(dwarf_getscopes);
  FENCELINE_LIBDW(dwarf_getscopes_die);
  FENCELINE_LIBDW(dwarf_getsrcfiles);
  FENCELINE_LIBDW(dwarf_filesrc);
  FENCELINE_LIBDW(dwarf_attr);
  FENCELINE_LIBDW(dwarf_formudata);
#undef FENCELINE_LIBDW
};

namespace {

// Null if it is not installed.
const Libdw* libdw() {
  static const std::optional<Libdw> kLibdw(SharedLibrary::open({"libdw.so.1"}));
  return kLibdw ? &*kLibdw : nullptr;
}

// Only an object's own debug information is read, since the library's search for more may go to the network.
int find_no_other_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word, char**) {
  return -1;
}

}  // namespace

class DebugLines::Object {
 public:
  Object(const Libdw& dw, const std::string& path)
      : dw_(dw),
        callbacks_{dw.dwfl_build_id_find_elf, find_no_other_file},
        session_(dw.dwfl_begin(&callbacks_), dw.dwfl_end) {
    if (std::error_code ignored; session_ == nullptr || !std::filesystem::is_regular_file(path, ignored)) return;
    module_ = dw.dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
    dw.dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  std::vector<recording::Frame> frames_at(recording::Frame frame) const {
    if (module_ == nullptr) return {frame};
    if (const char* name = dw_.dwfl_module_addrname(module_, frame.offset))
      frame.function = std::string_view(name).starts_with("_Z") ? boost::core::demangle(name) : name;
    Dwfl_Line* const line = dw_.dwfl_module_getsrc(module_, frame.offset);
    const char* const file =
        line == nullptr ? nullptr : dw_.dwfl_lineinfo(line, nullptr, &frame.line, nullptr, nullptr, nullptr);
    if (file == nullptr) return {frame};
    frame.file = file;
    std::vector<recording::Frame> frames{frame};
    add_inlining_calls(frames);
    const char* const folder = dw_.dwfl_line_comp_dir(line);
    for (recording::Frame& each : frames)
      each.file = (std::filesystem::path(folder == nullptr ? "" : folder) / each.file).lexically_normal();
    return frames;
  }

 private:
  using Scopes = std::unique_ptr<Dwarf_Die, decltype(&std::free)>;

  Dwarf_Word number_in(Dwarf_Die& scope, unsigned name) const {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dw_.dwarf_formudata(dw_.dwarf_attr(&scope, name, &attribute), &number);
    return number;
  }

  void add_inlining_calls(std::vector<recording::Frame>& frames) const {
    Dwarf_Addr bias = 0;
    Dwarf_Die* const unit = dw_.dwfl_module_addrdie(module_, frames[0].offset, &bias);
    Dwarf_Files* files = nullptr;
    Dwarf_Die* found = nullptr;
    if (unit == nullptr || dw_.dwarf_getsrcfiles(unit, &files, nullptr) != 0 ||
        dw_.dwarf_getscopes(unit, frames[0].offset - bias, &found) <= 0)
      return;
    const Scopes innermost(found, std::free);
    const int count = dw_.dwarf_getscopes_die(innermost.get(), &found);
    if (count <= 0) return;
    const Scopes all(found, std::free);
    for (Dwarf_Die& scope : std::span(all.get(), count)) {
      const auto line = static_cast<int>(number_in(scope, DW_AT_call_line));
      const char* const file = dw_.dwarf_filesrc(files, number_in(scope, DW_AT_call_file), nullptr, nullptr);
      if (line != 0 && file != nullptr)
        frames.push_back({frames[0].object, frames[0].offset, file, line, frames[0].function});
    }
  }

  const Libdw& dw_;
  Dwfl_Callbacks callbacks_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
};

DebugLines::DebugLines() = default;
DebugLines::~DebugLines() = default;

std::vector<recording::Frame> DebugLines::frames_at(const recording::Frame& frame) {
  if (!frame.file.empty() || libdw() == nullptr) return {frame};
  std::unique_ptr<Object>& object = objects_[frame.object];
  if (object == nullptr) object = std::make_unique<Object>(*libdw(), frame.object);
  return object->frames_at(frame);
}

}  // namespace fenceline::workflows
