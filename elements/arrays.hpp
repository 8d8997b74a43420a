#pragma once

#include <gst/gst.h>

#include <vector>

namespace keel::gst {

/// Sets a field to a GstValueArray of doubles or ints.
template <class Number>
void set_array(GstStructure* structure, const char* field, const std::vector<Number>& numbers) {
  constexpr bool kReal = std::is_floating_point_v<Number>;
  GValue array = G_VALUE_INIT;
  gst_value_array_init(&array, numbers.size());
  for (const Number number : numbers) {
    GValue item = G_VALUE_INIT;
    g_value_init(&item, kReal ? G_TYPE_DOUBLE : G_TYPE_INT);
    if constexpr (kReal) {
      g_value_set_double(&item, number);
    } else {
      g_value_set_int(&item, static_cast<gint>(number));
    }
    gst_value_array_append_and_take_value(&array, &item);
  }
  gst_structure_take_value(structure, field, &array);
}

}  // namespace keel::gst
