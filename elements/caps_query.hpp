#pragma once

#include "elements/processor.hpp"

namespace keel::gst {

/// The templates are loose, so that a mistake reaches negotiation and gets a message.
Owned<GstCaps> template_caps(const ElementKind& kind, GstPadDirection pad);

/// What the other pad may have, if `pad` has these caps.
Owned<GstCaps> caps_across(const ElementKind& kind, GstPadDirection pad, const GstCaps* caps,
                           const GstCaps* other_template);

}  // namespace keel::gst
