#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "graphfit/core/error.h"
#include "graphfit/core/fields.h"

namespace graphfit {

/// The `Setup` of a kind of part whose constructors need nothing but their options.
struct NoSetup {};

namespace detail {

/// A part's type with its options. A registry holds these for every kind.
class AnyMaker {
 public:
  virtual ~AnyMaker() = default;
  /// A copy whose options are described to `fields`.
  virtual std::shared_ptr<const AnyMaker> described(Fields& fields) const = 0;
};

template <class Kind>
class Maker : public AnyMaker {
 public:
  virtual std::shared_ptr<Kind> make(const typename Kind::Setup& setup) const = 0;
};

struct NoOptions {
  void describe(Fields& /*fields*/) {}
};
template <class Part>
struct OptionsOf {
  using Type = NoOptions;
};
template <class Part>
  requires requires { typename Part::Options; }
struct OptionsOf<Part> {
  using Type = typename Part::Options;
};

template <class Part>
class PartMaker final : public Maker<typename Part::Kind> {
  using Kind = typename Part::Kind;
  using Setup = typename Kind::Setup;
  using Options = typename OptionsOf<Part>::Type;

 public:
  explicit PartMaker(Options options) : options_(std::move(options)) {}

  const Options& options() const { return options_; }

  std::shared_ptr<const AnyMaker> described(Fields& fields) const override {
    Options options = options_;
    options.describe(fields);
    return std::make_shared<PartMaker>(std::move(options));
  }

  std::shared_ptr<Kind> make([[maybe_unused]] const Setup& setup) const override {
    if constexpr (std::constructible_from<Part, const Setup&, const Options&>) {
      return std::make_shared<Part>(setup, options_);
    } else if constexpr (!std::same_as<Options, NoOptions>) {
      return std::make_shared<Part>(options_);
    } else if constexpr (std::constructible_from<Part, const Setup&>) {
      return std::make_shared<Part>(setup);
    } else {
      return std::make_shared<Part>();
    }
  }

 private:
  Options options_;
};

/// The part of `Recipe` that does not depend on the kind.
class AnyRecipe {
 public:
  const std::string& name() const { return name_; }
  explicit operator bool() const { return maker_ != nullptr; }

 protected:
  AnyRecipe() = default;
  AnyRecipe(std::string name, std::shared_ptr<const AnyMaker> maker);
  void describe_as(std::string_view kind, Fields& fields);
  Setting bind_as(std::string_view kind, const Field& field);
  const AnyMaker& maker(std::string_view kind) const;
  [[noreturn]] void blame(const InputError& error) const;

 private:
  std::string name_;
  std::string place_;
  std::shared_ptr<const AnyMaker> maker_;
};

}  // namespace detail

/// A part that is chosen and configured but not yet built: `{type: adam, lr: 0.01}` or just `adam` in a config, and
/// `recipe<Adam>("adam", {.lr = 0.01})` in C++.
///
/// `Kind` is an interface such as `Stage` or `Sampler`. It declares `Kind` (itself), `kind_name` and `Setup`, which is
/// what its parts learn about the job. A part is constructed from `(Setup, Options)`; it may leave out either.
template <class Kind>
class Recipe : public detail::AnyRecipe {
 public:
  Recipe() = default;
  Recipe(std::string name, std::shared_ptr<const detail::AnyMaker> maker)
      : AnyRecipe(std::move(name), std::move(maker)) {}

  std::shared_ptr<Kind> make(const typename Kind::Setup& setup) const {
    try {
      return static_cast<const detail::Maker<Kind>&>(maker(Kind::kind_name)).make(setup);
    } catch (const InputError& error) {
      blame(error);
    }
  }
  std::shared_ptr<Kind> make() const
    requires std::same_as<typename Kind::Setup, NoSetup>
  {
    return make({});
  }

  /// Null unless the recipe is for that part.
  template <class Part>
  const typename Part::Options* options() const {
    const auto* own = *this ? dynamic_cast<const detail::PartMaker<Part>*>(&maker(Kind::kind_name)) : nullptr;
    return own == nullptr ? nullptr : &own->options();
  }

  /// Adds `type` and the part's options to other options of the same mapping.
  void describe(Fields& fields) { describe_as(Kind::kind_name, fields); }
  Setting bind(const Field& field) { return bind_as(Kind::kind_name, field); }
};

/// A recipe for `Part`, with `name` as its `type` in resolved configs and messages.
template <class Part>
Recipe<typename Part::Kind> recipe(std::string name, typename detail::OptionsOf<Part>::Type options = {}) {
  return {std::move(name), std::make_shared<detail::PartMaker<Part>>(std::move(options))};
}

}  // namespace graphfit
