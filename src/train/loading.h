#pragma once

#include "io/descriptor.h"
#include "memory/spill.h"

namespace graphfit {

/// The time in which data is read and prepared. Its large working arrays lie in a temporary file, and what is left at
/// the end moves into memory.
class Loading {
 public:
  Loading();

  /// Call it once the dataset is freed, and before anything is measured.
  void finish();

 private:
  Descriptor file_;
  mutable Spill spill_;  // every allocation changes it
};

}  // namespace graphfit
