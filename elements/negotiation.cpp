#include "elements/negotiation.hpp"

#include <algorithm>

#include "elements/offer.hpp"
#include "elements/tensor_format.hpp"

namespace keel::gst {
namespace {

bool is_video(const Offer& offer) {
  return gst_structure_has_name(offer.structure, "video/x-raw") != FALSE;
}

bool names_shape(const Offer& offer) {
  return !is_video(offer) && !offer.choices(TensorFields(offer.structure).dimensions).empty();
}

bool takes_flexible(const Offer& offer) {
  return !is_video(offer) && TensorFields(offer.structure).plural &&
         offer.allows("format", "flexible");
}

std::vector<Offer> list_offers(const Proposal& proposal, const Settings& settings,
                               const Input& input, const GstCaps* downstream) {
  std::vector<Offer> offers;
  offers.reserve(gst_caps_get_size(downstream));
  for (guint index = 0; index < gst_caps_get_size(downstream); ++index) {
    offers.push_back({proposal, settings, input, gst_caps_get_structure(downstream, index)});
  }
  return offers;
}

Output accept(const Offer& offer) {
  if (is_video(offer)) return accept_video(offer);
  return accept_tensor(
      offer, takes_flexible(offer) && (offer.input.flexible || !offer.allows("format", "static")));
}

/// A named shape binds, so that nothing else is tried. Otherwise the lower rank is the better.
int rank(const Offer& offer) {
  if (names_shape(offer)) return 0;
  if (is_video(offer)) return offer.proposal.prefers_video ? 1 : 4;
  if (offer.input.flexible) return takes_flexible(offer) ? 2 : 3;
  return offer.allows("format", "static") ? 2 : 3;
}

/// Flexible input stays flexible, also where each frame is held to a named shape.
Output keep_flexible(Output output, const std::vector<Offer>& offers, const Offer& chosen) {
  const auto flexible = std::ranges::find_if(offers, takes_flexible);
  if (output.flexible || output.video || flexible == offers.end()) return output;
  Proposal bound{.view = output.view, .order = output.order};
  Output result = accept_tensor({bound, chosen.settings, chosen.input, flexible->structure}, true);
  result.has_scale = output.has_scale;
  return result;
}

}  // namespace

std::span<const char* const> out_type_names() {
  static constexpr auto kNames = [] {
    std::array<const char*, kTypeNames.size() + 1> names{"auto"};
    std::ranges::copy(kTypeNames, names.begin() + 1);
    return names;
  }();
  return kNames;
}

Proposal propose_floats(const Input& input) {
  const View& view = input.view;
  return {.view = {is_integer(view.type) ? Type::float32 : view.type, view.shape, view.layout},
          .layout = input.video ? "nchw" : view.layout,
          .order = input.order};
}

Proposal propose_as_input(const Input& input, const View& result) {
  return {.view = result,
          .order = input.order,
          .prefers_video = input.video.has_value(),
          .keeps_format = result.type == input.view.type};
}

Output negotiate(const Proposal& proposal, const Settings& settings, const Input& input,
                 const GstCaps* downstream) {
  const std::vector<Offer> offers = list_offers(proposal, settings, input, downstream);
  // A refusal never turns tensors into video, nor static into flexible.
  const int best_rank = rank(*std::ranges::min_element(offers, {}, rank));
  const int last_rank = best_rank == 1 ? 2 : best_rank;
  std::string first_refusal;
  for (int wanted = best_rank; wanted <= last_rank; ++wanted) {
    for (const Offer& offer : offers) {
      if (rank(offer) != wanted) continue;
      try {
        return input.flexible ? keep_flexible(accept(offer), offers, offer) : accept(offer);
      } catch (const Error& error) {
        if (first_refusal.empty()) first_refusal = error.what();
      }
    }
  }
  fail(first_refusal);
}

Output negotiate_flexible(const Input& input, const GstCaps* downstream) {
  const Proposal none{};
  const Settings unset;
  for (const Offer& offer : list_offers(none, unset, input, downstream)) {
    if (!takes_flexible(offer)) continue;
    const Owned<GstStructure> ours(
        gst_structure_new("other/tensors", "format", G_TYPE_STRING, "flexible", nullptr));
    return {.caps = offer.complete(ours.get()), .view = {}, .flexible = true};
  }
  fail("flexible input gives flexible output, but downstream needs ",
       to_string(gst_caps_get_structure(downstream, 0)), "; let it take format=flexible");
}

}  // namespace keel::gst
