#include "syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

namespace thresher::analysis {
namespace {

using SyntaxKind = Syntax::Kind;

constexpr std::string_view digits = "0123456789";
constexpr std::string_view word_characters = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

constexpr int of_not = 3;
constexpr int of_comparison = 4;
constexpr int of_sign = 10;

/// Returns 0 for anything but a binary operator.
int precedence_of(std::string_view token) {
  static std::map<std::string_view, int> const table{
      {"or", 1}, {"and", 2}, {"<", 4}, {"<=", 4}, {">", 4}, {">=", 4}, {"==", 4}, {"!=", 4}, {"|", 5},  {"&", 6},
      {"<<", 7}, {">>", 7},  {"+", 8}, {"-", 8},  {"*", 9}, {"/", 9},  {"//", 9}, {"%", 9},  {"**", 11}};
  auto const found = table.find(token);
  return found == table.end() ? 0 : found->second;
}

/// Returns 16 or 2 for a whole number such as 0x2000 or 0b110, and 10 for any other word.
int base_of(std::string_view word) {
  auto const is_of = [&](std::string_view letters, std::string_view own_digits) {
    return word.size() > 2 && word[0] == '0' && letters.find(word[1]) != std::string_view::npos &&
           word.find_first_not_of(own_digits, 2) == std::string_view::npos;
  };
  return is_of("xX", "0123456789abcdefABCDEF") ? 16 : is_of("bB", "01") ? 2 : 10;
}

/// Reads one expression token by token, and builds its tree.
class Parser {
 public:
  explicit Parser(Text const& text) : text_(text), all_(text.value) { advance(); }

  Syntax whole() {
    Syntax syntax = expression(1);
    if (!token_.empty()) throw unexpected("an operator");
    return syntax;
  }

 private:
  std::size_t length_of_token(std::string_view rest) const {
    if (rest.empty()) return 0;
    if (rest.find_first_of("'\"") == 0) {
      if (rest.find(rest.front(), 1) == std::string_view::npos)
        throw text_.mistake("this string does not end", offset_);
      return rest.find(rest.front(), 1) + 1;
    }
    if (is_number(rest)) {
      double ignored = 0;
      auto const length =
          static_cast<std::size_t>(std::from_chars(rest.data(), rest.data() + rest.size(), ignored).ptr - rest.data());
      return std::min(rest.find_first_not_of(word_characters, length), rest.size());
    }
    if (rest.find_first_of(word_characters) == 0) return std::min(rest.find_first_not_of(word_characters), rest.size());
    constexpr std::array<std::string_view, 10> doubled{"<<", ">>", "<=", ">=", "==", "!=", "//", "**", "&&", "||"};
    if (std::ranges::count(doubled, rest.substr(0, 2)) > 0) return 2;
    std::size_t length = 1;
    while (length < rest.size() && (rest[length] & 0xC0) == 0x80) ++length;
    return length;
  }

  static bool is_number(std::string_view token) {
    return token.find_first_of(digits) == (token.starts_with('.') ? 1 : 0);
  }

  std::string_view advance() {
    std::string_view const taken = token_;
    offset_ = std::min(all_.find_first_not_of(" \t\r\n", offset_ + token_.size()), all_.size());
    token_ = all_.substr(offset_, length_of_token(all_.substr(offset_)));
    return taken;
  }

  InputError unexpected(char const* wanted) const {
    static std::map<std::string_view, char const*> const remedies{
        {"&&", "and"}, {"||", "or"}, {"!", "not"}, {"^", "**"}, {"=", "==, and no axis"}, {"if", "where(test, a, b)"}};
    auto const remedy = remedies.find(token_);
    if (remedy != remedies.end())
      return text_.mistake(fmt::format("there is no '{}'; write '{}'", token_, remedy->second), offset_);
    return text_.mistake(fmt::format("{} is needed, but {}", wanted,
                                     token_.empty() ? "the expression ends" : fmt::format("here is '{}'", token_)),
                         offset_);
  }

  void expect(char const* token) {
    if (token_ != token) throw unexpected(fmt::format("'{}'", token).c_str());
    advance();
  }

  void check_depth(int depth) const {
    if (depth > Syntax::max_depth)
      throw text_.mistake(fmt::format("this nests deeper than the limit of {}", Syntax::max_depth), offset_);
  }

  void add(Syntax& parent, Syntax operand) const {
    check_depth(parent.depth = std::max(parent.depth, operand.depth + 1));
    parent.operands.push_back(std::move(operand));
  }

  /// Takes this token as the word of something that has `operand` first.
  Syntax around(SyntaxKind kind, Syntax operand) {
    Syntax parent = leaf(kind);
    add(parent, std::move(operand));
    return parent;
  }

  Syntax leaf(SyntaxKind kind) {
    std::size_t const offset = offset_;
    return {kind, offset, std::string(advance())};
  }

