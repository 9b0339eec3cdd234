// Gephi's own format. Its drawing data is left out, and of an attribute that changes in time, the last value counts.

#include "core/fail.h"
#include "core/text.h"
#include "data/formats/formats.h"
#include "data/formats/xml.h"
#include "data/tables/records.h"

namespace graphfit {
namespace {

class GexfParser final : public XmlListener {
 public:
  explicit GexfParser(std::string file) : file_(std::move(file)), records_(file_) { records_.set_multigraph(); }

  GraphRecords take() && { return std::move(records_); }

 private:
  struct Attribute {
    std::string title;
    GraphRecords::Kind kind;
  };
  struct Element {
    std::string name;
    Level level = Level::node;  ///< of the nearest node, edge or list of attributes
    int64_t row = -1;
    std::string text{};
  };

  static GraphRecords::Kind kind_of(const std::string& type) {
    using enum GraphRecords::Kind;
    if (type == "boolean") return truth;
    if (type == "string" || type == "liststring" || type == "anyURI") return string;
    return type.starts_with("list") ? list : plain;
  }

  static std::string spelt(const Attribute& attribute, const std::string& value) {
    return attribute.kind == GraphRecords::Kind::truth ? lower_case(value) : value;
  }

  void open(const XmlTag& tag) override {
    Element own = open_.empty() ? Element() : Element{"", open_.back().level, open_.back().row};
    own.name = tag.name;
    if (tag.name == "graph") {
      default_type_ = tag.get("defaultedgetype");
      records_.add_graph("", tag.line);
    } else if (tag.name == "attributes") {
      own.level = tag.get("class") == "edge" ? Level::edge : Level::node;
    } else if (tag.name == "attribute") {
      declared_ = &(attributes_[{own.level, tag.get("id")}] = {tag.get(tag.get("title").empty() ? "id" : "title"),
                                                               kind_of(tag.get("type"))});
    } else if (tag.name == "node") {
      own.level = Level::node;
      own.row = records_.add_node(tag.get("id"), tag.line);
      // A node's label is its name, and not a class.
      if (tag.get("label") != tag.get("id"))
        set_if_given(own, has_attribute(Level::node, "name") ? "caption" : "name", tag.get("label"),
                     GraphRecords::Kind::string);
    } else if (tag.name == "edge") {
      own.level = Level::edge;
      own.row = add_edge(tag);
      for (const auto& [key, column] : {std::pair("weight", "weight"), {"label", "label"}, {"kind", "type"}})
        set_if_given(own, column, tag.get(key), GraphRecords::Kind::plain);
    } else if (tag.name == "attvalue" && own.row >= 0) {
      add_value(own, tag);
    }
    open_.push_back(std::move(own));
  }

  int64_t add_edge(const XmlTag& tag) {
    const std::string type = tag.get("type").empty() ? default_type_ : tag.get("type");
    return records_.add_edge(tag.get("source"), tag.get("target"), type != "directed", tag.line);
  }

  void add_value(const Element& owner, const XmlTag& tag) {
    const std::string id = tag.get(tag.get("for").empty() ? "id" : "for");
    const auto found = attributes_.find({owner.level, id});
    if (found == attributes_.end() && id != "weight")
      fail("{}:{}: has a value for the {} attribute {}, which <attributes> does not declare.", file_, tag.line,
           name_of(owner.level), excerpt(id));
    const Attribute attribute = found == attributes_.end() ? Attribute{id, GraphRecords::Kind::plain} : found->second;
    if (attribute.title != "networkx_key")
      set_if_given(owner, attribute.title, spelt(attribute, tag.get("value")), attribute.kind);
  }

  void set_if_given(const Element& owner, const std::string& column, const std::string& value,
                    GraphRecords::Kind kind) {
    if (!value.empty()) records_.set(owner.level, owner.row, column, value, kind);
  }

  bool has_attribute(Level level, std::string_view title) const {
    return std::ranges::any_of(attributes_, [&](const auto& entry) {
      return entry.first.first == level && lower_case(entry.second.title) == title;
    });
  }

  void add_text(std::string_view text) override {
    if (open_.back().name == "default") open_.back().text += text;
  }

  void close() override {
    if (const Element& own = open_.back(); own.name == "default" && declared_ != nullptr)
      records_.set_default(own.level, declared_->title, spelt(*declared_, std::string(trim(own.text))),
                           declared_->kind);
    open_.pop_back();
  }

  std::string file_;
  GraphRecords records_;
  std::string default_type_;  // without one, edges are undirected
  std::map<std::pair<Level, std::string>, Attribute> attributes_;
  const Attribute* declared_ = nullptr;
  std::vector<Element> open_;
};

}  // namespace

Dataset read_gexf(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  GexfParser parser(stream->name());
  read_xml(std::move(stream), "gexf", "GEXF", parser);
  return std::move(parser).take().build(options);
}

}  // namespace graphfit
