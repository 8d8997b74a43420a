#pragma once

#include "keel/arith.hpp"
#include "keel/depthwise.hpp"
#include "keel/group_norm.hpp"
#include "keel/mean.hpp"
#include "keel/normalize.hpp"
