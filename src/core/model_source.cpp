#include "graphfit/core/model_source.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {
namespace {

bool is_hub_name(std::string_view text) {
  const std::string_view name = text.substr(0, text.find('@'));
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("-_./@").find(static_cast<char>(letter)) != std::string::npos;
  };
  return std::ranges::all_of(text, is_allowed) && std::isalnum(static_cast<unsigned char>(text.front())) != 0 &&
         std::ranges::count(name, '/') <= 1 && text.find("..") == std::string::npos && !name.ends_with('/') &&
         !text.ends_with('@');
}

}  // namespace

bool ModelSource::is_folder() const {
  std::error_code absent;
  return text.empty() || !is_hub_name(text) || std::filesystem::is_directory(text, absent);
}

Setting ModelSource::bind(const Field& field) {
  std::error_code absent;
  if (field.given() != nullptr) {
    text = field.is(Setting::Shape::null) ? "" : field.text();
    if (!text.empty() && (std::filesystem::exists(field.file(), absent) || !is_hub_name(text))) text = field.file();
  }
  if (text.empty()) return {};
  if (!is_folder()) return Setting::scalar(text);
  if (!std::filesystem::is_directory(text, absent)) {
    field.fail(
        fmt::format("{} is no folder. Give the one that holds config.json, or a name on the Hugging Face hub.", text));
  }
  return Setting::scalar(std::filesystem::absolute(text).string());
}

}  // namespace graphfit
