// Graphviz's language. Boost.Graph's reader refuses unquoted names with accents, which Graphviz itself writes, loses
// the order of nodes, and knows no line numbers.

#include <unordered_map>

#include "data/formats/formats.h"
#include "data/formats/scanner.h"
#include "data/tables/records.h"
#include "io/limits.h"

namespace graphfit {
namespace {

/// What a layout program adds, beside a position and a size.
bool is_geometry(std::string_view key) {
  constexpr std::array keys{"lp", "xlp", "head_lp", "tail_lp", "rects", "bb", "lwidth", "lheight"};
  return key.starts_with('_') || key.starts_with("font") || std::ranges::count(keys, key) > 0;
}

class DotParser {
 public:
  explicit DotParser(std::unique_ptr<ByteStream> stream) : in_(std::move(stream)), records_(in_.file()) {}

  GraphRecords parse() && {
    records_.set_multigraph();
    for (skip_blanks(); !in_.rest().empty(); accept(";")) {
      is_strict_ = accept_word("strict");
      is_undirected_ = accept_word("graph");
      if (!is_undirected_ && !accept_word("digraph")) in_.fail_expecting("graph or digraph");
      graph_ = records_.add_graph(in_.rest().starts_with('{') ? "" : identifier(), in_.line());
      nodes_.clear();
      edges_.clear();
      clusters_.clear();
      block({}, 0);
    }
    return std::move(records_);
  }

 private:
  using Settings = std::map<std::string, std::string>;
  using Names = std::vector<std::string>;
  struct Scope {
    Settings node{};
    Settings edge{};
    Names clusters{};  ///< the outermost first
  };

  static bool is_in_name(char letter) {
    const auto code = static_cast<unsigned char>(letter);
    return code >= 0x80 || std::isalnum(code) != 0 || letter == '_' || letter == '.';
  }

  void skip_blanks() {
    for (in_.skip_space(); in_.rest().starts_with("//") || in_.rest().starts_with("/*"); in_.skip_space())
      in_.take_until(in_.take(2) == "//" ? "\n" : "*/", "a comment");
  }

  bool accept(std::string_view mark) {
    const bool found = in_.accept(mark);
    skip_blanks();
    return found;
  }

  void expect(std::string_view mark) {
    if (!accept(mark)) in_.fail_expecting(mark);
  }

  bool accept_word(std::string_view word) {
    const std::string_view rest = in_.rest();
    if (rest.size() <= word.size() || is_in_name(rest[word.size()]) || lower_case(rest.substr(0, word.size())) != word)
      return false;
    return accept(rest.substr(0, word.size()));
  }

  std::string identifier() {
    const int64_t opened = in_.line();
    const auto next_letter = [&] {
      if (in_.rest().empty()) fail("{}:{}: a quote or < opens here and never closes.", in_.file(), opened);
      return in_.take(1)[0];
    };
    std::string text;
    if (in_.accept("<")) {
      for (int64_t depth = 1; depth > 0;) {
        text += next_letter();
        depth += text.back() == '<' ? 1 : text.back() == '>' ? -1 : 0;
      }
      text.pop_back();
    } else if (in_.accept("\"")) {
      for (bool goes_on = true; goes_on; goes_on = accept("+") && in_.accept("\"")) {
        while (!in_.accept("\"")) {
          if (in_.accept("\\\n")) continue;
          if (in_.rest().starts_with("\\\\"))
            text += next_letter();
          else if (in_.rest().starts_with("\\\""))
            in_.take(1);
          text += next_letter();
        }
        skip_blanks();
      }
    } else {
      if (in_.accept("-")) text = "-";
      text += in_.take_while(is_in_name);
      // Python's writers leave 1e-05 unquoted.
      if (text.ends_with('e') && parse_real(text + "0") && in_.rest().find_first_of("+-") == 0 &&
          in_.rest().substr(1, 1).find_first_of("0123456789") == 0) {
        text += in_.take(1);
        text += in_.take_while(is_in_name);
      }
      if (text.empty() || text == "-") in_.fail_expecting("a name");
    }
    skip_blanks();
    return text;
  }

  /// Any number of lists in brackets, over what was set before.
  Settings attributes(Settings settings) {
    while (accept("[")) {
      while (!accept("]")) {
        const std::string key = identifier();
        const std::string value = accept("=") ? identifier() : "true";
        if (!is_geometry(key) && value != "\\N") settings[key] = value;
        if (!accept(",")) accept(";");
      }
    }
    if (settings.erase("pos") > 0) {
      settings.erase("width");
      settings.erase("height");
    }

    return settings;
  }

