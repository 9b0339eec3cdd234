// The cache has a folder for each model, with blobs/ETAG, refs/REVISION that holds a commit, snapshots/COMMIT/FILE that
// links to a blob, and .no_exist/COMMIT/FILE for a file that the commit is known to lack.

#include "io/model_files.h"

#include <fcntl.h>

#include "core/environment.h"
#include "core/fail.h"
#include "io/byte_stream.h"
#include "io/descriptor.h"
#include "io/output_file.h"

namespace graphfit {
namespace {

namespace fs = std::filesystem;

bool is_switched_on(const char* variable) {
  const std::string value = lower_case(environment(variable).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

fs::path hub_home() { return environment("HF_HOME").value_or(user_cache() / "huggingface"); }

fs::path hub_cache() {
  return environment("HF_HUB_CACHE").value_or(environment("HUGGINGFACE_HUB_CACHE").value_or(hub_home() / "hub"));
}

bool is_there(const fs::path& path) {
  std::error_code absent;
  return fs::exists(path, absent);
}

std::string hub_token() {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  for (const char* variable : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (const auto token = environment(variable)) return std::string(trim(*token));
  }
  const fs::path file = environment("HF_TOKEN_PATH").value_or(hub_home() / "token");
  return is_there(file) ? std::string(trim(open_file(file)->read_all())) : "";
}

std::string hub_endpoint() {
  std::string endpoint = environment("HF_ENDPOINT").value_or("https://huggingface.co");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint;
}

bool is_commit(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string with_slashes_as(std::string_view text, std::string_view replacement) {
  return fmt::to_string(fmt::join(split_text(text, '/'), replacement));
}

/// A reply's ETag, as the name of a file.
std::string blob_name(const HttpReply& head) {
  std::string tag = head.header("x-linked-etag").value_or(head.header("etag").value_or(""));
  if (tag.starts_with("W/")) tag.erase(0, 2);
  std::erase_if(tag, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; });
  return tag;
}

void make_cache_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("{}: cannot be created: {}. Set HF_HOME to a folder that can.", folder.string(), error.message());
}

/// A cache that is shared and read-only still serves what it has.
void note_if_possible(const fs::path& path, const std::string& text) {
  try {
    make_cache_folder(path.parent_path());
    write_atomically(path, {text});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the hub is then asked again next time
  }
}

}  // namespace

ModelFiles::ModelFiles(const ModelSource& source) : name_(source.text) {
  if (!source) fail("a pretrained model needs a folder or a name on the hub.");
  if (source.is_folder()) {
    folder_ = fs::absolute(name_).lexically_normal();
    if (!is_there(folder_)) fail("{}: there is no such folder, and it is no name for a model on the hub.", name_);
    return;
  }
  const size_t at = name_.find('@');
  const std::string revision = at == std::string::npos ? "main" : name_.substr(at + 1);
  name_ = name_.substr(0, at);
  cache_ = hub_cache() / ("models--" + with_slashes_as(name_, "--"));
  for (const char* variable : {"TRANSFORMERS_OFFLINE", "HF_HUB_OFFLINE"}) {
    if (is_switched_on(variable)) why_offline_ = fmt::format("{} is set", variable);
  }
  is_commit(revision) ? static_cast<void>(commit_ = revision) : find_commit(revision);
  folder_ = cache_ / "snapshots" / commit_;
}

void ModelFiles::find_commit(const std::string& revision) {
  const fs::path ref = cache_ / "refs" / revision;
  const std::string cached = is_there(ref) ? std::string(trim(open_file(ref)->read_all())) : "";
  const HttpReply head = ask_about(revision, "config.json");
  commit_ = head.status / 100 <= 3 ? head.header("x-repo-commit").value_or("") : "";
  if (is_commit(commit_)) {
    if (commit_ != cached) note_if_possible(ref, commit_);
    return;
  }
  commit_ = cached;
  if (is_commit(commit_)) return;
  if (head.status != 0 && head.is_passing_fault()) refuse_as_busy("config.json", head);
  if (!why_offline_.empty()) {
    fail("{} is not in the cache at {}, and {}. Fetch it where the hub can be reached, and name its folder.", name_,
         hub_cache().string(), why_offline_);
  }
  fail(
      "there is no folder {0}, and {1} gives no config.json for {0}@{2} ({3}). Check the name. A private or gated "
      "model "
      "needs HF_TOKEN.",
      name_, hub_endpoint(), revision, head.error);
}

ModelSource ModelFiles::pinned() const { return commit_.empty() ? folder_.string() : name_ + "@" + commit_; }

HttpRequest ModelFiles::request(const std::string& revision, const std::string& file,
                                const char* timeout_variable) const {
  const double seconds = parse_real(environment(timeout_variable).value_or("")).value_or(10);
  return {fmt::format("{}/{}/resolve/{}/{}", hub_endpoint(), name_, with_slashes_as(revision, "%2F"), file),
          hub_token(), static_cast<int64_t>(std::clamp(seconds, 1.0, 86400.0))};
}

HttpReply ModelFiles::ask_about(const std::string& revision, const std::string& file) const {
  constexpr int most_attempts = 4;
  constexpr int most_redirects = 20;
  if (!why_offline_.empty()) return {};
  HttpRequest asked = request(revision, file, "HF_HUB_ETAG_TIMEOUT");
  for (int attempts = 0, redirects = 0;;) {
    HttpReply head = http_head(asked);
    has_answered_ |= head.status != 0;
    // A model that has moved redirects within the hub. A large file redirects elsewhere, and then this reply has it
    // all.
    if (const auto next = redirect_on_same_server(asked.url, head); next && !head.header("x-linked-etag")) {
      if (++redirects > most_redirects)
        fail("{} redirects in a circle for {}. Check HF_ENDPOINT.", hub_endpoint(), name_);
      asked.url = *next;
    } else if (!head.is_passing_fault()) {
      return head;
    } else if (++attempts; attempts >= (head.status == 0 ? 2 : most_attempts) || !wait_to_retry(head, attempts)) {
      if (head.status == 0) why_offline_ = fmt::format("{} cannot be reached ({})", hub_endpoint(), head.error);
      return head;
    }
  }
}

void ModelFiles::refuse_as_busy(const std::string& file, const HttpReply& head) const {
  fail(
      "{} is busy or failing ({}), and does not say whether {} has {}. Try again later, or set HF_HUB_OFFLINE=1 to do "
      "with what the cache has.",
      hub_endpoint(), head.error, name_, file);
}

void ModelFiles::fetch(const std::string& file, const HttpReply& head) const {
  const std::string tag = blob_name(head);
  if (tag.empty()) fail("{} gives no ETag for {} of {}. Check HF_ENDPOINT.", hub_endpoint(), file, name_);
  const fs::path blob = cache_ / "blobs" / tag;
  const fs::path link = folder_ / file;
  const fs::path lock_path = hub_cache() / ".locks" / cache_.filename() / (tag + ".lock");
  for (const fs::path& path : {blob, link, lock_path}) make_cache_folder(path.parent_path());
  const Descriptor lock_file(open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  const FileLock lock(lock_file);
  if (is_there(link)) return;
  if (!is_there(blob)) {
    const auto size = head.status == 200 ? head.header("content-length") : head.header("x-linked-size");
    download(request(commit_, file, "HF_HUB_DOWNLOAD_TIMEOUT"), blob, name_ + "/" + file,
             parse_integer(size.value_or("")));
  }
  std::error_code error;
  fs::remove(link, error);  // one whose blob was deleted
  fs::create_symlink(blob.lexically_relative(link.parent_path()), link, error);
  if (error) fs::rename(blob, link);
}

std::optional<fs::path> ModelFiles::find(const std::string& file) const {
  if (file.starts_with('/') || file.find("..") != std::string::npos)
    fail("{}: names the file {}, which lies outside it.", name_, excerpt(file));
  if (is_there(folder_ / file)) return folder_ / file;
  const fs::path known_absent = cache_ / ".no_exist" / commit_ / file;
  if (commit_.empty() || is_there(known_absent)) return std::nullopt;
  const HttpReply head = ask_about(commit_, file);
  if (head.status == 404 && (head.header("x-repo-commit") || is_there(folder_))) note_if_possible(known_absent, "");
  if (head.status == 404 || (head.status == 0 && !has_answered_)) return std::nullopt;
  if (head.status == 0 || head.is_passing_fault()) refuse_as_busy(file, head);
  if (head.status >= 400) {
    fail("{} refuses {} of {} ({}). A private or gated model needs HF_TOKEN.", hub_endpoint(), file, name_, head.error);
  }
  fetch(file, head);
  return folder_ / file;
}

bool ModelFiles::may_have(const std::string& file) const {
  return !why_offline_.empty() && !is_there(cache_ / ".no_exist" / commit_ / file);
}

fs::path ModelFiles::first_of(const std::vector<std::string>& files) const {
  for (const std::string& file : files) {
    if (is_there(folder_ / file)) return *find(file);
  }
  for (const std::string& file : files) {
    if (const auto path = find(file)) return *path;
  }
  if (why_offline_.empty())
    fail("{}: has no {}.{}", name_, fmt::join(files, " or "),
         is_there(folder_ / "snapshots") ? " Name a folder within its snapshots." : "");
  fail("{}: {} is not in {}, and {}. Put it there, or name a folder that has it.", name_, fmt::join(files, " or "),
       folder_.string(), why_offline_);
}

nlohmann::json ModelFiles::json(const std::string& file) const {
  const auto path = find(file);
  return path ? read_json(*path) : nlohmann::json::object();
}

nlohmann::json read_json(const fs::path& path) {
  try {
    return nlohmann::json::parse(open_file(path)->read_all());
  } catch (const nlohmann::json::exception& error) {
    fail("{}: is not JSON: {}.", path.string(), without_json_prefix(error.what()));
  }
}

}  // namespace graphfit
