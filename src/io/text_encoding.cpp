#include "io/text_encoding.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include <span>

namespace graphfit {

bool is_known_encoding(const std::string& name) { return !name.empty() && decoded("", name); }

std::string evident_encoding(std::string_view start) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), std::span(start).data(), static_cast<int32_t>(start.size()), &status);
  int32_t count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  for (const UCharsetMatch* match : std::span(matches, count)) {
    // One letter that is valid UTF-8 gives 80. Of UTF-16 it sees only 15 characters, and gives 10 for each Latin one.
    std::string name = ucsdet_getName(match, &status);
    if (ucsdet_getConfidence(match, &status) >= (name == "UTF-8" ? 80 : name.starts_with("UTF-16") ? 30 : 100))
      return name;
  }
  return "";
}

std::optional<std::string> decoded(std::string_view bytes, const std::string& encoding) {
  if (bytes.size() > INT32_MAX) return std::nullopt;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(encoding.c_str(), &status));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  const std::span<const char> source(bytes);
  const icu::UnicodeString wide(source.data(), static_cast<int32_t>(source.size()), converter.getAlias(), status);
  if (U_FAILURE(status) != 0) return std::nullopt;
  std::string text;
  return wide.toUTF8String(text);
}

}  // namespace graphfit
