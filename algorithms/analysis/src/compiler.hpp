#pragma once

// The Compiler gives a document's names their meaning. A definition is compiled where it is first used, so it runs only
// for the events that have passed the cuts so far, and one that nothing uses reads no column.

#include "document.hpp"
#include "planner.hpp"

#include <thresher/analysis/definition.hpp>
#include <thresher/events/names.hpp>

namespace thresher::analysis {

using events::ColumnKey;
using events::scalar_key;

/// Returns the type of the numbers in such a buffer.
NumberType type_of(OperandKind type);

/// Holds what an expression stands for.
struct Value {
  enum class Kind : std::uint8_t { real, integer, boolean, object, candidate, vector, record, string };

  Kind kind = Kind::real;
  /// A number has one node, an object its index, and a candidate its members' indices. A string or a record has none.
  std::vector<NodeId> nodes{};
  std::vector<int> collections{};
  std::vector<std::string> members{};
  /// This holds a string, or the name of a record.
  std::string word{};
  /// A list may count only in part. This leads from its variables to the test that picks that part.
  std::map<std::vector<int>, NodeId> masks{};

  bool is_number() const { return kind <= Kind::boolean; }
  NodeId node() const { return nodes.front(); }
};

/// Names a kind of value for a message.
char const* describe(Value::Kind kind);

/// Describes a collection of the input, or one that the analysis derives from others.
struct Collection {
  enum class Kind : std::uint8_t { input, part, joined, extended };

  Kind kind;
  std::string name;
  int list;
  std::vector<std::string> fields{};
  int first = -1;
  int second = -1;
  /// This is an input's key, or that of the field that an extension adds.
  std::string key{};
  /// This is that field's value for the object `Member{own}`.
  Value added{};
  int own = -1;
  /// An optional input that no file has takes any field.
  bool is_absent = false;
  int inputs = 1;
  /// Its name loops over this. Collections that differ only in their fields share it, and so go object by object.
  int variable = -1;
};

class CorrectionSet;
struct CorrectionWriter;

/// Holds what all compilations of one analysis share, so that a large file is read once for all samples.
struct Surroundings {
  ReadFile read;
  std::map<std::filesystem::path, std::shared_ptr<CorrectionSet const>> corrections{};
};

/// Compiles one Document for the inputs that the schema describes.
class Compiler {
 public:
  static constexpr int max_depth = 500;
  static constexpr int max_joined = 16;
  static constexpr std::size_t max_tables = 8192;

  /// `sample` is null for an analysis that has none.
  Compiler(Document const& document, Schema const& schema, Surroundings& shared, Sample const* sample);
  Compiled run(bool sums_weights);

 private:
  /// Holds the names that an expression has to itself.
  struct Scope {
    std::map<std::string, Value> names{};
    /// Those names stand for this variable.
    int variable = -1;
    /// The fields of this collection need no prefix.
    int collection = -1;
  };

  /// Says what is being compiled.
  struct Site {
    Text const* text;
    std::size_t offset;
    Scope const* scope;
    /// What is compiled here matters only for the objects that pass this test. With -1, it matters for all.
    NodeId gate = -1;
  };

  /// Names a column or a collection's offsets that the analysis reads, and says where it was first named.
  struct Input {
    ColumnKey key;
    int buffer;
    Text named;
    std::size_t offset;
    bool is_optional = false;
  };

  /// Holds a variation. Its replacements go by the names of values, or by `name_of_column`.
  struct Varied {
    std::string name;
    std::map<std::string, Expression const*> replacements{};
    bool has_effect = false;
  };

  /// Holds something that was made in a context, from these values and columns.
  struct Version {
    int context;
    /// This is null unless a variation has replaced one of them.
    Varied const* variation;
    std::set<std::string> reads;
    Value value;
  };

  /// Holds the values that go into some layers of a histogram, and an `entry` for each of those.
  struct Filling {
    int context = 0;
    /// This test on objects is -1 if there is none.
    NodeId where = -1;
    std::vector<NodeId> values{};
    std::vector<NodeId> entries{};
    /// This is the first entry's.
    NodeId weight = -1;
    /// Its statement has so many nodes.
    int size = 0;
  };

  using Arguments = std::vector<Value>;

  InputError mistake(std::string const& cause) const { return site_.text->mistake(cause, site_.offset); }

  // These are in compiler.cpp, and add what the analysis gives.
  void check_unused_definitions();
  void add_table(Document::Table const& table);
  /// Adds a dataset with a value for each object of `list`, and returns the statement that stores one.
  NodeId output(std::string const& path, Value const& value, NodeId index, int list);

