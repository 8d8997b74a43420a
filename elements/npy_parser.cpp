#include "elements/npy_parser.hpp"

#include "elements/mapping.hpp"

namespace keel::gst {

void NpyParser::read_header(std::span<const std::byte>& bytes) try {
  // Headers are multiples of this, and little more than a header should be copied.
  constexpr size_t kStep = 64;
  while (!header_ && !bytes.empty()) {
    const int64_t before = std::ssize(start_);
    start_.append(reinterpret_cast<const char*>(bytes.data()), std::min(kStep, bytes.size()));
    header_ = NpyHeader::read(start_);
    bytes = bytes.subspan((header_ ? header_->size : std::ssize(start_)) - before);
  }
  if (!header_) return;
  const View view = header_->view();
  data_ = pool_.acquire(dense_bytes(view.type, view.shape));
} catch (const Error& error) {
  header_.reset();
  fail("cannot decode the file: ", error.what());
}

std::optional<NpyParser::Array> NpyParser::feed(std::span<const std::byte>& bytes) {
  if (!header_) read_header(bytes);
  if (!header_) return std::nullopt;
  const int64_t size = header_->data_bytes();
  const int64_t taken = std::min<int64_t>(size - filled_, std::ssize(bytes));
  if (taken > 0) gst_buffer_fill(data_.get(), filled_, bytes.data(), taken);
  bytes = bytes.subspan(taken);
  filled_ += taken;
  if (filled_ < size) return std::nullopt;

  Array array{header_->view(), std::move(data_)};
  const NpyHeader header = *std::exchange(header_, std::nullopt);
  start_.clear();
  filled_ = 0;
  has_made_any_ = true;
  if (header.is_native()) return array;
  Owned<GstBuffer> native = pool_.acquire(size);
  header.to_native(Mapping(array.buffer.get(), 0, size, GST_MAP_READ).data(),
                   Mapping(native.get(), 0, size, GST_MAP_WRITE).data());
  return Array{array.view, std::move(native)};
}

void NpyParser::check_end() const {
  if (header_) {
    fail("the file is cut short: it has ", filled_, " bytes of data, but shape ", header_->shape,
         " needs ", header_->data_bytes());
  }
  if (!start_.empty()) fail("the file is cut short, after ", start_.size(), " bytes of its header");
  if (!has_made_any_) fail("the file is empty; write it with numpy.save");
}

}  // namespace keel::gst
