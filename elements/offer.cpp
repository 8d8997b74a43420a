#include "elements/offer.hpp"

#include <algorithm>
#include <cmath>

#include "elements/tensor_format.hpp"

namespace keel::gst {
namespace {

/// The property or downstream's value, which `ours` then repeats as downstream spelt it.
template <class T>
std::optional<T> agree(const Offer& offer, const char* field, GstStructure* ours) {
  const std::string property = std::string("out-") + field;
  const std::optional<T> set = offer.settings.find<T>(property);
  const GValue* value = gst_structure_get_value(offer.structure, field);
  const std::optional<double> theirs = to_number(value);
  if (!theirs) return set;
  // Caps that went through text or float32 keep about six digits.
  if (set && std::abs(*set - *theirs) > 1e-6 * std::abs(*theirs)) {
    fail(property, " is ", *set, ", but downstream needs ", field, "=", *theirs,
         "; leave the property unset to follow downstream");
  }
  if (std::is_integral_v<T> && !G_VALUE_HOLDS_INT(value)) {
    fail("downstream has ", field, "=", *theirs, "; it must be an int");
  }
  gst_structure_set_value(ours, field, value);
  return static_cast<T>(*theirs);
}

}  // namespace

std::vector<const GValue*> Offer::choices(const char* field) const {
  const GValue* value = gst_structure_get_value(structure, field);
  if (value == nullptr) return {};
  if (!GST_VALUE_HOLDS_LIST(value)) return {value};
  std::vector<const GValue*> values(gst_value_list_get_size(value));
  for (guint index = 0; index < values.size(); ++index)
    values[index] = gst_value_list_get_value(value, index);
  return values;
}

bool Offer::allows(const char* field, std::string_view text) const {
  const auto values = choices(field);
  return values.empty() ||
         std::ranges::any_of(values, [&](const GValue* value) { return to_string(value) == text; });
}

std::optional<Type> Offer::out_type() const {
  const int choice = settings.find<int>("out-type").value_or(0);
  return choice == 0 ? std::nullopt : std::optional(static_cast<Type>(choice - 1));
}

void Offer::quantize(Output& output, GstStructure* ours) const {
  const auto scale = agree<double>(*this, "scale", ours);
  const auto zero_point = agree<int>(*this, "zero-point", ours);
  const bool integer = is_integer(output.view.type);
  const Quantization usual = integer ? proposal.view.quantization : Quantization{};
  const Quantization chosen{scale.value_or(usual.scale), zero_point.value_or(usual.zero_point)};
  if (!integer && chosen != usual) {
    fail("out-scale is ", chosen.scale, " and out-zero-point ", chosen.zero_point,
         ", but the output is ", name(output.view.type), "; set an integer out-type");
  }
  output.view.quantization = chosen;
  output.has_scale = scale.has_value();
  if (!integer || output.video) return;
  if (!gst_structure_has_field(ours, "scale")) {
    gst_structure_set(ours, "scale", G_TYPE_DOUBLE, chosen.scale, nullptr);
  }
  gst_structure_set(ours, "zero-point", G_TYPE_INT, chosen.zero_point, nullptr);
}

Owned<GstCaps> Offer::complete(GstStructure* ours) const {
  gst_structure_set(ours, "framerate", GST_TYPE_FRACTION, input.rate_numerator,
                    input.rate_denominator, nullptr);
  // Input without a rate can be given any.
  const Owned<GstStructure> theirs(gst_structure_copy(structure));
  if (input.rate_numerator == 0 && gst_structure_has_field(theirs.get(), "framerate")) {
    gst_structure_fixate_field_nearest_fraction(theirs.get(), "framerate", 0, 1);
    gst_structure_remove_field(ours, "framerate");
  }
  GstStructure* both = gst_structure_intersect(ours, theirs.get());
  if (both == nullptr)
    fail("the output is ", to_string(ours), " but downstream needs ", to_string(structure));
  return Owned<GstCaps>(gst_caps_fixate(gst_caps_new_full(both, nullptr)));
}

}  // namespace keel::gst
