#include "keel/parameter.hpp"

#include <charconv>
#include <cmath>
#include <optional>

#include "keel/message.hpp"

namespace keel {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view without_brackets(std::string_view text) {
  for (const std::string_view pair : {"[]", "<>", "()", "{}"}) {
    if (text.starts_with(pair[0]) && text.ends_with(pair[1])) {
      return trim(text.substr(1, text.size() - 2));
    }
  }
  return text;
}

/// Numbers between commas, or between spaces as numpy prints them. A mixture is refused, since
/// "0,5 0,5" has decimal commas.
template <class Number>
std::optional<std::vector<Number>> parse_list(std::string_view text) {
  text = without_brackets(trim(text));
  const std::string_view separators = text.find(',') != std::string_view::npos ? "," : kSpace;
  std::vector<Number> numbers;
  do {
    const size_t length = std::min(text.size(), text.find_first_of(separators));
    std::string_view item = trim(text.substr(0, length));
    if (item.starts_with('+') && !item.starts_with("+-")) item.remove_prefix(1);
    const char* first = item.data();
    const auto [end, error] = std::from_chars(first, first + item.size(), numbers.emplace_back());
    if (error != std::errc{} || end != first + item.size()) return std::nullopt;
    text = trim(text.substr(std::min(text.size(), length + 1)));
  } while (!text.empty());
  return numbers;
}

}  // namespace

Parameter parse_parameter(std::string_view text) {
  if (const auto numbers = parse_list<double>(text)) {
    return {{std::ssize(*numbers)}, {numbers->begin(), numbers->end()}};
  }
  const std::filesystem::path path = trim(text);
  std::error_code ignored;
  if (path.extension() != ".npy" && !exists(path, ignored)) {
    fail("'", text, "' is not a number, a list such as 0.5,0.4,0.3 (with decimal points), or the ",
         "path of an .npy file");
  }
  return load_npy(path);
}

std::vector<int64_t> parse_integers(std::string_view text) {
  auto numbers = parse_list<int64_t>(text);
  if (!numbers) fail("'", text, "' is not a list of whole numbers");
  return std::move(*numbers);
}

}  // namespace keel
