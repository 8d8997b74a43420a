#pragma once

#include "keel/group_norm.hpp"
#include "keel/mean.hpp"
#include "keel/normalize.hpp"
