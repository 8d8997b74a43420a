// A file, as a parameter and as the decoder reads it.
#include "keel/npy.hpp"

#include "fuzz.hpp"
#include "keel/parameter.hpp"

void fuzz(FuzzedDataProvider& data) {
  // Most inputs get a right start, so that they reach the dictionary and the data.
  std::string file;
  if (data.ConsumeIntegralInRange(0, 7) > 0) {
    const std::string text = data.ConsumeRandomLengthString(255);
    file = std::string("\x93NUMPY\1\0", 8) + static_cast<char>(text.size()) + '\0' + text;
  }
  file += data.ConsumeRemainingBytesAsString();
  const keel::Parameter parameter = keel::parse_npy(file);
  const keel::NpyHeader header = keel::NpyHeader::read(file).value();
  require(std::ssize(parameter.values) * header.item_bytes == header.data_bytes());
  const keel::View view = header.view();
  require(keel::NpyHeader::read(keel::NpyHeader::write(view.type, view.shape)).value().view() ==
          view);
}
