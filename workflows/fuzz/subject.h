// One kind of program, as the fuzzer's search needs it. A program goes by a text, which can pass between processes.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "support/random.h"
#include "workflows/fuzz/fuzz.h"
#include "workflows/fuzz/hearing.h"

namespace fenceline::workflows::fuzz {

struct Program {
  std::string text;
  std::string hash;
};

// As a person is shown it.
struct Listing {
  std::string text;
  std::string extension;
  std::size_t instructions = 0;
  std::string name;  // that replays it, if its file does not
};

class Subject {
 public:
  virtual ~Subject() = default;

  // Throws InputError.
  virtual Program read(const std::string& text) const = 0;
  virtual Listing listing_of(const std::string& text) const = 0;

  // Of the files of its corpus, and the subfolder that holds that and the search's state.
  virtual std::string extension() const = 0;
  virtual std::filesystem::path subfolder() const = 0;
  virtual void load(const std::filesystem::path& file) = 0;

  // A new program, or one like those that were kept.
  virtual Program draw(Random& random) const = 0;
  virtual void keep(const std::string& text, bool is_correct) = 0;
  virtual std::vector<std::string> kept() const = 0;
  virtual std::size_t kept_count() const = 0;

  // These open the judges' devices, so they run in a worker.
  virtual Hearing hear(const std::string& text, Effort effort) = 0;
  virtual std::string shrink_disagreement(const std::string& text, const std::string& kind) = 0;

  virtual std::string shrink(const std::string& text,
                             const std::function<bool(const std::string&)>& still_shows) const = 0;
};

// The options must outlive them.
std::unique_ptr<Subject> litmus_subject(const Options& options);
std::unique_ptr<Subject> kernel_subject(const Options& options);

// With every register and written location observed, and with the positions of its printed form.
litmus::Test as_program(litmus::Test test);

}  // namespace fenceline::workflows::fuzz
