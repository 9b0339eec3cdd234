#include "pretrained/tiny_bert.h"
#include "sequences/sequences.h"
#include "support/tables.h"

namespace graphfit::test {
namespace {

class TokenizerSettings : public ::testing::Test {
 protected:
  TokenizerSettings() { write_tiny_bert(folder); }

  void write_texts(const std::string& before) const {
    folder.write("data/nodes.csv", lines_of("graph,id,text,label", 60, [&](int node) {
                   return fmt::format("{},{},{}{:c},{}", node / 3, node % 3, before, 'a' + node % 26, node % 2);
                 }));
  }

  Tensor gradient(const std::vector<std::string>& overrides = {}) const {
    return first_gradient(Trainer(job_in(folder, tiny_bert_job, overrides)));
  }

  Scratch folder;
  ScopedVariable cache{"GRAPHFIT_CACHE", folder / "cache"};
};

TEST_F(TokenizerSettings, AnAddedTokenWithoutAVectorMattersOnlyIfATextHasIt) {
  write_texts("x ");
  const Tensor expected = gradient();
  folder.write("model/tokenizer_config.json",
               R"({"added_tokens_decoder": {"56": {"content": "[NEW]", "special": true}}})");
  EXPECT_EQ(relative_error(gradient(), expected), 0);
  write_texts("[NEW] ");
  EXPECT_THAT(error_of([&] { gradient(); }), Mentions("vectors for 56 tokens", "the id 56"));
}

TEST_F(TokenizerSettings, ASentenceTransformersLowerCaseAndPromptAreObeyed) {
  folder.write("model/tokenizer_config.json", R"({"do_lower_case": false})");
  folder.write("model/modules.json", "[]");
  write_texts("query big ");
  const Tensor expected = gradient();
  write_texts("BIG ");
  EXPECT_GT(relative_error(gradient(), expected), 0.01);
  folder.write("model/sentence_bert_config.json", R"({"do_lower_case": true})");
  folder.write("model/config_sentence_transformers.json",
               R"({"prompts": {"ask": "Query ", "tell": "passage "}, "default_prompt_name": "ask"})");
  EXPECT_LT(relative_error(gradient(), expected), 1e-5);
}

TEST_F(TokenizerSettings, AnotherModelsTokenizerGetsAWarning) {
  const std::string vocabulary = read_file(folder / "model/vocab.txt");
  const auto warnings_with = [&](const std::string& other) {
    folder.write("other/vocab.txt", other);
    const Warnings warnings;
    gradient({"model.encoder.tokenizer=" + (folder / "other").string()});
    return warnings.text();
  };
  EXPECT_THAT(warnings_with(vocabulary), Not(HasSubstr("vocabulary")));
  std::string swapped = vocabulary;
  std::swap(swapped[swapped.find("\na\n") + 1], swapped[vocabulary.find("\nb\n") + 1]);
  EXPECT_THAT(warnings_with(swapped), HasSubstr("has another vocabulary"));
}

}  // namespace
}  // namespace graphfit::test
