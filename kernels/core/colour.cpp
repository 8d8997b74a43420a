#include "core/colour.hpp"

#include <cmath>

namespace keel {

ColourMatrix yuv_to_rgb(const Yuv& yuv, Type type) {
  const double highest = std::ldexp(1, yuv.depth) - 1;
  // In stored units: one level of an 8-bit signal, and full scale.
  const double level = type == Type::uint8 ? 1 : 256;
  const double full = std::ldexp(highest, 8 - yuv.depth) * level;
  const double luma = highest / (yuv.full_range ? full : 219 * level);
  const double chroma = highest / (yuv.full_range ? full : 224 * level);
  const double black = yuv.full_range ? 0 : 16 * level;

  const double red = 2 * (1 - yuv.kr) * chroma;
  const double blue = 2 * (1 - yuv.kb) * chroma;
  const double kg = 1 - yuv.kr - yuv.kb;
  const auto row = [&](double u, double v) {
    return std::array{luma, u, v, -luma * black - (u + v) * 128 * level};
  };
  return {{row(0, red), row(-blue * yuv.kb / kg, -red * yuv.kr / kg), row(blue, 0)}, highest};
}

}  // namespace keel
