#include "graphfit/core/setting.h"

#include <algorithm>
#include <utility>

namespace graphfit {

Setting Setting::scalar(std::string text) {
  Setting setting;
  setting.shape = Shape::scalar;
  setting.text = std::move(text);
  return setting;
}

Setting Setting::list() {
  Setting setting;
  setting.shape = Shape::list;
  return setting;
}

Setting Setting::map() {
  Setting setting;
  setting.shape = Shape::map;
  return setting;
}

const Setting* Setting::find(std::string_view name) const {
  if (shape != Shape::map) return nullptr;
  const auto item = std::ranges::find(items, name, &Setting::key);
  return item == items.end() ? nullptr : &*item;
}

Setting& Setting::set(std::string_view name, Setting value) {
  value.key = name;
  const auto item = std::ranges::find(items, name, &Setting::key);
  return item == items.end() ? items.emplace_back(std::move(value)) : (*item = std::move(value));
}

}  // namespace graphfit
