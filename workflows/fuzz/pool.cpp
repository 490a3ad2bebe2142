#include "workflows/fuzz/pool.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/files.h"

namespace fenceline::workflows::fuzz {
namespace {

constexpr int kStateVersion = 1;
constexpr std::size_t kMostStateBytes = 64 << 20;

}  // namespace

Pool::Pool(const Options& options)
    : subject_(options.of_kernels ? kernel_subject(options) : litmus_subject(options)),
      folder_(options.folder / subject_->subfolder()) {
  load();
}

void Pool::load() {
  if (const std::filesystem::path file = folder_ / "state.json"; std::filesystem::exists(file)) {
    try {
      const auto state = nlohmann::json::parse(read_text(file, kMostStateBytes));
      if (state.at("version") != kStateVersion) {
        throw InputError(
            fmt::format("{}: a newer fenceline wrote it; upgrade, or use another --corpus", file.string()));
      }
      programs_ = state.at("programs");
      features_ = state.at("features").get<std::set<std::string>>();
    } catch (const nlohmann::json::exception& error) {
      throw InputError(fmt::format("{}: {}; delete it, and the corpus is still used", file.string(), error.what()));
    }
  }
  if (!std::filesystem::is_directory(folder_ / "corpus")) return;
  for (const std::filesystem::path& file : files_under(folder_ / "corpus", {subject_->extension()}))
    subject_->load(file);
}

Program Pool::draw(std::uint64_t seed) const {
  Random random(Random(seed).next() ^ Random(programs_).next());
  for (;;) {
    Program program = subject_->draw(random);
    if (!drawn_.contains(program.hash)) return program;
  }
}

bool Pool::add(const Program& program, const std::set<std::string>& features, bool is_correct) {
  ++programs_;
  drawn_.insert(program.hash);
  const std::size_t known = features_.size();
  features_.insert(features.begin(), features.end());
  if (features_.size() == known) return false;
  subject_->keep(program.text, is_correct);
  return true;
}

void Pool::save_program(const Program& program) const {
  write_file(folder_ / "corpus" / (program.hash + subject_->extension()), program.text);
}

void Pool::save_state() const {
  const nlohmann::json state{{"version", kStateVersion}, {"programs", programs_}, {"features", features_}};
  write_file(folder_ / "state.json", state.dump() + "\n");
}

}  // namespace fenceline::workflows::fuzz