  void set_all(Level level, int64_t row, const Settings& settings) {
    for (const auto& [key, value] : settings) records_.set(level, row, key, value);
  }

  /// Returns the nodes that it names.
  Names block(Scope scope, int64_t depth) {
    limit::check_nesting(depth, in_.file(), in_.line());
    expect("{");
    Names members;
    for (; !accept("}"); accept(";")) {
      if (accept_word("node")) {
        scope.node = attributes(scope.node);
      } else if (accept_word("edge")) {
        scope.edge = attributes(scope.edge);
      } else if (accept_word("graph")) {
        if (const Settings own = attributes({}); depth == 0) set_all(Level::graph, graph_, own);
      } else {
        statement(scope, depth, members);
      }
    }
    std::set<std::string> seen;
    std::erase_if(members, [&](const std::string& name) { return !seen.insert(name).second; });
    return members;
  }

  /// A subgraph, or nodes between commas. Nothing if it turns out to be `key = value`.
  std::optional<Names> endpoint(const Scope& scope, int64_t depth) {
    if (const bool is_named = accept_word("subgraph"); is_named || in_.rest().starts_with('{')) {
      Scope inner = scope;
      if (std::string name = in_.rest().starts_with('{') ? "" : identifier(); name.starts_with("cluster"))
        inner.clusters.push_back(std::move(name));
      return block(std::move(inner), depth + 1);
    }
    Names names;
    for (bool goes_on = true; goes_on; goes_on = accept(",")) {
      const int64_t line = in_.line();
      const std::string& name = names.emplace_back(identifier());
      if (accept("=")) {
        if (std::string value = identifier(); depth == 0) records_.set(Level::graph, graph_, name, std::move(value));
        return std::nullopt;
      }
      while (accept(":")) identifier();  // a port
      const auto [node, is_new] = nodes_.try_emplace(name);
      if (is_new) set_all(Level::node, node->second = records_.add_node(name, line), scope.node);
      put_in_cluster(node->second, scope.clusters);
    }
    return names;
  }

  /// As in Graphviz, a node stays in its first cluster, or goes into one within that.
  void put_in_cluster(int64_t node, const Names& clusters) {
    Names& own = clusters_[node];
    if (clusters.size() <= own.size() || !std::equal(own.begin(), own.end(), clusters.begin())) return;
    own = clusters;
    records_.set(Level::node, node, "cluster", own.back());
  }

  void statement(const Scope& scope, int64_t depth, Names& members) {
    const int64_t line = in_.line();
    std::vector<Names> chain;
    for (bool goes_on = true; goes_on; goes_on = accept("->") || accept("--")) {
      std::optional<Names> names = endpoint(scope, depth);
      if (!names && chain.empty()) return;
      if (!names) in_.fail_expecting("a node");
      members.insert(members.end(), names->begin(), names->end());
      chain.push_back(std::move(*names));
    }
    Settings settings = attributes(chain.size() > 1 ? scope.edge : Settings());
    if (chain.size() > 1) settings.erase("key");  // it only tells parallel edges apart
    for (size_t i = 0; chain.size() == 1 && i < chain[0].size(); ++i)
      set_all(Level::node, nodes_[chain[0][i]], settings);
    for (size_t link = 1; link < chain.size(); ++link) {
      for (const std::string& source : chain[link - 1]) {
        for (const std::string& target : chain[link]) set_all(Level::edge, edge(source, target, line), settings);
      }
    }
  }

  int64_t edge(const std::string& source, const std::string& target, int64_t line) {
    if (!is_strict_) return records_.add_edge(source, target, is_undirected_, line);
    std::pair ends(nodes_[source], nodes_[target]);
    if (is_undirected_ && ends.first > ends.second) std::swap(ends.first, ends.second);
    const auto [entry, is_new] = edges_.try_emplace(ends);
    return is_new ? entry->second = records_.add_edge(source, target, is_undirected_, line) : entry->second;
  }

  Scanner in_;
  GraphRecords records_;
  bool is_strict_ = false;
  bool is_undirected_ = false;
  int64_t graph_ = 0;
  std::unordered_map<std::string, int64_t> nodes_;
  std::unordered_map<int64_t, Names> clusters_;
  std::map<std::pair<int64_t, int64_t>, int64_t> edges_;  // of a strict graph
};

}  // namespace

Dataset read_dot(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  return DotParser(std::move(stream)).parse().build(options);
}

}  // namespace graphfit
