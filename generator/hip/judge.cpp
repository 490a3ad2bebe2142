#include "generator/hip/judge.h"

#include "analysis/model/scoped_cpp.h"

namespace fenceline::hip {
namespace {

class SourceModel : public model::MemoryModel {
 public:
  model::Judgement judge(const litmus::Test& test, const model::Limits& limits) const override {
    model::Judgement judgement = model::hip_model().judge(test, limits);
    judgement.undefined |= judgement.racy;
    return judgement;
  }
};

}  // namespace

const model::MemoryModel& source_model() {
  static const SourceModel model;
  return model;
}

}  // namespace fenceline::hip
