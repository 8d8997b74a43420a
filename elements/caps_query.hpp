#pragma once

#include "elements/processor.hpp"

namespace keel::gst {

/// The templates are loose, so that a mistake reaches negotiation and gets a message.
Owned<GstCaps> template_caps(const ElementKind& kind, GstPadDirection pad);

/// What a pad may have, if the one across the element has these caps.
Owned<GstCaps> caps_across(const ElementKind& kind, const GstCaps* caps, GstPad* pad);

/// The part of the caps that passes a query's filter, if there is one.
Owned<GstCaps> filtered(Owned<GstCaps> caps, GstCaps* filter);

}  // namespace keel::gst
