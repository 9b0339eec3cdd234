// On Expat. Boost.Graph's reader needs a type for every key, which yEd's files lack, and knows no line numbers.

#include <expat.h>

#include <span>
#include "core/text.h"
#include "data/formats/formats.h"
#include "data/tables/records.h"
#include "io/limits.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

class GraphmlParser {
 public:
  explicit GraphmlParser(std::string file) : file_(std::move(file)), records_(file_) {
    if (!parser_) throw std::bad_alloc();
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), guarded<&GraphmlParser::open, const char*, const char**>,
                          guarded<&GraphmlParser::close, const char*>);
    XML_SetCharacterDataHandler(parser_.get(), guarded<&GraphmlParser::add_text, const char*, int>);
  }

  GraphRecords parse(std::string_view text) && {
    constexpr size_t piece = 1 << 26;
    skipped_lines_ = std::count(text.begin(), trim(text).begin(), '\n');  // XML allows none before its declaration
    for (text = trim(text);; text.remove_prefix(piece)) {
      const bool is_last = text.size() <= piece;
      const std::span<const char> next = std::span(text).first(std::min(piece, text.size()));
      const auto status = XML_Parse(parser_.get(), next.data(), static_cast<int>(next.size()), is_last ? 1 : 0);
      if (failure_) std::rethrow_exception(failure_);
      if (status != XML_STATUS_OK)
        fail("{}:{}: is not valid XML: {}.", file_, line(), XML_ErrorString(XML_GetErrorCode(parser_.get())));
      if (is_last) return std::move(records_);
    }
  }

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

  /// No exception may pass through Expat.
  template <auto Handle, class... Arguments>
  static void guarded(void* user, Arguments... arguments) {
    auto& self = *static_cast<GraphmlParser*>(user);
    try {
      if (!self.failure_) (self.*Handle)(arguments...);
    } catch (const std::exception&) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  int64_t line() const { return skipped_lines_ + static_cast<int64_t>(XML_GetCurrentLineNumber(parser_.get())); }

  void open(const char* qualified, const char** attributes) {
    const auto get = [&](std::string_view name) -> std::string {
      for (const char** pair = attributes; *pair != nullptr; pair += 2) {
        if (name == pair[0]) return pair[1];
      }
      return "";
    };
    const std::string_view name(qualified);
    Element own;
    if (!open_.empty())
      own = {"", open_.back().level, open_.back().row, open_.back().is_undirected, open_.back().is_content};
    own.name = name.substr(name.find(':') + 1);
    if (open_.empty() && own.name != "graphml")
      fail("{}:{}: is XML, but not GraphML: it starts with <{}>.", file_, line(), own.name);
    limit::check_nesting(std::ssize(open_), file_, line());

    if (own.is_content) return open_.push_back(own);

    if (own.name == "key") {
      key_ = &(keys_[get("id")] = {get("attr.name"), get("for"), get("attr.type")});
      if (key_->name.empty() && get("yfiles.type").empty()) key_->name = get("id");
    } else if (own.name == "graph") {
      own.is_undirected = get("edgedefault") == "undirected";
      // The nodes of a group belong to the graph around it.
      own.row = is_in_graph() ? -1 : records_.add_graph(get("id"), line());
      own.level = Level::graph;
    } else if (own.name == "node") {
      own.level = Level::node;
      own.row = records_.add_node(get("id"), line());
    } else if (own.name == "edge") {
      const std::string directed = get("directed");
      own.level = Level::edge;
      own.row =
          records_.add_edge(get("source"), get("target"),
                            directed.empty() ? own.is_undirected : directed == "false" || directed == "0", line());
    } else if (own.name == "hyperedge") {
      fail("{}:{}: has a hyperedge. Write it as a node with an edge to each member.", file_, line());
    } else if (own.name == "data") {
      key_ = &keys_.try_emplace(get("key"), Key{get("key"), "", ""}).first->second;
    } else if (own.name == "port") {
      own.level.reset();
    }
    own.is_content = own.name == "data" || own.name == "default";
    open_.push_back(own);
  }

  bool is_in_graph() const { return std::ranges::count(open_, "graph", &Element::name) > 0; }

  void add_text(const char* text, int length) {
    if (!open_.empty() && open_.back().is_content) open_.back().text.append(text, length);
  }

  void close(const char* /*name*/) {
    const Element own = std::move(open_.back());
    open_.pop_back();
    if (!own.is_content || key_ == nullptr) return;
    const std::string text(trim(own.text));
    const bool has_owner = own.level && own.row >= 0;
    if ((own.name == "NodeLabel" || own.name == "EdgeLabel") && has_owner && !text.empty() && !has_own_label())
      records_.set(*own.level, own.row, "label", text, GraphRecords::Kind::string);
    if (open_.back().is_content || key_->name.empty() || text.empty()) return;
    const auto kind = key_->type == "string" ? GraphRecords::Kind::string : GraphRecords::Kind::plain;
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
  // The text is UTF-8 by now, whatever its declaration says.
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate("UTF-8"), &XML_ParserFree};
  std::exception_ptr failure_;
  int64_t skipped_lines_ = 0;
  std::map<std::string, Key> keys_;
  Key* key_ = nullptr;
  std::vector<Element> open_;
};

}  // namespace

Dataset read_graphml(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  GraphmlParser parser(stream->name());
  GraphRecords records = std::move(parser).parse(read_text(std::move(stream)));
  return std::move(records).build(options);
}

}  // namespace graphfit
