// Copies and fills.
#pragma once

#include "runner/stand_in/work.h"

namespace fenceline::runner::stand_in {

// Each throws unless the bytes lie within their allocations.
void validate(const recording::Copy& copy);
void validate(const FillWork& fill);

// Takes the source now.
void stage(CopyWork& work);

void carry_out(const CopyWork& work);
void carry_out(const FillWork& fill);

}  // namespace fenceline::runner::stand_in
