#pragma once

// Yes or no: tasks with two classes, one label, or links.

#include <vector>

#include "graphfit/train/config.h"

namespace graphfit {

class KeptRows;

/// The schema itself, or those of its heads.
template <class AnySchema>
std::vector<AnySchema*> heads_of(AnySchema& schema) {
  std::vector<AnySchema*> heads;
  heads.reserve(schema.heads.size());
  for (AnySchema& head : schema.heads) heads.push_back(&head);
  return heads.empty() ? std::vector{&schema} : heads;
}

bool is_yes_or_no(const Schema& schema);

/// Of one row: the log odds of a yes, before any calibration, and whether the truth is yes.
std::pair<double, bool> odds_and_truth(const Schema& schema, std::span<const double> outputs,
                                       std::span<const double> target);
double probability_of(const Schema& schema, double log_odds);

/// The threshold is that of the best F1. Links are calibrated first (Platt 1999), since a dot product is no
/// probability, and theirs calls as many pairs links as there are. Nothing unless the rows have both a yes and a no.
std::optional<Schema::Decision> fit_decision(const Schema& schema, const KeptRows& validation);

/// Whether a decision that is fitted on validation would count.
bool decides_by_validation(const Schema& schema, const Threshold& threshold);
/// Nothing where the larger output decides.
std::optional<double> threshold_in_use(const Schema& schema, const Threshold& threshold);
Cut cut_for(const Schema& schema, const Threshold& threshold);

/// Throws if a threshold is set that no head could use, or that a trained run has not chosen.
void check_threshold(const Threshold& threshold, const Schema& schema, bool is_trained);

}  // namespace graphfit
