#include <regex>

#include "core/digest.h"
#include "data/subwords/subword_column.h"
#include "data/subwords/subword_tokenizer.h"
#include "io/model_files.h"
#include "pretrained/tiny_bert.h"
#include "sequences/sequences.h"
#include "support/server.h"

namespace graphfit::test {
namespace {

/// Serves folder/model as lab/tiny, with the weights behind a redirect to a second server, as the real hub has them.
class Hub : public ::testing::Test {
 protected:
  Hub() { write_tiny_bert(folder); }

  std::string answer(const std::string& request, bool is_store) {
    const std::scoped_lock lock(mutex);
    (is_store ? store_log : hub_log) += request;
    const auto head = [](int status, const std::string& headers, size_t length = 0) {
      return fmt::format("HTTP/1.1 {} -\r\n{}Content-Length: {}\r\nConnection: close\r\n\r\n", status, headers, length);
    };
    std::smatch found;
    if (failures > 0) {
      --failures;
      return head(failure_status, failure_headers);
    }
    if (std::regex_search(request, found, std::regex(" /tiny(\\S+)")))
      return head(307, "Location: " + moved_to + "/lab/tiny" + found.str(1) + "\r\n");
    if (!std::regex_search(request, found, std::regex(" /lab/tiny/resolve/\\w+/(\\S+)"))) return head(401, "");
    const std::string file = found.str(1);
    const std::string of_commit = "X-Repo-Commit: " + commit + "\r\n";
    if (!fs::exists(folder / "model" / file)) return head(404, of_commit);
    const std::string bytes = read_file(folder / "model" / file);
    const std::string tag = Digest().with(bytes).hex();
    if (file == "model.safetensors" && !is_store) {
      return head(302,
                  fmt::format("{}X-Linked-ETag: \"{}\"\r\nX-Linked-Size: {}\r\nLocation: {}/lab/tiny/resolve/x/{}\r\n",
                              of_commit, tag, bytes.size(), store.url(), file));
    }
    const size_t first = std::regex_search(request, found, std::regex("bytes=(\\d+)-")) ? std::stoul(found[1]) : 0;
    return head(first > 0 ? 206 : 200, of_commit + "ETag: \"" + tag + "\"\r\n", bytes.size() - first) +
           (request.starts_with("HEAD") ? "" : bytes.substr(first, most_bytes_at_once));
  }

