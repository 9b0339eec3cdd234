#pragma once

#include "kernels/arrays.h"
#include "kernels/attention.h"
#include "kernels/categories.h"
#include "kernels/collate.h"
#include "kernels/gcn_factors.h"
#include "kernels/neighbor_draw.h"
#include "kernels/norm_columns.h"
#include "kernels/select.h"
#include "kernels/structure.h"
#include "kernels/tally.h"

/// Those whose threads each take an item; see `ItemKernel`.
#define GRAPHFIT_FOR_EACH_ITEM_KERNEL(APPLY) \
  APPLY(kernels::Categories)                 \
  APPLY(kernels::Collate)                    \
  APPLY(kernels::GcnFactors)                 \
  APPLY(kernels::NeighborDraw)               \
  APPLY(kernels::RowKeys)                    \
  APPLY(kernels::SegmentOfEach)              \
  APPLY(kernels::Select)                     \
  APPLY(kernels::Tally)                      \
  APPLY(kernels::Transpose)

/// Every kernel that runs on a GPU.
#define GRAPHFIT_FOR_EACH_GPU_KERNEL(APPLY) \
  GRAPHFIT_FOR_EACH_KERNEL(APPLY)           \
  GRAPHFIT_FOR_EACH_ITEM_KERNEL(APPLY)      \
  APPLY(kernels::Attention)
