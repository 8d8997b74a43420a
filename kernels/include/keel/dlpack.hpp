// Views of DLPack's tensors. It needs DLPack's header, which libkeel does not.
#pragma once

#include <dlpack/dlpack.h>

#include "keel/message.hpp"
#include "keel/view.hpp"

namespace keel {

/// The view for `tensor.data`. A tensor on a GPU needs an operation on that GPU.
inline View view_of(const DLTensor& tensor, const std::string& layout = "") {
  const auto [code, bits, lanes] = tensor.dtype;
  const char* kind = code == kDLInt      ? "int"
                     : code == kDLUInt   ? "uint"
                     : code == kDLFloat  ? "float"
                     : code == kDLBfloat ? "bfloat"
                                         : "other";
  View view{.type = parse_type(concat(kind, int{bits}, lanes == 1 ? "" : concat("x", lanes))),
            .shape = tensor.ndim > 0 ? Shape(tensor.shape, tensor.shape + tensor.ndim) : Shape{1},
            .layout = layout,
            .offset = static_cast<int64_t>(tensor.byte_offset)};
  for (int axis = 0; tensor.strides != nullptr && axis < tensor.ndim; ++axis) {
    view.strides.push_back(tensor.strides[axis] * size_of(view.type));
  }
  return view;
}

}  // namespace keel