  Scratch folder;
  std::mutex mutex;
  std::string hub_log;
  std::string store_log;
  std::string commit = std::string(40, 'a');
  int failures = 0;
  int failure_status = 503;
  std::string failure_headers = "Retry-After: 0\r\n";
  std::string moved_to;
  size_t most_bytes_at_once = SIZE_MAX;
  LoopbackServer store{[this](const std::string& request) { return answer(request, true); }};
  LoopbackServer hub{[this](const std::string& request) { return answer(request, false); }};
  std::array<ScopedVariable, 7> variables{{{"HF_ENDPOINT", hub.url()},
                                           {"HF_HUB_CACHE", folder / "hub"},
                                           {"HF_TOKEN", "test-token"},
                                           {"HF_HUB_OFFLINE", ""},
                                           {"TRANSFORMERS_OFFLINE", ""},
                                           {"no_proxy", "127.0.0.1"},
                                           {"GRAPHFIT_CACHE", folder / "cache"}}};
};

TEST_F(Hub, ARunPinsItsCommitAndThenNeedsNoNetwork) {
  const RunResult run = train(job_in(folder, tiny_bert_job, {"model.encoder.model=lab/tiny"}), {.progress = false});
  EXPECT_THAT(read_file(run.directory / "config.yaml"), HasSubstr("lab/tiny@" + commit));
  EXPECT_THAT(hub_log, HasSubstr("Authorization: Bearer test-token"));
  EXPECT_THAT(store_log, AllOf(HasSubstr("GET"), Not(HasSubstr("test-token"))));
  hub_log.clear();
  commit.assign(40, 'b');
  EXPECT_NEAR(evaluate_run(run.directory).of("test_loss"), run.summaries[0].test.of("loss"), 1e-5);
  EXPECT_EQ(hub_log, "");
  EXPECT_EQ(ModelFiles("lab/tiny").pinned().text, "lab/tiny@" + commit);
}

TEST_F(Hub, HuggingFacesLibraryReadsWhatWasFetched) {
  SKIP_WITHOUT_PYTHON();
  const fs::path fetched = ModelFiles("lab/tiny").first_of({"model.safetensors"});
  EXPECT_TRUE(fs::is_symlink(fetched));
  const Outcome outcome = run_program(
      "python",
      {"-c",
       "import huggingface_hub as h; print(h.hf_hub_download('lab/tiny', 'model.safetensors', local_files_only=True))"},
      folder.path());
  EXPECT_EQ(outcome.out, fetched.string() + "\n") << outcome.err;
}

TEST_F(Hub, ADownloadSurvivesAMoveErrorsAndBrokenConnections) {
  failures = 1;
  most_bytes_at_once = 20000;
  const ModelFiles files("tiny");
  failures = 1;
  EXPECT_EQ(read_file(files.first_of({"model.safetensors"})), read_file(folder / "model/model.safetensors"));
  EXPECT_THAT(store_log, HasSubstr("bytes=40000-"));
}

TEST_F(Hub, AFileIsNotTakenAsAbsentBecauseTheHubIsBusy) {
  folder.write("model/tokenizer_config.json", R"({"do_lower_case": false})");
  const ModelFiles files("lab/tiny");
  for (const int status : {429, 500, 503}) {
    failure_status = status;
    failures = 100;
    EXPECT_THAT(error_of([&] { files.json("tokenizer_config.json"); }),
                Mentions("is busy or failing", "tokenizer_config.json", std::to_string(status)));
  }
  failures = 3;
  EXPECT_EQ(files.json("tokenizer_config.json")["do_lower_case"], false);
}

TEST_F(Hub, NorBecauseItFallsSilent) {
  const ModelFiles files("lab/tiny");
  failure_status = 0;  // no reply that can be read
  failures = 100;
  EXPECT_THAT(error_of([&] { files.json("tokenizer_config.json"); }), HasSubstr("is busy or failing"));
}

TEST_F(Hub, AWaitThatItAsksForIsKeptUnlessItIsVeryLong) {
  const ModelFiles files("lab/tiny");
  failure_status = 429;
  for (const char* header : {"Retry-After: 4000\r\n", "RateLimit: \"resolvers\";r=0;t=4000\r\n"}) {
    failure_headers = header;
    failures = 1;
    EXPECT_THAT(error_of([&] { files.find("vocab.txt"); }), HasSubstr("is busy or failing")) << header;
  }
  failure_headers = "RateLimit: \"resolvers\";r=0;t=2\r\n";
  failures = 1;
  const auto start = std::chrono::steady_clock::now();
  EXPECT_TRUE(files.find("vocab.txt"));
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::seconds(2));
}

TEST_F(Hub, AnAbsoluteRedirectWithinItAndTheOlderTokenVariableWork) {
  moved_to = hub.url();
  const ScopedVariable unset("HF_TOKEN", "");
  const ScopedVariable older("HUGGING_FACE_HUB_TOKEN", "older-token");
  EXPECT_EQ(read_file(ModelFiles("tiny").first_of({"vocab.txt"})), read_file(folder / "model/vocab.txt"));
  EXPECT_THAT(hub_log, HasSubstr("Authorization: Bearer older-token"));
}

TEST_F(Hub, ADownloadThatFailsLeavesNoFileInPlace) {
  most_bytes_at_once = 0;
  const ModelFiles files("lab/tiny");
  EXPECT_THAT(error_of([&] { files.find("vocab.txt"); }), Mentions("vocab.txt cannot be fetched", "Try again"));
  most_bytes_at_once = SIZE_MAX;
  EXPECT_EQ(read_file(*files.find("vocab.txt")), read_file(folder / "model/vocab.txt"));
}

TEST_F(Hub, APromptThatCannotBeAskedForIsNamed) {
  folder.write("model/modules.json", "[]");
  const ModelSource source{"lab/tiny"};
  const SubwordTokenizer cached(source);
  ModelFiles(source).find("modules.json");
  const ScopedVariable offline("HF_HUB_OFFLINE", "1");
  const Warnings warnings;
  with_tokenizer({}, source, "tokenizer");
  EXPECT_THAT(warnings.text(), Mentions("config_sentence_transformers.json", "prompt"));
}

TEST_F(Hub, WithoutItTheCacheServesAndErrorsSayWhatToDo) {
  ModelFiles("lab/tiny").find("config.json");
  EXPECT_THAT(error_of([] { ModelFiles("lab/tyni"); }), Mentions("lab/tyni", "401", "HF_TOKEN"));
  failures = 100;
  EXPECT_TRUE(ModelFiles("lab/tiny").find("config.json"));
  const ScopedVariable offline("HF_HUB_OFFLINE", "1");
  hub_log.clear();
  EXPECT_THAT(error_of([] { ModelFiles("lab/tiny").first_of({"vocab.txt"}); }),
              Mentions("vocab.txt", "snapshots", "HF_HUB_OFFLINE is set"));
  EXPECT_THAT(error_of([] { ModelFiles("lab/other"); }), Mentions("not in the cache", "name its folder"));
  EXPECT_EQ(hub_log, "");
}

}  // namespace
}  // namespace graphfit::test
