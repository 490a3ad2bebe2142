// Whole kernels, each as its name.
#include <fmt/core.h>

#include "generator/kernels/grammar.h"
#include "generator/kernels/text.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "workflows/fuzz/subject.h"

namespace fenceline::workflows::fuzz {
namespace {

constexpr std::size_t kMostNameBytes = 4096;

class KernelSubject final : public Subject {
 public:
  explicit KernelSubject(const Options& options) : options_(options) {}

  Program read(const std::string& name) const override { return {name, fmt::format("{:016x}", digest_of({name}))}; }
  Listing listing_of(const std::string& name) const override {
    const kernels::Code code = code_of(kernels::kernel_named(name));
    return {text_of(code, kernels::Language::Cuda), ".cu", kernels::statement_count(code.body), name};
  }

  std::string extension() const override { return ".name"; }
  std::filesystem::path subfolder() const override { return "kernels"; }
  void load(const std::filesystem::path& file) override try {
    names_.push_back(kernels::kernel_named(trim(read_text(file, kMostNameBytes))).name);
  } catch (const InputError& error) {
    throw InputError({file.string()}, fmt::format("{}; correct or delete the file", error.what()));
  }

  Program draw(Random& random) const override {
    const bool is_fresh = names_.empty() || random.one_in(2);
    return read(is_fresh ? kernels::draw_kernel(random).name : kernels::mutate_name(random.pick(names_), random));
  }
  void keep(const std::string& name, bool /*is_correct*/) override { names_.push_back(name); }
  std::vector<std::string> kept() const override {
    return names_.empty() ? std::vector<std::string>{"Kernel+groups"} : names_;
  }
  std::size_t kept_count() const override { return names_.size(); }

  Hearing hear(const std::string& name, Effort effort) override {
    return fuzz::hear(kernels::kernel_named(name), judges(), effort);
  }
  std::string shrink_disagreement(const std::string& name, const std::string& kind) override {
    KernelJudges involved = judges();
    if (!kind.starts_with("simulator")) involved.simulator = nullptr;
    if (!kind.starts_with("hardware")) involved.hardware = nullptr;
    if (!kind.ends_with("repair")) involved.repair = nullptr;
    return shrink(name, [&](const std::string& shorter) {
      const std::optional<Disagreement> found =
          fuzz::hear(kernels::kernel_named(shorter), involved, Effort::Thorough).disagreement;
      return found && found->kind == kind;
    });
  }
  std::string shrink(const std::string& name,
                     const std::function<bool(const std::string&)>& still_shows) const override {
    return kernels::shrink_name(name, still_shows);
  }

 private:
  const KernelJudges& judges() {
    if (!judges_) {
      judges_ = options_.kernel_judges();
      if (options_.gpu) judges_->hardware = runner::open_device({.index = *options_.gpu});
    }
    return *judges_;
  }

  const Options& options_;
  std::optional<KernelJudges> judges_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<Subject> kernel_subject(const Options& options) { return std::make_unique<KernelSubject>(options); }

}  // namespace fenceline::workflows::fuzz
