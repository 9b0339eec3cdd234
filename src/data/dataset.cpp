#include "graphfit/data/dataset.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/related/related_data.h"

namespace graphfit {

std::vector<std::string> enum_names(ColumnType /*type*/) {
  return {"numeric", "categorical", "text", "series", "time"};
}

std::vector<std::string> enum_names(DateOrder /*order*/) { return {"day_first", "month_first", "year_first"}; }

const Column* Dataset::find(Level level, std::string_view column) const {
  // Columns are mostly asked for in their order, so going on from the last keeps a table of many columns linear.
  thread_local size_t last = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    const size_t place = (last + i) % columns.size();
    if (columns[place].level == level && columns[place].name == column) return &columns[last = place];
  }
  const auto found = std::ranges::find_if(columns, [&](const Column& own) {
    return own.level == level && own.name.size() == column.size() && lower_case(own.name) == lower_case(column);
  });
  return found == columns.end() ? nullptr : &*found;
}

std::string Dataset::id(Level level, int64_t row) const {
  if (related && level == Level::node)
    return related->tables.at(related->questions.table).keys.name(related->questions.row(row));
  const std::vector<std::string>& ids = level == Level::graph ? graph_ids : node_ids;
  return ids.empty() || level == Level::edge ? std::to_string(row) : ids.at(row);
}

void DatasetBuilder::add_numeric(Level level, const std::string& name, const Tensor& values) {
  const Tensor matrix = values.dim() == 1 ? values.unsqueeze(1) : values;
  add({name, level, ColumnType::numeric}, matrix.scalar_type() == at::kDouble ? matrix : matrix.to(at::kFloat));
}

void DatasetBuilder::add_categorical(Level level, const std::string& name, const Tensor& values) {
  if (values.dim() != 1)
    fail("categorical column \"{}\" needs one value a row, but has the shape [{}].", name,
         fmt::join(values.sizes(), ", "));
  Categories categories = categorize_numbers(values);
  add({name, level, ColumnType::categorical, std::move(categories.names)}, categories.codes);
}

void DatasetBuilder::add(Column column, const Tensor& values) {
  if (column.type == ColumnType::numeric) {
    if (values.dim() != 2 || !values.is_floating_point()) {
      fail("numeric column \"{}\" must be a floating-point matrix, but is {} [{}].", column.name, values.toString(),
           fmt::join(values.sizes(), ", "));
    }
  } else if (values.dim() != 1 || values.scalar_type() != at::kInt ||
             values.lt(-1).logical_or_(values.ge(std::ssize(column.categories))).any().item<bool>()) {
    fail("column \"{}\" must be an int32 vector of codes from -1 to {}.", column.name,
         std::ssize(column.categories) - 1);
  }
  if (!attributes_.at(column.level).emplace(column.name, values.detach().contiguous()).second) {
    fail("there are two columns named \"{}\". Rename one.", column.name);
  }
  columns_.push_back(std::move(column));
}

Dataset DatasetBuilder::build(const Tensor& sources, const Tensor& targets, int64_t num_nodes,
                              const Tensor& graph_offsets) && {
  Dataset dataset;
  dataset.name = "the data";
  dataset.graph = Graph::from_edges(sources, targets, num_nodes, std::move(attributes_), graph_offsets);
  dataset.is_collection = graph_offsets.defined();
  dataset.columns = std::move(columns_);
  return dataset;
}

}  // namespace graphfit
