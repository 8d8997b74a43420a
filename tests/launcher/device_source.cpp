// The module's own source, for the host's compiler.
#include "hip/device/module.hip"  // NOLINT(bugprone-suspicious-include)
