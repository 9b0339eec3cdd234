#include "io/pickle.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {

/// The stack machine that Python's pickletools module documents.
class Pickle::Machine {
 public:
  Machine(Pickle& pickle, const std::vector<std::string_view>& allowed)
      : pickle_(pickle), allowed_(allowed), rest_(pickle.bytes_) {}

  const Value* run() {
    for (uint8_t opcode = take<uint8_t>(); opcode != '.'; opcode = take<uint8_t>()) execute(opcode);
    pickle_.length_ = pickle_.bytes_.size() - rest_.size();
    return pop();
  }

 private:
  using Type = Value::Type;

  // clang-format off
  void execute(uint8_t opcode) {
    switch (opcode) {
      case 0x80: take<uint8_t>(); break;                                  // PROTO
      case '(':  marks_.push_back(stack_.size()); break;                  // MARK
      case 'N':  push(Type::none); break;                                 // NONE
      case 0x88: push(Type::integer).integer = 1; break;                  // NEWTRUE
      case 0x89: push(Type::integer).integer = 0; break;                  // NEWFALSE
      case 'J':  push(Type::integer).integer = take<int32_t>(); break;    // BININT
      case 'K':  push(Type::integer).integer = take<uint8_t>(); break;    // BININT1
      case 'M':  push(Type::integer).integer = take<uint16_t>(); break;   // BININT2
      case 0x8a: push(Type::integer).integer = take_long(); break;        // LONG1
      case 'X':                                                           // BINUNICODE
      case 'T':  push(Type::bytes).text = take(take<uint32_t>()); break;  // BINSTRING
      case 'U':  push(Type::bytes).text = take(take<uint8_t>()); break;   // SHORT_BINSTRING
      case ')': case ']': case '}': push(Type::sequence); break;          // EMPTY_TUPLE, EMPTY_LIST, EMPTY_DICT
      case 0x85: case 0x86: case 0x87: pack(opcode - 0x84U); break;       // TUPLE1 to TUPLE3
      case 't':  pack(since_mark()); break;                               // TUPLE
      case 'a':  append(1); break;                                        // APPEND
      case 's':  append(2); break;                                        // SETITEM
      case 'e': case 'u': append(since_mark()); break;                    // APPENDS, SETITEMS
      case 'q':  remember(take<uint8_t>()); break;                        // BINPUT
      case 'r':  remember(take<uint32_t>()); break;                       // LONG_BINPUT
      case 'h':  recall(take<uint8_t>()); break;                          // BINGET
      case 'j':  recall(take<uint32_t>()); break;                         // LONG_BINGET
      case 'c':  global(); break;                                         // GLOBAL
      case 'R': case 0x81: construct(); break;                            // REDUCE, NEWOBJ
      case 'b':  build(); break;                                          // BUILD
      case 'Q':  need(1); break;                                          // BINPERSID: the id stands for its object
      default:   refuse(fmt::format("uses the pickle opcode 0x{:02x}, which is not read", opcode));
    }
  }
  // clang-format on

  [[noreturn]] void refuse(std::string_view reason) const {
    fail("{}: at byte {}, it {}. Use the files as they were published.", pickle_.name_,
         pickle_.bytes_.size() - rest_.size(), reason);
  }

  std::string_view take(size_t count) {
    if (count > rest_.size()) refuse("ends too early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class Number>
  Number take() {
    Number number{};
    std::memcpy(&number, take(sizeof number).begin(), sizeof number);
    return number;
  }

  /// Its lowest 64 bits.
  int64_t take_long() {
    const std::string_view bytes = take(take<uint8_t>());
    int64_t number = !bytes.empty() && static_cast<int8_t>(bytes.back()) < 0 ? -1 : 0;
    std::memcpy(&number, bytes.begin(), std::min(bytes.size(), sizeof number));
    return number;
  }

  Value& push(Type type) {
    Value& value = *stack_.emplace_back(&pickle_.values_.emplace_back());
    value.type = type;
    return value;
  }

  void need(size_t count) const {
    if (stack_.size() < count) refuse("takes more from the stack than is there");
  }

  Value* pop() {
    need(1);
    Value* value = stack_.back();
    stack_.pop_back();
    return value;
  }

  size_t since_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) refuse("closes a group that it never opened");
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  /// Moves the top `count` values into the one below them.
  void append(size_t count) {
    need(count + 1);
    const auto first = stack_.end() - static_cast<ptrdiff_t>(count);
    std::vector<Value*>& items = (*(first - 1))->items;
    items.insert(items.end(), first, stack_.end());
    stack_.erase(first, stack_.end());
  }

  void pack(size_t count) {
    need(count);
    push(Type::sequence);
    std::rotate(stack_.rbegin(), stack_.rbegin() + 1, stack_.rbegin() + static_cast<ptrdiff_t>(count) + 1);
    append(count);
  }

  void remember(uint32_t slot) {
    need(1);
    memo_[slot] = stack_.back();
  }

  void recall(uint32_t slot) {
    if (!memo_.contains(slot)) refuse("recalls a value that it never stored");
    stack_.push_back(memo_[slot]);
  }

  void global() {
    const std::string_view lines = take(rest_.find('\n', rest_.find('\n') + 1));
    take(1);
    std::string dotted(lines);
    std::ranges::replace(dotted, '\n', '.');
    if (std::ranges::find(allowed_, dotted) == allowed_.end()) {
      refuse(
          fmt::format("refers to {}, which is not one of the format's data classes; nothing was run", excerpt(dotted)));
    }
    push(Type::global).text = lines;
  }

  void construct() {
    Value* arguments = pop();
    const Value* callee = pop();
    if (callee->type != Type::global) refuse("calls something that is not a class");
    Value& object = push(Type::object);
    object.text = callee->text;
    object.arguments = arguments;
  }

  void build() {
    need(2);
    Value* state = pop();
    stack_.back()->state = state;
  }

  Pickle& pickle_;
  const std::vector<std::string_view>& allowed_;
  std::string_view rest_;
  std::vector<Value*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint32_t, Value*> memo_;
};

Pickle::Pickle(std::string name, std::string bytes, const std::vector<std::string_view>& allowed)
    : name_(std::move(name)), bytes_(std::move(bytes)), root_(Machine(*this, allowed).run()) {}

const Pickle::Value& Pickle::item(const Value* sequence, size_t index) const {
  if (sequence == nullptr || index >= sequence->items.size()) fail_shape();
  return *sequence->items[index];
}

const Pickle::Value& Pickle::lookup(const Value* dict, std::string_view key) const {
  size_t index = 0;
  while (item(dict, index).text != key) index += 2;
  return item(dict, index + 1);
}

int64_t Pickle::integer(const Value& value) const {
  if (value.type != Value::Type::integer) fail_shape();
  return value.integer;
}

void Pickle::fail_shape() const {
  fail("{}: does not hold the kind of object that belongs there. Use the files as they were published.", name_);
}

}  // namespace graphfit
