#include "io/sqlite.h"

#include <sqlite3.h>

#include <fstream>

#include "core/fail.h"

namespace graphfit {

class SqliteFile::Query {
 public:
  /// A `parameter` takes the place of ?1.
  Query(const SqliteFile& file, const std::string& text, const std::optional<std::string>& parameter = {})
      : file_(file) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(file.database_.get(), text.c_str(), -1, &prepared, nullptr) != SQLITE_OK) refuse();
    statement_.reset(prepared, &sqlite3_finalize);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (parameter) sqlite3_bind_text(prepared, 1, parameter->c_str(), -1, SQLITE_TRANSIENT);
  }

  bool next() const {
    const int status = sqlite3_step(statement_.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) refuse();
    return status == SQLITE_ROW;
  }
  int columns() const { return sqlite3_column_count(statement_.get()); }
  std::string name(int column) const { return sqlite3_column_name(statement_.get(), column); }
  int type(int column) const { return sqlite3_column_type(statement_.get(), column); }
  double real(int column) const { return sqlite3_column_double(statement_.get(), column); }
  /// Empty for NULL.
  std::string_view text(int column) const {
    const auto* letters = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
    return letters == nullptr ? "" : letters;
  }

 private:
  [[noreturn]] void refuse() const {
    fail("{}: cannot be read: {}. Check it with the sqlite3 program, or let its writer finish.", file_.name_,
         sqlite3_errmsg(file_.database_.get()));
  }

  const SqliteFile& file_;
  std::shared_ptr<sqlite3_stmt> statement_;
};

bool SqliteFile::recognizes(const std::filesystem::path& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
  std::string start(15, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == "SQLite format 3";
}

SqliteFile::SqliteFile(const std::filesystem::path& path) : name_(path.string()) {
  constexpr int milliseconds_for_a_writer = 5000;
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
  database_.reset(opened, &sqlite3_close);
  if (status != SQLITE_OK) fail("{}: cannot be opened: {}.", name_, sqlite3_errstr(status));
  sqlite3_busy_timeout(opened, milliseconds_for_a_writer);
  Query(*this, "BEGIN").next();  // all tables are then read as of one moment
}

std::vector<std::string> SqliteFile::names(bool with_views) const {
  const Query query(
      *this, "SELECT name FROM sqlite_master WHERE type IN ('table', ?1) AND name NOT GLOB 'sqlite_*' ORDER BY name",
      with_views ? "view" : "table");
  std::vector<std::string> names;
  while (query.next()) names.emplace_back(query.text(0));
  return names;
}

Table SqliteFile::read(const std::string& table, int64_t most_rows) const {
  const std::unique_ptr<char, void (*)(void*)> text(sqlite3_mprintf("SELECT * FROM \"%w\"", table.c_str()),
                                                    &sqlite3_free);
  const Query query(*this, text.get());
  std::vector<std::string> header;
  header.reserve(query.columns());
  for (int column = 0; column < query.columns(); ++column) header.push_back(query.name(column));

  // A column may hold values of any type, so they go as text, whose type is inferred as a file's is.
  Table result(fmt::format("{}/{}", name_, table), header, Table::Places::items);
  for (int64_t row = 0; row < most_rows && query.next(); ++row) {
    for (int column = 0; column < query.columns(); ++column) {
      const int type = query.type(column);
      if (type == SQLITE_BLOB) result.ignore_column(column);
      // SQLite's own text of a real has only 15 digits.
      type == SQLITE_FLOAT ? result.add_cell(fmt::to_string(query.real(column)))
                           : result.add_cell(type == SQLITE_BLOB ? "" : query.text(column));
    }
    result.end_row(row);
  }
  return result;
}

std::optional<std::string> SqliteFile::primary_key(const std::string& table) const {
  const Query query(
      *this, "SELECT min(name) FROM pragma_table_info(?1) WHERE pk > 0 GROUP BY 1 > 0 HAVING count(*) = 1", table);
  return query.next() ? std::optional<std::string>(query.text(0)) : std::nullopt;
}

std::vector<SqliteFile::ForeignKey> SqliteFile::foreign_keys(const std::string& table) const {
  const Query query(
      *this, R"(SELECT "from", "table", "to" FROM pragma_foreign_key_list(?1) GROUP BY id HAVING count(*) = 1)", table);
  std::vector<ForeignKey> links;
  while (query.next()) {
    ForeignKey& link = links.emplace_back(
        ForeignKey{std::string(query.text(0)), std::string(query.text(1)), std::string(query.text(2))});
    if (link.key.empty()) link.key = primary_key(link.table).value_or("");
  }
  return links;
}

}  // namespace graphfit
