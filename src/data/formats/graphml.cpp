// Boost.Graph's reader needs a type for every key, which yEd's files lack, and knows no line numbers.

#include "core/fail.h"
#include "core/text.h"
#include "data/formats/formats.h"
#include "data/formats/xml.h"
#include "data/tables/records.h"

namespace graphfit {
namespace {

class GraphmlParser final : public XmlListener {
 public:
  explicit GraphmlParser(std::string file) : file_(std::move(file)), records_(file_) { records_.set_multigraph(); }

  GraphRecords take() && { return std::move(records_); }

 private:
  struct Key {
    std::string name;  ///< empty for the drawing data of yEd
    std::string domain;
    std::string type;
  };
  struct Element {
    std::string name;
    std::optional<Level> level{};  ///< of the nearest node, edge or graph
    int64_t row = 0;
    bool is_undirected = false;
    bool is_content = false;  ///< inside data, where any XML may stand
    std::string text{};
  };

  /// Keys of different levels may share an id.
  Key& key_for(const std::string& id, std::optional<Level> level) {
    if (const auto own = keys_.find({id, level ? name_of(*level) : ""}); own != keys_.end()) return own->second;
    const auto any = keys_.lower_bound({id, ""});
    return any != keys_.end() && any->first.first == id ? any->second : keys_[{id, ""}] = {id, "", ""};
  }

  void open(const XmlTag& tag) override {
    Element own;
    if (!open_.empty())
      own = {"", open_.back().level, open_.back().row, open_.back().is_undirected, open_.back().is_content};
    own.name = tag.name;
    if (own.is_content) return open_.push_back(own);

    if (own.name == "key") {
      key_ = &(keys_[{tag.get("id"), tag.get("for")}] = {tag.get("attr.name"), tag.get("for"), tag.get("attr.type")});
      if (key_->name.empty() && tag.get("yfiles.type").empty()) key_->name = tag.get("id");
    } else if (own.name == "graph") {
      own.is_undirected = tag.get("edgedefault") == "undirected";
      // The nodes of a group belong to the graph around it.
      own.row = is_in_graph() ? -1 : records_.add_graph(tag.get("id"), tag.line);
      own.level = Level::graph;
    } else if (own.name == "node") {
      own.level = Level::node;
      own.row = records_.add_node(tag.get("id"), tag.line);
    } else if (own.name == "edge") {
      const std::string directed = tag.get("directed");
      own.level = Level::edge;
      own.row =
          records_.add_edge(tag.get("source"), tag.get("target"),
                            directed.empty() ? own.is_undirected : directed == "false" || directed == "0", tag.line);
    } else if (own.name == "hyperedge") {
      fail("{}:{}: has a hyperedge. Write it as a node with an edge to each member.", file_, tag.line);
    } else if (own.name == "data") {
      key_ = &key_for(tag.get("key"), own.level);
    } else if (own.name == "port") {
      own.level.reset();
    }
    own.is_content = own.name == "data" || own.name == "default";
    open_.push_back(own);
  }

  bool is_in_graph() const { return std::ranges::count(open_, "graph", &Element::name) > 0; }

  void add_text(std::string_view text) override {
    if (!open_.empty() && open_.back().is_content) open_.back().text += text;
  }

  void close() override {
    const Element own = std::move(open_.back());
    open_.pop_back();
    if (!own.is_content || key_ == nullptr) return;
    const std::string text(trim(own.text));
    const bool has_owner = own.level && own.row >= 0;
    if ((own.name == "NodeLabel" || own.name == "EdgeLabel") && has_owner && !text.empty() && !has_own_label())
      records_.set(*own.level, own.row, "label", text, GraphRecords::Kind::string);
    if (open_.back().is_content || key_->name.empty() || text.empty()) return;
    using enum GraphRecords::Kind;
    const auto kind = key_->type == "string" ? string : key_->type == "boolean" ? truth : plain;
    const std::string value = key_->type == "boolean" ? lower_case(text) : text;
    if (own.name == "data" && has_owner) records_.set(*own.level, own.row, key_->name, value, kind);
    for (const Level level : {Level::node, Level::edge, Level::graph}) {
      if (own.name == "default" && (key_->domain == name_of(level) || key_->domain == "all" || key_->domain.empty()))
        records_.set_default(level, key_->name, value, kind);
    }
  }

  bool has_own_label() const {
    return std::ranges::any_of(keys_, [](const auto& key) { return key.second.name == "label"; });
  }

  std::string file_;
  GraphRecords records_;
  std::map<std::pair<std::string, std::string>, Key> keys_;  // by id and level
  Key* key_ = nullptr;
  std::vector<Element> open_;
};

}  // namespace

Dataset read_graphml(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  GraphmlParser parser(stream->name());
  read_xml(std::move(stream), "graphml", "GraphML", parser);
  return std::move(parser).take().build(options);
}

}  // namespace graphfit