  Syntax expression(int least) {
    check_depth(++nesting_);
    Syntax left = prefixed(least);
    for (int precedence = precedence_of(token_); precedence >= least; precedence = precedence_of(token_)) {
      if (precedence != of_comparison) {
        left = around(SyntaxKind::operation, std::move(left));
        add(left, expression(left.word == "**" ? of_sign : precedence + 1));
        continue;
      }
      Syntax chain{SyntaxKind::comparisons, offset_};
      add(chain, std::move(left));
      while (precedence_of(token_) == of_comparison) {
        add(chain, leaf(SyntaxKind::name));
        add(chain, expression(of_comparison + 1));
      }
      left = std::move(chain);
    }
    --nesting_;
    return left;
  }

  Syntax prefixed(int least) {
    bool const is_sign = token_ == "-" || token_ == "+" || token_ == "~";
    if (is_sign || (token_ == "not" && least <= of_not)) {
      Syntax operation = leaf(SyntaxKind::operation);
      add(operation, expression(is_sign ? of_sign : of_not));
      return operation;
    }
    Syntax left = primary();
    while (token_ == "." || token_ == "[") {
      if (token_ == "[") {
        left = around(SyntaxKind::index, std::move(left));
        subscript(left);
        continue;
      }
      advance();
      if (!is_identifier(token_)) throw unexpected("a name");
      left = around(SyntaxKind::attribute, std::move(left));
      if (token_ == "(")
        throw text_.mistake(fmt::format("there are no modules or methods; write {}(...)", left.word), left.offset);
    }
    return left;
  }

  /// Reads an index or a slice, and its closing bracket.
  void subscript(Syntax& parent) {
    auto const bound = [&](char const* after, double instead) {
      return token_ == after ? Syntax{.kind = SyntaxKind::integer, .offset = offset_, .number = instead}
                             : expression(1);
    };
    add(parent, bound(":", 0));
    if (token_ == ":") {
      parent.kind = SyntaxKind::slice;
      advance();
      if (token_ != ":") add(parent, bound("]", 0x1p52));
      if (token_ == ":") throw text_.mistake("a slice has no step; to reverse a list, sort it", offset_);
    }
    expect("]");
  }

  Syntax primary() {
    if (token_ == "(") {
      advance();
      Syntax inner = expression(1);
      expect(")");
      return inner;
    }
    if (is_number(token_) && !is_name(token_)) return number();
    if (token_.find_first_of("'\"") == 0) {
      Syntax string = leaf(SyntaxKind::string);
      string.word = string.word.substr(1, string.word.size() - 2);
      return string;
    }
    if (!is_name(token_) || token_ == "not" || precedence_of(token_) > 0) throw unexpected("a value");
    Syntax name = leaf(SyntaxKind::name);
    if (token_ != "(") return name;
    name.kind = SyntaxKind::call;
    do {
      advance();
      add(name, expression(1));
    } while (token_ == ",");
    expect(")");
    return name;
  }

  Syntax number() {
    if (int const base = base_of(token_); base != 10) {
      Syntax number = leaf(SyntaxKind::integer);
      std::uint64_t bits = 0;
      auto const parsed = std::from_chars(number.word.data() + 2, number.word.data() + number.word.size(), bits, base);
      if (parsed.ec != std::errc{} || bits >> 53 != 0)
        throw text_.mistake("whole numbers are exact only below 2^53", number.offset);
      number.number = static_cast<double>(bits);
      return number;
    }
    Syntax number =
        leaf(token_.find_first_not_of(digits) == std::string_view::npos ? SyntaxKind::integer : SyntaxKind::real);
    char const* const end = number.word.data() + number.word.size();
    auto const parsed = std::from_chars(number.word.data(), end, number.number);
    if (parsed.ptr != end || parsed.ec != std::errc{})
      throw text_.mistake(fmt::format("'{}' is not a decimal number that a double holds", number.word), number.offset);
    if (number.kind == SyntaxKind::integer && number.number >= 0x1p53)
      throw text_.mistake("whole numbers are exact only below 2^53", number.offset);
    return number;
  }

  Text const& text_;
  std::string_view all_;
  std::string_view token_;
  std::size_t offset_ = 0;
  int nesting_ = 0;
};

}  // namespace

bool is_identifier(std::string_view word) {
  return !word.empty() && word.find_first_of(digits) != 0 &&
         word.find_first_not_of(word_characters) == std::string_view::npos;
}

bool is_name(std::string_view word) {
  if (word.find_first_of(digits) != 0) return is_identifier(word);
  double ignored = 0;
  char const* const end = word.data() + word.size();
  // With only digits and underscores, it is a number as Python writes it, which deserves its own message.
  return word.find_first_not_of(word_characters) == std::string_view::npos && base_of(word) == 10 &&
         word.find_first_not_of("0123456789_") != std::string_view::npos &&
         std::from_chars(word.data(), word.data() + word.size(), ignored).ptr != end;
}

Syntax Syntax::parse(Text const& text) {
  if (text.value.size() > max_length)
    throw text.mistake(fmt::format("this is longer than the limit of {} characters", max_length));
  return Parser(text).whole();
}

}  // namespace thresher::analysis
