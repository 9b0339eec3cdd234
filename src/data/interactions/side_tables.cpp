#include "data/interactions/side_tables.h"

#include "core/fail.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/related/related_data.h"
#include "data/related/table_columns.h"

namespace graphfit {

void SideTable::add_columns(DatasetBuilder& builder, const Tensor& rows) const {
  for (const Column& column : columns.columns) {
    const Tensor values = columns.values(column);
    const Tensor with_blank = column.type == ColumnType::numeric ? at::constant_pad_nd(values, {0, 0, 1, 0}, NAN)
                                                                 : at::constant_pad_nd(values, {1, 0}, -1);
    builder.add({name + '.' + column.name, Level::node, column.type, column.categories, {}, expected_blanks},
                with_blank.index_select(0, rows + 1));
  }
}

const std::pair<const std::string, RelatedTable>& table_of_links(const ReadOptions& options) {
  const auto is_of_links = [](const auto& entry) { return !entry.second.edge.empty(); };
  if (std::ranges::count_if(options.tables, is_of_links) != 1) {
    fail(
        "data.tables: to rank, one table needs the key edge, with its column of sources and that of targets, as in "
        "{{links: {{user_id: users, item_id: items}}, edge: [user_id, item_id]}}.");
  }
  return *std::ranges::find_if(options.tables, is_of_links);
}

std::vector<SideTable> read_side_tables(const TableSource& source, const ReadOptions& options) {
  const RelatedTable& links = table_of_links(options).second;
  const auto points_to = [&](size_t side, const std::string& table) {
    return std::ranges::any_of(links.links, [&](const auto& link) {
      return is_among(link.first, {links.edge.at(side)}) && is_among(table_name(link.second), {table});
    });
  };
  std::vector<SideTable> sides;
  for (const auto& [file, listed] : options.tables) {
    if (&listed == &links) continue;
    const std::string name = table_name(file);
    const std::array is_of_side{points_to(0, name), points_to(1, name)};
    if ((!is_of_side[0] && !is_of_side[1]) || !listed.key || !listed.links.empty() || listed.time || listed.vectors) {
      fail(
          "data.tables.{}: a task that ranks reads only the tables of its sources and its targets, with the keys key "
          "and features. Join what else it should know to those.",
          name);
    }
    const std::optional<std::string> spelling = source.find(file);
    if (!spelling)
      fail("data.tables: {} has no table {}. {}", source.name(), excerpt(file), suggest(file, source.tables()));
    TableColumns columns(source, *spelling, name, options);
    const Keys keys = columns.keys(columns.take(*listed.key, "data.tables." + name + ".key"));
    const Dataset& own =
        sides.emplace_back(SideTable{name, is_of_side, keys, columns.rest(listed.features, false)}).columns;
    if (listed.features) check_columns_exist(own, *listed.features, "data.tables." + name + ".features");
  }
  return sides;
}

}  // namespace graphfit
