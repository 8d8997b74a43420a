#include <algorithm>

#include "elements/offer.hpp"
#include "elements/tensor_format.hpp"

namespace keel::gst {
namespace {

Type choose_type(const Offer& offer, const char* field) {
  const auto set = offer.out_type();
  const Type wanted = set.value_or(offer.proposal.view.type);
  if (offer.allows(field, name(wanted))) return wanted;
  const auto values = offer.choices(field);
  if (set) {
    fail("out-type is ", name(wanted), ", but downstream needs ",
         to_string(gst_structure_get_value(offer.structure, field)),
         "; leave it unset to follow downstream");
  }
  for (const char* known : kTypeNames) {
    if (offer.allows(field, known)) return parse_type(known);
  }
  return parse_type(to_string(values.front()));
}

/// The layouts that the output may have, the default first.
std::vector<std::string> list_layouts(const Offer& offer) {
  const std::string& usual = offer.proposal.layout;
  if (const auto set = offer.settings.find<std::string>("out-layout")) {
    if (!offer.allows("layout", *set)) {
      fail("out-layout is ", *set, ", but downstream needs ",
           to_string(gst_structure_get_value(offer.structure, "layout")),
           "; leave it unset to follow downstream");
    }
    check_layout(*set);
    return {*set};
  }
  std::vector<std::string> layouts;
  if (offer.allows("layout", usual)) layouts.push_back(usual);
  const auto named = offer.choices("layout");
  for (const GValue* value : named) layouts.push_back(to_string(value));
  if (named.empty() && usual.contains('c')) {
    std::string others = usual;
    std::erase(others, 'c');
    layouts.push_back(others + 'c');
    others.insert(others.begin() + (others.starts_with('n') ? 1 : 0), 'c');
    layouts.push_back(others);
  }
  return layouts;
}

/// The shape of the result in a layout, which may add or leave out axes of size 1.
Shape arrange(const View& result, const std::string& layout) {
  if (layout == result.layout) return result.shape;
  check_layout(layout);
  if (result.layout.empty()) {
    fail("the output needs layout ", layout, ", but the input ", result.shape,
         " has none; set in-layout");
  }
  Shape shape(layout.size(), 1);
  for (size_t axis = 0; axis < result.shape.size(); ++axis) {
    const size_t place = layout.find(result.layout[axis]);
    if (place != std::string::npos) {
      shape[place] = result.shape[axis];
    } else if (result.shape[axis] != 1) {
      fail("layout ", layout, " lacks axis ", result.layout[axis], " of the result, ",
           result.layout, result.shape, "; name every axis that is longer than 1");
    }
  }
  return shape;
}

/// Downstream's shape in a layout, if the element can make it.
std::optional<Shape> read_as(const Proposal& proposal, const Shape& named,
                             const std::string& layout, bool adapting) {
  View result = proposal.view;
  const auto shape = fit_rank(named, layout.empty() ? result.shape.size() : layout.size());
  if (!shape) return std::nullopt;
  for (size_t axis = 0; adapting && axis < result.layout.size(); ++axis) {
    const char letter = result.layout[axis];
    const size_t place = layout.find(letter);
    const int64_t size = place != std::string::npos ? (*shape)[place] : 1;
    const bool repeated = letter == 'c' && proposal.repeats_gray && size == 3;
    if (repeated || proposal.open_axes.contains(letter)) result.shape[axis] = size;
  }
  const auto lacks = [&](char letter) {
    return !layout.contains(letter) && result.shape[result.layout.find(letter)] != 1;
  };
  if (std::ranges::any_of(result.layout, lacks)) return std::nullopt;
  return arrange(result, layout) == shape ? shape : std::nullopt;
}

/// Sets the view's layout and shape, and returns the dimensions that downstream named for them.
const GValue* choose_shape(const Offer& offer, const char* field, View& view) {
  const std::vector<std::string> layouts = list_layouts(offer);
  const auto named = offer.choices(field);
  for (const GValue* dimensions : named) {
    if (!GST_VALUE_HOLDS_FLAG_SET(dimensions)) continue;
    fail("GStreamer read downstream's ", field, " as a set of flags; write ", field,
         "=(string) before two sizes");
  }
  // A reading that needs no resizing comes before one that does.
  for (const bool adapting : {false, true}) {
    for (const GValue* dimensions : named) {
      for (const std::string& layout : layouts) {
        if (auto shape = read_as(offer.proposal, parse_dimensions(to_string(dimensions)), layout,
                                 adapting)) {
          view.layout = layout;
          view.shape = std::move(*shape);
          return dimensions;
        }
      }
    }
  }
  view.layout = layouts.front();
  view.shape = arrange(offer.proposal.view, view.layout);
  if (!named.empty()) {
    const std::string text = to_string(named.front());
    fail("the output is ", view.layout, view.shape, ", but downstream needs shape ",
         parse_dimensions(text), " (dimensions=", text, ")",
         view.layout.empty() ? "; to change layout or size, set in-layout" : "");
  }
  return nullptr;
}

void choose_order(const Offer& offer, Output& output, GstStructure* ours) {
  const auto c = find_axis(output.view, 'c');
  output.order = offer.proposal.order;
  if (!c || output.view.shape[*c] != 3 || output.order == ChannelOrder::gray) return;
  const auto text = [&] { return output.order == ChannelOrder::bgr ? "bgr" : "rgb"; };
  if (offer.proposal.reorders && !offer.allows("channel-order", text())) {
    output.order = output.order == ChannelOrder::bgr ? ChannelOrder::rgb : ChannelOrder::bgr;
  }
  if (output.order) gst_structure_set(ours, "channel-order", G_TYPE_STRING, text(), nullptr);
}

}  // namespace

Output accept_tensor(const Offer& offer, bool flexible) {
  const TensorFields fields(offer.structure);
  Output output{
      .caps = {}, .view = {.type = choose_type(offer, fields.types)}, .flexible = flexible};
  View& view = output.view;
  const GValue* dimensions = choose_shape(offer, fields.dimensions, view);
  dense_bytes(view.type, view.shape);
  if (flexible && view.type == Type::bfloat16) {
    fail("the output is bfloat16, which flexible tensors cannot carry; set another out-type");
  }

  const Owned<GstStructure> owner(gst_structure_new_empty(gst_structure_get_name(offer.structure)));
  GstStructure* ours = owner.get();
  if (fields.plural)
    gst_structure_set(ours, "format", G_TYPE_STRING, flexible ? "flexible" : "static", nullptr);
  if (!flexible) {
    if (fields.plural) gst_structure_set(ours, "num_tensors", G_TYPE_INT, 1, nullptr);
    gst_structure_set(ours, fields.dimensions, G_TYPE_STRING, format_dimensions(view.shape).c_str(),
                      fields.types, G_TYPE_STRING, name(view.type), nullptr);
  }
  if (dimensions != nullptr) gst_structure_set_value(ours, fields.dimensions, dimensions);
  if (!view.layout.empty())
    gst_structure_set(ours, "layout", G_TYPE_STRING, view.layout.c_str(), nullptr);
  offer.quantize(output, ours);
  choose_order(offer, output, ours);
  output.caps = offer.complete(ours);
  return output;
}

}  // namespace keel::gst
