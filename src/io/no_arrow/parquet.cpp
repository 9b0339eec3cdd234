#include "io/parquet.h"

#include "core/fail.h"

namespace graphfit {
namespace {

[[noreturn]] void refuse_parquet(const std::string& name) {
  fail("{}: this graphfit was built without Apache Arrow, which Parquet needs. Use CSV, or build it with Arrow_ROOT.",
       name);
}

}  // namespace

ArrowArrayStream open_parquet(std::string /*bytes*/, const std::string& name) { refuse_parquet(name); }

std::unique_ptr<ParquetWriter> create_parquet(const std::filesystem::path& path) { refuse_parquet(path); }

}  // namespace graphfit
