// This part of the Compiler evaluates corrections, and keeps the tables that they and other look-ups need.

#include "compiler.hpp"
#include "correction_set.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

namespace thresher::analysis {

std::filesystem::path Compiler::file_named(std::string const& name) {
  std::filesystem::path path = std::filesystem::path(document_.file->name).parent_path() / name;
  if (std::ranges::count(compiled_.files, path) == 0) compiled_.files.push_back(path);
  return path;
}

int Compiler::add_table_of(std::vector<std::uint64_t> words) {
  if (program_.tables.size() >= max_tables) throw mistake("with this, the analysis passes the limit of 8192 look-ups");
  program_.tables.push_back(std::move(words));
  program_.table_places.push_back(site_.text->place(site_.offset));
  return planner_.add_buffer(Program::Buffer::Kind::table, OperandKind::u64,
                             static_cast<int>(program_.tables.size()) - 1);
}

NodeId Compiler::look_up(std::string const& key, std::function<CorrectionWriter()> const& write,
                         std::vector<NodeId> inputs) {
  if (!look_ups_.contains(key)) {
    CorrectionWriter code = write();
    code.words.front() = static_cast<double>(program_.tables.size());
    std::vector<std::uint64_t> bits(code.words.size());
    std::ranges::transform(code.words, bits.begin(), [](double word) { return std::bit_cast<std::uint64_t>(word); });
    look_ups_[key] = {Node::Kind::call, Op::correct, {}, add_table_of(std::move(bits)), OperandKind::none, code.slots};
  }
  Node node = look_ups_.at(key);
  node.operands = std::move(inputs);
  return graph_.add(node);
}

NodeId Compiler::category_of(NodeId value, std::vector<std::int64_t> const& categories) {
  return look_up(fmt::format("{}", fmt::join(categories, " ")), [&] { return compile_categories(categories); },
                 {value});
}

Value Compiler::correction(Arguments const& arguments) {
  auto const is_text = [](Value const& value) { return value.kind == Value::Kind::string; };
  if (!is_text(arguments[0]) || !is_text(arguments[1]))
    throw mistake("correction takes the names of a file and of a correction in quotes, and then that one's inputs");
  auto const placed = [&](auto const& work) {
    try {
      return work();
    } catch (InputError const& fault) {
      throw mistake(fault.what());
    }
  };
  std::filesystem::path const path = file_named(arguments[0].word);
  std::string const& name = arguments[1].word;
  auto& set = shared_.corrections[path];
  if (!set) set = placed([&] { return std::make_shared<CorrectionSet const>(path, shared_.read); });
  auto const inputs = placed([&] { return set->inputs_of(name); });
  std::vector<std::string> described(inputs.size());
  std::ranges::transform(inputs, described.begin(),
                         [](auto const& input) { return fmt::format("{} ({})", input.name, input.type); });
  auto const refusal = [&](std::string const& cause) {
    return mistake(fmt::format("'{}' takes {}, but {}", name, list_names(described), cause));
  };
  if (inputs.size() != arguments.size() - 2) throw refusal(fmt::format("here it gets {}", arguments.size() - 2));
  std::vector<std::string> texts;
  std::vector<NodeId> numbers;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Value const& given = arguments[i + 2];
    if (is_text(given) != (inputs[i].type == "string") || (inputs[i].type == "int" && given.kind == Value::Kind::real))
      throw refusal(fmt::format("here {} is of another type", inputs[i].name));
    is_text(given) ? texts.push_back(given.word) : numbers.push_back(number(given));
  }
  std::string const key = fmt::format("{}\n{}\n{}", path.string(), name, fmt::join(texts, "\n"));
  return {Value::Kind::real,
          {look_up(key, [&] { return placed([&] { return set->compile(name, texts); }); }, numbers)}};
}

}  // namespace thresher::analysis