  // These are in histograms.cpp, and add cuts and histograms. A null region stands for the cuts that all share.
  /// Returns the buffer of the first layer, which the others follow.
  int add_bins(Recipe::Histogram histogram);
  NodeId entry(int layer, NodeId weight);
  /// Returns the statement that finds the bin of the values, and adds the entries to it.
  NodeId fill(std::vector<NodeId> values, std::span<NodeId const> entries);
  void add_to_bin(int layer, std::size_t bin, NodeId weight);
  NodeId event_weight();
  void add_generator_weights();
  void start_cut_flow();
  void enter_where(NodeId test);
  /// Evaluates it once for all the variations that do not touch it.
  Value shared_value(Expression const& expression);
  void enter_region(Document::Region const* region);
  std::optional<Filling> filling_of(Document::Histogram const& histogram, int layer);
  NodeId statement_of(Filling const& filling);
  void add_histogram(Document::Histogram const& histogram, Document::Region const* region);
  void add_region(Document::Region const* region);

  // These are in variations.cpp, and know what each variation can share.
  static std::string name_of_column(ColumnKey const& key);
  std::optional<ColumnKey> column_named(std::string const& name) const;
  std::string replaced_by(Text const& name) const;
  void index_variations();
  /// Notes that a value or a column is read. Returns what the present variation puts in its place, or null.
  Expression const* read_or_replace(std::string const& name);
  Varied const* variation_touching(std::set<std::string> const& reads) const;
  Value const* recall(std::string const& key);
  /// Makes it once for this context.
  Value remember(std::string const& key, std::function<Value()> const& make);
  Value varied_column(ColumnKey const& key, Expression const& replacement, NodeId index);

  // These are in skim.cpp. The first returns the skim's form.
  std::string add_skim(Document::Table const& skim);
  /// Gives a name of the input one dot at most, so `hits.pos.x` becomes `hits.pos_x`.
  Syntax with_one_dot(Syntax syntax);
  void add_skim_scalars(std::string const& group, Value const& owner, std::vector<std::string>& fields);
  void add_skim_list(std::string const& group, Value const& owner, std::vector<std::string> const& fields);

  // These are in definitions.cpp, and resolve names.
  void index_names();
  /// Returns null where the weight is 1.
  Expression const* weight_expression() const;
  Value named(std::string const& name);
  std::optional<Value> defined(std::string const& name);
  std::optional<Value> from_input(std::string const& name);
  std::vector<std::string> known_names() const;
  Value objects(Document::Objects const& objects);
  Value candidates(Document::Candidates const& candidates);
  Value event_value(Expression const& expression);
  int collection_named(Text const& name, Document::Objects const* user);
  /// Stores a number for each event, or for each object of `collection`, and returns its load.
  NodeId stored(NodeId node, bool may_miss, int collection = -1);
  Value for_own_object(Expression const& expression, std::string const& name, int collection, int from, int own);

  // These are in inputs.cpp, and keep track of what is read.
  int input_collection(std::string const& name, bool is_optional);
  Value stored_input(ColumnKey const& key, int list, NodeId index);
  Document::Default const* default_of(std::string const& key) const;
  Value input(ColumnKey const& key, int list, NodeId index);
  std::string key_of_scalar(std::string const& name) const;
  /// Returns the key of the scalar, if an input has it or it has a default.
  std::optional<std::string> scalar_named(std::string const& name) const;
  std::optional<Value> scalar(std::string const& name);
  /// Lists the scalars whose names begin with `record`, as `pt` and `phi` for `MET`.
  std::vector<std::string> members_of(std::string const& record) const;
  void add_requests();

  // These are in collections.cpp, and deal with objects and their fields.
  int add_collection(Collection collection);
  int derive(Collection::Kind kind, int parent, int list);
  int join(int first, int second);
  /// Adds to the exact keys those of the input's fields that the collection has several of under this key.
  void note_spellings(int collection, std::string const& key);
  /// `siblings` are the names of all the fields that are being added.
  int extend(int parent, std::string const& name, Value const& added, int own,
             std::vector<std::string> const& siblings = {});
  std::optional<Value> field(int collection, std::string const& name, NodeId index);
  /// Returns the fields of an object whose names begin with `name`, as `pos` stands for `pos_x` and `pos_y`.
  std::optional<Value> record_within(int collection, std::string const& name, NodeId index) const;
  std::optional<Value> joined_field(int collection, std::string const& name);
  Value each_of(int collection);
  /// Turns the objects of a list of plain numbers into those numbers, and leaves any other value as it is.
  Value as_numbers(Value value);
  Value attribute(Value const& value, std::string const& name);
  NodeId vector_of(Value const& value);
  NodeId vector_of(int collection, NodeId index, bool is_combined);

