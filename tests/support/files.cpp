#include "support/files.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

namespace graphfit::test {
namespace {

void write_archive(archive* handle, const fs::path& path, const Files& members) {
  archive_write_set_bytes_in_last_block(handle, 1);
  archive_write_open_filename(handle, path.c_str());
  for (const auto& [name, bytes] : members) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(bytes));
    archive_write_header(handle, entry);
    archive_write_data(handle, bytes.data(), bytes.size());
    archive_entry_free(entry);
  }
  archive_write_free(handle);
}

}  // namespace

fs::path public_data(const std::string& name) {
  const char* folder = std::getenv("GRAPHFIT_TEST_DATA");
  return ((folder == nullptr ? source_path("../shared/data") : fs::absolute(folder)) / name).lexically_normal();
}

Scratch::Scratch(const Files& files) {
  std::string pattern = fs::canonical(fs::temp_directory_path()) / "graphfit-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
  for (const auto& [name, bytes] : files) write(name, bytes);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path Scratch::write(const std::string& name, const std::string& bytes) const {
  fs::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

fs::path Scratch::write_zip(const std::string& name, const Files& members) const {
  archive* handle = archive_write_new();
  archive_write_set_format_zip(handle);
  write_archive(handle, path_ / name, members);
  return path_ / name;
}

fs::path Scratch::write_gzip(const std::string& name, const std::string& bytes) const {
  archive* handle = archive_write_new();
  archive_write_set_format_raw(handle);
  archive_write_add_filter_gzip(handle);
  write_archive(handle, path_ / name, {{"data", bytes}});
  return path_ / name;
}

std::string read_file(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

namespace {

int64_t anonymous_bytes_of(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("RssAnon:")) return std::stoll(line.substr(8)) << 10;
  }
  return 0;
}

}  // namespace

Outcome run_program(const std::string& name, const std::vector<std::string>& arguments, const fs::path& directory) {
  const Scratch streams;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (streams / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (streams / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  std::vector<std::string> words{program_path(name)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot run " + words[0]);
  int status = 0;
  int64_t peak_bytes = 0;
  for (; waitpid(child, &status, WNOHANG) == 0; usleep(3000))
    peak_bytes = std::max(peak_bytes, anonymous_bytes_of(child));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(streams / "out"),
          read_file(streams / "err"), peak_bytes};
}

}  // namespace graphfit::test
