// Tokenizes and encodes each line of a file with a frozen model, up to 256 tokens, and prints JSON. Loading is not
// timed. pretrained.py runs it beside transformers, with an empty GRAPHFIT_CACHE.
//
//     build/benchmark_encoding MODEL FILE

#include <graphfit/graphfit.h>

#include <chrono>
#include <fstream>
#include <iostream>

#include "data/subwords/subword_column.h"
#include "data/subwords/subword_tokenizer.h"

namespace gf = graphfit;

int main(int argc, char** argv) try {
  if (argc != 3) throw gf::InputError("usage: benchmark_encoding MODEL FILE");
  gf::install_arena();
  std::vector<std::string> lines;
  std::ifstream file(argv[2]);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  const gf::SubwordTokenizer tokenizer(argv[1]);
  gf::Model model({.encoder = {{.type = gf::recipe<gf::PretrainedEncoder>("pretrained", {.model = argv[1]})}}},
                  {.sequences = {{tokenizer.size(), 0}}});

  const auto start = std::chrono::steady_clock::now();
  const gf::EncodedSequences texts =
      gf::encode_subwords({at::arange(std::ssize(lines)), lines}, tokenizer, {.max_length = 256});
  texts.spans.select(1, 1).clamp_max_(256);
  const gf::Tensor none = at::empty({0}, at::kLong);
  const std::string column = gf::attribute::sequence(0);
  model.encode_frozen(gf::Graph::from_edges(none, none, std::ssize(lines),
                                            {.node = {{column, texts.spans}}, .pools = {{column, texts.pool}}}));
  std::cout << R"({"seconds": )" << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()
            << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
