// Writes new tests to a folder, each with the model's verdict.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/model.h"
#include "generator/families/families.h"
#include "generator/kernels/grammar.h"
#include "generator/kernels/text.h"
#include "litmus/test.h"

namespace fenceline::workflows {

struct GeneratedFile {
  std::string test;
  std::filesystem::path file;
  // A whole kernel has neither.
  std::string hash;
  std::optional<model::Judgement> judgement;
  std::optional<std::string> fault;  // of a whole kernel; empty if it is right
};

struct FamilyRequest {
  std::string family = "cycles";
  std::size_t count = 100;
  std::uint64_t seed = 1;
  std::string shape;  // how every name is to start
  kernels::Language language = kernels::Language::Cuda;
  kernels::Scope scope;

  bool is_of_kernels() const { return family == "kernels" || family == "pipelines"; }
};

// For a family of whole kernels, and for any other. Both throw as generate_family does. Each call of the first's result
// gives another kernel, or none once the family has run out.
using NextKernel = std::function<std::optional<kernels::Kernel>()>;
NextKernel distinct_kernels(const FamilyRequest& request);
generator::DistinctTests distinct_tests(const FamilyRequest& request);

GeneratedFile write_kernel(const kernels::Kernel& kernel, kernels::Language language,
                           const std::filesystem::path& folder);
GeneratedFile judge_and_write(const litmus::Test& test, const std::filesystem::path& folder);

// Gives fewer than were asked for if the family runs out. Throws InputError for an unknown family or shape.
void generate_family(const FamilyRequest& request, const std::filesystem::path& folder,
                     const std::function<void(const GeneratedFile&)>& written);

}  // namespace fenceline::workflows
