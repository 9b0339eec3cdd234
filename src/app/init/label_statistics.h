#pragma once

// What the labels say of a column or of the edges. Only the choice of a split looks beyond the training rows.

#include "app/init/draft.h"

namespace graphfit {

/// Whether it has many values that repeat, and the rows of each have one label, as a patient's visits do.
bool groups_the_labels(const Draft& draft, const Column& column);

/// Whether the labels depend on a whole number, but are no more alike for neighbouring numbers than for any others.
bool acts_as_codes(const Draft& draft, const Column& column);

/// How much more often than by chance an edge joins two nodes of one class: 0 by chance, and 1 always.
double homophily(const Draft& draft);

}  // namespace graphfit
