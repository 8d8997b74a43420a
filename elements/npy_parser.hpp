#pragma once

#include <span>

#include "elements/pool.hpp"
#include "keel/npy.hpp"

namespace keel::gst {

/// Finds the arrays in a stream of .npy files, however that is cut into buffers.
class NpyParser {
 public:
  struct Array {
    View view;
    /// Dense, and in this machine's byte order.
    Owned<GstBuffer> buffer;
  };

  /// Takes bytes off the front, up to the end of a file, and returns its array once it is whole.
  std::optional<Array> feed(std::span<const std::byte>& bytes);

  [[nodiscard]] bool is_between_files() const { return start_.empty(); }
  /// Throws if the stream may not end here.
  void check_end() const;

 private:
  void read_header(std::span<const std::byte>& bytes);

  std::string start_;
  std::optional<NpyHeader> header_;
  Owned<GstBuffer> data_;
  int64_t filled_ = 0;
  bool has_made_any_ = false;
  OutputPool pool_;
};

}  // namespace keel::gst