  // These are in expressions.cpp, and apply operators.
  Value evaluate(Expression const& expression, Scope const& scope = {{}, -1, -1});
  Value evaluate(Syntax const& syntax);
  /// Returns the value of a `where`, `and` or `or` whose first operand decides it for the whole sample.
  std::optional<Value> decided(Syntax const& syntax, Value const& first);
  /// Narrows the site's gate for the second operand of an `and`.
  void gate_by(Syntax const& syntax, Value const& first);
  Value evaluate_here(Syntax const& syntax, Arguments const& operands);
  Value chain(Syntax const& syntax, Arguments const& operands);
  /// Drops the masks, and makes the value missing where they do not hold.
  Value masked(Value value);
  Value unary(std::string const& word, Value const& operand);
  Value binary(std::string const& word, Value const& left, Value const& right);
  Value compare(std::string const& word, Value const& left, Value const& right);
  Value shift(std::string const& word, Value const& left, Value const& right);
  NodeId number(Value const& value) const;
  NodeId test(Value const& value) const;
  /// Returns what the nodes would loop over.
  std::vector<int> variables_in(std::span<NodeId const> nodes) const;
  /// Returns the value, which must not be a list, except over the variable `own`.
  Value single(Value value, int own = -1) const;

  // These are in matching.cpp, and pick objects out of lists.
  int indexed_variable(Value const& value) const;
  NodeId place_in_event(int list, NodeId index);
  bool is_index_column(NodeId node) const;
  Value subscript(Value value, Value const& index);
  Value slice(Value const& value, Value const& begin, Value const& end);
  Value nearest(Arguments const& arguments);

  // These are in pairing.cpp, and decide which objects of two lists go together.
  bool share_objects(int list, int other) const;
  std::set<int> changes_of_momentum(int collection) const;
  std::string name_of_list(int variable) const;
  NodeId identity(Op op, Value const& left, Value const& right);
  /// `result` is a function of two objects. Returns it for the pairs that count.
  Value of_pair(Value result, Value const& left, Value const& right);
  /// Adds to the candidates' test, which may be -1, that no object is two of their members.
  NodeId with_distinct_members(NodeId keep, Value const& candidates);
  /// Throws if the node would take all pairs of two lists that may be meant to go object by object.
  void expect_lined_up(NodeId node) const;
  /// Returns the buffers whose values the node can pass on unchanged, as `where` and `fill_none` do.
  std::set<int> origins_of(NodeId id) const;
  /// Throws if the index is known to count the objects of another list than the variable's.
  void expect_index_into(int variable, NodeId index) const;

  // These are in functions.cpp, and call the language's functions.
  Value call(std::string const& name, Arguments const& arguments);
  /// Returns the test, with this outcome wherever it depends on a missing value.
  NodeId resettled(NodeId test, bool outcome);
  NodeId filled(Value const& value, Value const& instead);
  Value kinematics(std::string const& name, Arguments const& arguments);
  Value normal(Arguments const& arguments);
  Value count(Value const& argument);
  Value reduction(std::string const& name, Value const& argument);
  Value reduce(Program::Step::Kind kind, NodeId node);

  // These are in corrections.cpp, and look values up in tables.
  std::filesystem::path file_named(std::string const& name);
  /// Returns the table's buffer.
  int add_table_of(std::vector<std::uint64_t> words);
  /// Applies the code that `write` gives, which is called once for each key.
  NodeId look_up(std::string const& key, std::function<CorrectionWriter()> const& write, std::vector<NodeId> inputs);
  NodeId category_of(NodeId value, std::vector<std::int64_t> const& categories);
  Value correction(Arguments const& arguments);

  // This is in luminosity.cpp.
  Value good_lumi(Arguments const& arguments);

  Document const& document_;
  Schema const& schema_;
  Surroundings& shared_;
  Sample const* sample_;
  bool has_weight_ = false;
  Compiled compiled_;
  Program program_;
  std::vector<Input> inputs_;
  Graph graph_;
  Planner planner_;
  std::deque<Collection> collections_;
  std::map<std::string, std::function<Value()>> definitions_;
  std::set<std::string> in_work_;
  std::map<std::string, std::vector<Version>> remembered_;
  std::deque<Varied> variations_;
  /// This variation is being compiled, or none.
  Varied const* varied_ = nullptr;
  /// What is being made has read these values and columns so far.
  std::set<std::string> reads_;
  std::map<std::pair<Varied const*, Document::Region const*>, int> region_contexts_;
  /// This is the buffer of the weighted cut flow.
  int flow_ = Program::none;
  /// The histograms so far have so many layers and cells.
  int layers_ = 0;
  std::int64_t cells_ = 0;
  /// Each is a call without its operands.
  std::map<std::string, Node> look_ups_;
  /// This leads from the variable of a collection to the one with which `nearest` goes through it.
  std::map<int, int> searches_;
  std::map<std::string, int> input_collections_;
  std::map<ColumnKey, int> input_buffers_;
  /// For each buffer with results of argmin or argmax, this has the loops whose turns those count.
  std::map<int, std::vector<Program::Loop>> ranked_loops_;
  /// For each buffer that holds a value or a field of joined objects, this has the `origins_of` what is stored there.
  std::map<int, std::set<int>> origins_;
  /// For the load of each test under [values], this has the test itself.
  std::map<NodeId, NodeId> stored_tests_;
  Text whole_file_;
  Site site_;
  int depth_ = 0;
};

}  // namespace thresher::analysis
