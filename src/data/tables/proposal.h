#pragma once

// Guesses at what tables are. `init` writes them into a config, and a refusal shows them, but no reader acts on them.

#include "graphfit/core/error.h"
#include "graphfit/data/reader.h"

namespace graphfit {

/// The tables could be read in several ways, or in none that is usual.
class UnclearLayout : public InputError {
 public:
  using InputError::InputError;
};

struct Proposal {
  /// Those given, with the guesses added.
  ReadOptions options;
  std::map<std::string, std::string> reasons{};  ///< for each key that was guessed
};

/// A key that the reader would find by itself is left out.
Proposal propose_tables(const std::filesystem::path& path, const ReadOptions& given);

/// Throws `UnclearLayout` with the `problem`, and with the lines that would settle it.
[[noreturn]] void refuse_layout(const std::filesystem::path& path, const ReadOptions& given,
                                const std::string& problem);

}  // namespace graphfit
