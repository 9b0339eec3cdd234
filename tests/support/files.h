#pragma once

#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace graphfit::test {

namespace fs = std::filesystem;

inline fs::path source_path(const std::string& name) { return fs::path(GRAPHFIT_SOURCE_DIR) / name; }

/// A public dataset, in $GRAPHFIT_TEST_DATA or beside the checkout.
fs::path public_data(const std::string& name);

#define SKIP_WITHOUT_DATA(name)       \
  if (!fs::exists(public_data(name))) \
  GTEST_SKIP() << "needs the public dataset " << public_data(name) << "; see docs/contributing.md"

using Files = std::map<std::string, std::string>;

/// A folder that is removed with this object.
class Scratch {
 public:
  explicit Scratch(const Files& files = {});
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const fs::path& path() const { return path_; }
  fs::path operator/(const std::string& name) const { return path_ / name; }
  fs::path write(const std::string& name, const std::string& bytes) const;
  fs::path write_zip(const std::string& name, const Files& members) const;
  fs::path write_gzip(const std::string& name, const std::string& bytes) const;

 private:
  fs::path path_;
};

/// Sets an environment variable while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

std::string read_file(const fs::path& path);

struct Outcome {
  int status;
  std::string out;
  std::string err;
  int64_t peak_bytes;  ///< of anonymous memory, watched from outside
};

inline fs::path program_path(const std::string& name) { return fs::path(GRAPHFIT_BINARY_DIR) / name; }
#define SKIP_WITHOUT_PYTHON() \
  if (!fs::exists(program_path("python"))) GTEST_SKIP() << "needs the Python libraries that scripts/test installs"

/// Runs one of the built programs in `directory`.
Outcome run_program(const std::string& name, const std::vector<std::string>& arguments, const fs::path& directory);

}  // namespace graphfit::test
