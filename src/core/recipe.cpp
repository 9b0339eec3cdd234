#include "graphfit/core/recipe.h"

#include "core/fail.h"
#include "graphfit/core/registry.h"

namespace graphfit::detail {

AnyRecipe::AnyRecipe(std::string name, std::shared_ptr<const AnyMaker> maker)
    : name_(std::move(name)), maker_(std::move(maker)) {}

void AnyRecipe::describe_as(std::string_view kind, Fields& fields) {
  const Field& field = fields.field();
  const Field type = field.is(Setting::Shape::scalar) ? field : field.member("type");
  const Registry* registry = field.registry();
  const std::vector<std::string> names = registry == nullptr ? std::vector<std::string>{} : registry->names(kind);
  if (type.given() != nullptr && registry != nullptr) {
    name_ = names[type.choice(names, kind)];
    maker_ = registry->maker(kind, name_);
  }
  if (!maker_) field.fail(fmt::format("needs the key \"type\". Choose from: {}.", fmt::join(names, ", ")));
  if (field.given() != nullptr) place_ = field.place();
  fields.owner_ = name_;
  fields.record("type", Setting::scalar(name_));
  maker_ = maker_->described(fields);
}

Setting AnyRecipe::bind_as(std::string_view kind, const Field& field) {
  Fields fields(field);
  describe_as(kind, fields);
  Setting resolved = fields.finish();
  return resolved.items.size() == 1 ? Setting::scalar(name_) : resolved;
}

const AnyMaker& AnyRecipe::maker(std::string_view kind) const {
  if (!maker_) fail("no {} was chosen. Set one with graphfit::recipe<Part>(name).", kind);
  return *maker_;
}

void AnyRecipe::blame(const InputError& error) const {
  throw InputError(place_.empty() ? error.what() : place_ + ": " + error.what());
}

}  // namespace graphfit::detail
