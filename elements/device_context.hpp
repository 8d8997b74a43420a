#pragma once

#include "elements/owners.hpp"
#include "keel/device.hpp"

namespace keel::gst {

/// The device that the element's pipeline shares for a GPU. The first element to ask opens it.
std::shared_ptr<Device> shared_device(GstElement* element, int id);

}  // namespace keel::gst
