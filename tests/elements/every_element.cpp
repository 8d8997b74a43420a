#include "elements/every_element.hpp"

namespace keel::test {

void for_elements(const Elements& elements, const std::function<void(const std::string&)>& body) {
  for (const std::string& element : elements) {
    BOOST_TEST_CONTEXT(element) { body(element); }
  }
}

bool takes(const std::string& element, Type type) {
  if (element.starts_with("keeldepthwise")) return size_of(type) == 1 || type == Type::float32;
  return type != Type::bfloat16 || !element.starts_with("keelnpy");
}

bool has_statistics(const std::string& element) {
  return element == "keelnormalize" || element == "keelgroupnorm" || element == "keelmean";
}

Values expected_of(const std::string& element, const Picture& picture) {
  const View view{.shape = {1, std::ssize(picture), picture[0].rows, picture[0].cols},
                  .layout = "nchw"};
  Values values = join_channels(picture);
  if (element == "keelnormalize") return normalized(values, view, {}, {2, 3});
  if (element == "keelgroupnorm") return group_normalized(values, view, {});
  if (element == "keelmean")
    return Values(group_sums(values, view.shape, {2, 3}) / picture[0].size().area());
  if (element.starts_with("keelarith")) return Values(cv::min(values, 100));
  for (int at = 0; element.starts_with("keeldepthwise") && at < values.cols; ++at) {
    if ((at + 1) % picture[0].cols != 0) values(at) = values(at + 1);
  }
  return values;
}

}  // namespace keel::test
