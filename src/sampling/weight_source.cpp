#include <cmath>
#include <unordered_map>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graphfit/sampling/weighted_sampler.h"
#include "io/csv.h"
#include "io/line_reader.h"
#include "io/parquet_files.h"

namespace graphfit {
namespace {

std::vector<double> balanced_weights(const Examples& examples) {
  std::unordered_map<int64_t, double> members;
  for (int64_t i = 0; i < examples.count(); ++i) ++members[examples.label(i)];
  if (members.contains(-1)) {
    fail(
        "balanced weights need one class for each example that is drawn, which this task does not have. Take the "
        "weights from a column or a file.");
  }
  std::vector<double> weights(examples.count());
  for (int64_t i = 0; i < examples.count(); ++i) weights[i] = 1 / members[examples.label(i)];
  return weights;
}

// The functions below give a weight for each row of the dataset, with NaN where there is none.

std::vector<double> column_weights(const Dataset& dataset, Level level, const std::string& name) {
  const Column* column = dataset.find(level, name);
  if (column == nullptr) {
    std::vector<std::string> names{"balanced"};
    for (const Column& other : dataset.columns) {
      if (other.level == level && other.type == ColumnType::numeric) names.push_back(other.name);
    }
    fail("\"{}\" is neither a {} column nor a file. {}", name, name_of(level), suggest(name, names));
  }
  if (column->type != ColumnType::numeric || dataset.values(*column).size(1) != 1) {
    fail("the weights in column \"{}\" must be one number a row.", name);
  }
  return to_vector<double>(dataset.values(*column));
}

std::vector<double> table_weights(const Dataset& dataset, Level level, const Table& table) {
  const size_t weight = table.require("weight");
  const auto id = level == Level::graph && table.find("graph") ? table.find("graph") : table.find("id");
  if (!id && table.rows() != dataset.graph.count(level)) table.require("id");
  std::unordered_map<std::string, int64_t> row_of;
  for (int64_t row = 0; id && row < dataset.graph.count(level); ++row) row_of.emplace(dataset.id(level, row), row);

  std::vector<double> weights(dataset.graph.count(level), NAN);
  for (int64_t line = 0; line < table.rows(); ++line) {
    int64_t row = line;
    if (id) {
      const auto found = row_of.find(std::string(table.cell(line, *id)));
      if (found == row_of.end())
        fail("{}: there is no {} {}.", table.place(line), name_of(level), excerpt(table.cell(line, *id)));
      row = found->second;
    }
    if (!std::isnan(weights[row]))
      fail("{}: {} {} already has a weight.", table.place(line), name_of(level), dataset.id(level, row));
    const auto number = table.number(line, weight);
    if (!number) fail("{}: the weight {} is not a number.", table.place(line), excerpt(table.cell(line, weight)));
    weights[row] = *number;
  }
  return weights;
}

std::vector<double> file_weights(const Dataset& dataset, Level level, const std::filesystem::path& file) {
  if (is_parquet(file)) return table_weights(dataset, level, read_parquet(file));
  LineReader lines(decompressed(open_file(file)));
  std::vector<double> weights;
  while (lines.next_filled()) {
    const auto number = parse_real(trim(lines.line()));
    if (!number && weights.empty()) return table_weights(dataset, level, read_csv(decompressed(open_file(file))));
    if (!number) fail("{}: the weight {} is not a number.", lines.place(), excerpt(lines.line()));
    weights.push_back(*number);
  }
  if (std::ssize(weights) != dataset.graph.count(level)) {
    fail(
        "{}: has {}, but the data has {}. Give one for each, in every part of the split, or a table with the columns "
        "id "
        "and weight.",
        file.string(), counted(std::ssize(weights), "weight"), counted(dataset.graph.count(level), name_of(level)));
  }
  return weights;
}

}  // namespace

std::vector<double> WeightSource::weights(const Sampler::Setup& setup) const {
  const auto& [dataset, examples] = setup;
  if (column.empty() && file.empty()) return balanced_weights(examples);
  if (examples.count() > 0 && examples.row(0) < 0)
    fail("a {} has no row in the data to give it a weight. Use the sampler shuffle.", examples.noun());
  const Level level = examples.level();
  if (level == Level::edge && !file.empty())
    fail("edges have no ids for a file to name. Give them a column of weights.");
  const std::vector<double> of_rows =
      file.empty() ? column_weights(dataset, level, column) : file_weights(dataset, level, file);
  std::vector<double> of_examples(examples.count());
  for (int64_t i = 0; i < examples.count(); ++i) {
    const double weight = of_examples[i] = of_rows[examples.row(i)];
    if (std::isfinite(weight) && weight >= 0) continue;
    fail("{} gives {} {}. Each training example needs a finite weight of at least 0.",
         file.empty() ? fmt::format("column \"{}\"", column) : file.string(), examples.name(i),
         std::isnan(weight) ? "no weight" : fmt::format("the weight {}", weight));
  }
  return of_examples;
}

Setting WeightSource::bind(const Field& field) {
  if (field.given() != nullptr) *this = {};
  if (field.is(Setting::Shape::map)) {
    Fields fields(field);
    fields("column", column);
    fields("file", file);
    fields.check(column.empty() != file.empty(), {}, "needs either \"column\" or \"file\".");
    fields.finish();
  } else if (field.given() != nullptr && lower_case(field.text()) != "balanced") {
    if (std::error_code absent; std::filesystem::is_regular_file(field.file(), absent)) {
      file = field.file();
    } else {
      column = field.text();
    }
  }
  if (column.empty() && file.empty()) return Setting::scalar("balanced");
  Setting resolved = Setting::map();
  resolved.set(file.empty() ? "column" : "file",
               Setting::scalar(file.empty() ? column : std::filesystem::absolute(file).string()));
  return resolved;
}

}  // namespace graphfit
