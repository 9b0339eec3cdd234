#include "io/arrow_table.h"

#include <algorithm>

#include "core/fail.h"
#include "io/arrow_cells.h"

namespace graphfit {
namespace {

template <class Struct>
struct ArrowOwner {
  Struct own{};

  ArrowOwner() = default;
  explicit ArrowOwner(Struct moved) : own(moved) {}
  ArrowOwner(const ArrowOwner&) = delete;
  ArrowOwner& operator=(const ArrowOwner&) = delete;
  ~ArrowOwner() {
    if (own.release != nullptr) own.release(&own);
  }
};

}  // namespace

StoredColumn& ArrowTableBuilder::column_for(const std::string& name, StoredColumn::Kind kind, const std::string& part) {
  const auto found = std::ranges::find(header_, name);
  if (has_begun_ == (found == header_.end())) {
    fail("{}: {} column \"{}\". {}", part, has_begun_ ? "the earlier parts have no" : "has a second", name,
         has_begun_ ? "Write all parts with the same columns." : "Rename one.");
  }
  if (!has_begun_) header_.push_back(name);
  StoredColumn& column =
      has_begun_ ? *columns_[found - header_.begin()] : *columns_.emplace_back(std::make_shared<StoredColumn>());
  if (!column.become(kind))
    fail("{}: column \"{}\" has another type in the earlier parts. Write all parts with the same types.", part, name);
  return column;
}

void ArrowTableBuilder::append(ArrowArrayStream stream, const std::string& part,
                               const std::vector<std::pair<std::string, std::string>>& constants) {
  ArrowOwner<ArrowArrayStream> source(stream);
  const auto check = [&](int status) {
    const char* cause = status == 0 ? nullptr : source.own.get_last_error(&source.own);
    if (status != 0) fail("{}: cannot be read: {}", part, cause == nullptr ? "its producer gives no reason." : cause);
  };
  ArrowOwner<ArrowSchema> schema;
  check(source.own.get_schema(&source.own, &schema.own));
  if (schema.own.format != std::string_view("+s")) fail("{}: is a single column, and no table.", part);

  std::vector<std::pair<int64_t, StoredColumn*>> read;
  for (int64_t i = 0; i < schema.own.n_children; ++i) {
    const ArrowSchema& type = *schema.own.children[i];
    const std::string name = type.name == nullptr ? "" : type.name;
    if (name.empty() || name.starts_with("__index_level_")) continue;  // pandas' row numbers
    if (const auto kind = kind_of_arrow(type)) {
      read.emplace_back(i, &column_for(name, *kind, part));
    } else if (!has_begun_) {
      warn(fmt::format("{}: column \"{}\" is not read, since it holds structs, bytes or nested lists.", name_, name));
    }
  }
  std::vector<StoredColumn*> constant;
  constant.reserve(constants.size());
  for (const auto& [name, cell] : constants) constant.push_back(&column_for(name, StoredColumn::Kind::plain, part));
  if (read.size() + constant.size() != columns_.size())
    fail("{}: lacks a column of the earlier parts. Write all parts with the same columns.", part);
  has_begun_ = true;

  while (!is_full()) {
    ArrowOwner<ArrowArray> batch;
    check(source.own.get_next(&source.own, &batch.own));
    if (batch.own.release == nullptr) break;
    const int64_t count = std::min(batch.own.length, most_rows_ - rows_);
    for (const auto& [i, column] : read)
      append_arrow(*column, *schema.own.children[i], *batch.own.children[i], batch.own.offset, count);
    for (size_t i = 0; i < constant.size(); ++i) {
      for (int64_t row = 0; row < count; ++row) constant[i]->add_text(constants[i].second);
    }
    rows_ += count;
  }
}

std::pair<std::vector<std::string>, std::vector<std::shared_ptr<const StoredColumn>>> ArrowTableBuilder::columns() && {
  return {std::move(header_), std::vector<std::shared_ptr<const StoredColumn>>(columns_.begin(), columns_.end())};
}

Table ArrowTableBuilder::finish() && {
  const std::string name = name_;
  auto [header, all] = std::move(*this).columns();
  return {name, std::move(header), std::move(all)};
}

}  // namespace graphfit
