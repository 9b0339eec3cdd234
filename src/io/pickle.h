#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace graphfit {

/// A Python pickle read as plain data. Nothing is imported or called: where Python would call a class, this records
/// the class's name and its arguments. An opcode outside a small part of protocol 2 is an error, and so is a class
/// that is not allowed.
class Pickle {
 public:
  struct Value {
    enum class Type { none, integer, bytes, sequence, global, object };

    Type type = Type::none;
    int64_t integer = 0;
    std::string_view text;      ///< of bytes; "module\nname" of a global or an object's class
    std::vector<Value*> items;  ///< of a sequence; keys and values in turn, of a dict or an object used as one
    Value* arguments = nullptr;
    Value* state = nullptr;
  };

  /// `allowed` names classes as "module.name".
  Pickle(std::string name, std::string bytes, const std::vector<std::string_view>& allowed);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const std::string& name() const { return name_; }
  const Value& root() const { return *root_; }
  /// Where it ends among the bytes.
  size_t length() const { return length_; }

  // Each throws `InputError` where the pickle is not shaped as expected.
  const Value& item(const Value* sequence, size_t index) const;
  const Value& lookup(const Value* dict, std::string_view key) const;
  int64_t integer(const Value& value) const;
  [[noreturn]] void fail_shape() const;

 private:
  class Machine;

  std::string name_;
  std::string bytes_;
  size_t length_ = 0;
  std::deque<Value> values_;  // values may refer to each other in cycles, so they are owned here
  const Value* root_ = nullptr;
};

}  // namespace graphfit
