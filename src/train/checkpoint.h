#pragma once

#include <filesystem>
#include <optional>

#include "train/job.h"

// A checkpoint is one safetensors file. Its tensors are "model/NAME", "best/NAME" and "optimizer/NAME". Its metadata
// holds the rest as JSON under "graphfit", and a checksum of that and of the tensors.
namespace graphfit {

/// All ranks call it, and rank 0 writes. Once the new file is whole, the old one moves to `previous`, if that is named.
void write_checkpoint(const std::filesystem::path& path, const Job& job, const std::filesystem::path& previous = {});

/// Why the file is not whole; empty if it is.
std::string find_damage(const std::filesystem::path& path);

/// What the run's budget came to, if it was written in the same way as `size` and shared by as many ranks.
std::optional<int64_t> budget_in_checkpoint(const std::filesystem::path& path, const BudgetSize& size);

/// Into a job that has its loaders.
void read_checkpoint(const std::filesystem::path& path, Job& job);

/// Tells apart jobs whose data or split differ.
std::string fingerprint_of(const PreparedData& data);

}  // namespace graphfit
