#pragma once

// The guest closes these file descriptors to speak to the plugin.
inline constexpr unsigned kStartMark = 0x4B45454C;
inline constexpr unsigned kEndMark = kStartMark + 1;
