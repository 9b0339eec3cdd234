#pragma once

#include <string>

#include "graphfit/core/field.h"

namespace graphfit {

/// A pretrained model: a Hugging Face folder, or a name on the hub such as "FacebookAI/xlm-roberta-base". A name may
/// end in "@" and a branch, tag or commit.
struct ModelSource {
  ModelSource() = default;
  ModelSource(std::string folder_or_name) : text(std::move(folder_or_name)) {}  // NOLINT(google-explicit-constructor)
  ModelSource(const char* folder_or_name) : text(folder_or_name) {}             // NOLINT(google-explicit-constructor)

  bool is_folder() const;
  explicit operator bool() const { return !text.empty(); }
  bool operator==(const ModelSource&) const = default;
  Setting bind(const Field& field);

  std::string text;
};

}  // namespace graphfit
