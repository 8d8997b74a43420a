// Holds one structure of downstream's caps against a proposal.
#pragma once

#include "elements/negotiation.hpp"

namespace keel::gst {

struct Offer {
  const Proposal& proposal;
  const Settings& settings;
  const Input& input;
  const GstStructure* structure;

  /// The values that a field may take; none if it is absent.
  [[nodiscard]] std::vector<const GValue*> choices(const char* field) const;
  [[nodiscard]] bool allows(const char* field, std::string_view text) const;
  [[nodiscard]] std::optional<Type> out_type() const;
  /// Sets the output's quantization, and the fields of `ours` that carry it.
  void quantize(Output& output, GstStructure* ours) const;
  /// Fixed caps from our fields, the frame rate, and any further fields of downstream's.
  [[nodiscard]] Owned<GstCaps> complete(GstStructure* ours) const;
};

Output accept_tensor(const Offer& offer, bool flexible);
Output accept_video(const Offer& offer);

}  // namespace keel::gst
