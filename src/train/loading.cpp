#include "train/loading.h"

#include <malloc.h>

#include "graphfit/core/error.h"
#include "io/mapped_file.h"

namespace graphfit {
namespace {

Descriptor scratch_file_if_possible() try { return open_scratch_file(); } catch (const Error&) {
  return Descriptor();  // the arrays then stay in memory
}

}  // namespace

Loading::Loading() : file_(scratch_file_if_possible()), spill_(file_.number()) {}

void Loading::finish() {
  malloc_trim(0);  // what reading took from the heap would otherwise stay with the process
  spill_.settle();
}

}  // namespace graphfit
