#include "support/picture.hpp"

namespace keel::test {
namespace {

using Matrix = cv::Mat_<double>;

double keys_cubic(double x) {
  constexpr double kA = -0.5;
  x = std::abs(x);
  if (x <= 1) return (kA + 2) * x * x * x - (kA + 3) * x * x + 1;
  return x < 2 ? kA * (x * x * x - 5 * x * x + 8 * x - 4) : 0;
}

/// The weight of the sample that covers [sample, sample + 1) for an output centred on `centre`.
double weight_of(Filter filter, int sample, double centre, double step) {
  const double distance = sample + 0.5 - centre;
  switch (filter) {
    case Filter::bilinear:
      return std::max(0.0, 1 - std::abs(distance));
    case Filter::antialias:
      return std::max(0.0, 1 - std::abs(distance) / std::max(step, 1.0));
    case Filter::bicubic:
      return keys_cubic(distance / std::max(step, 1.0));
    case Filter::area:
      return std::max(0.0, std::min(sample + 1.0, centre + step / 2) -
                               std::max<double>(sample, centre - step / 2));
    case Filter::nearest:
      break;
  }
  return std::floor(centre + 1e-9) == sample ? 1 : 0;
}

struct Side {
  int64_t first;
  int64_t size;
  int subsample = 1;
  bool cosited = false;
  bool chroma = false;
};

/// The matrix that takes all samples of a plane's axis to the outputs.
Matrix resampling(const Side& side, int samples, int outputs, Filter filter) {
  const double pixels = static_cast<double>(side.size) / outputs;
  const double step = pixels / side.subsample;
  if (side.chroma && step < 1) filter = Filter::bilinear;
  const auto first = static_cast<int>(side.first / side.subsample);
  const auto last = static_cast<int>((side.first + side.size - 1) / side.subsample);
  const double first_centre = side.cosited ? 0.5 : side.subsample / 2.0;
  Matrix matrix(outputs, samples, 0.0);
  for (int output = 0; output < outputs; ++output) {
    const double pixel = static_cast<double>(side.first) + (output + 0.5) * pixels;
    const double centre = (pixel - first_centre) / side.subsample + 0.5;
    for (int sample = first; sample <= last; ++sample)
      matrix(output, sample) = weight_of(filter, sample, centre, step);
    matrix.row(output) /= cv::sum(matrix.row(output))[0];
  }
  return matrix;
}

Matrix resample(const Matrix& plane, const Side& across, const Side& down, cv::Size size,
                Filter filter) {
  return Matrix(resampling(down, plane.rows, size.height, filter) * plane *
                resampling(across, plane.cols, size.width, filter).t());
}

}  // namespace

Picture split_channels(const Values& hwc, int height, int width) {
  std::vector<cv::Mat> channels;
  cv::split(cv::Mat(hwc).reshape(hwc.cols / height / width, height), channels);
  return {channels.begin(), channels.end()};
}

Values join_channels(const Picture& picture) {
  Values values;
  for (const Matrix& channel : picture) values.push_back(channel.clone());
  return values.reshape(1, 1);
}

cv::Rect to_cv(const Rect& rect) {
  return {static_cast<int>(rect.x), static_cast<int>(rect.y), static_cast<int>(rect.width),
          static_cast<int>(rect.height)};
}

Picture resized(const Picture& picture, const Rect& region, cv::Size size, Filter filter) {
  Picture result;
  for (const Matrix& channel : picture) {
    result.push_back(
        resample(channel, {region.x, region.width}, {region.y, region.height}, size, filter));
  }
  return result;
}

Picture resized_yuv(const Picture& planes, const Yuv& yuv, const Rect& region, cv::Size size,
                    Filter filter) {
  Picture result = resized({planes[0]}, region, size, filter);
  for (const int plane : {1, 2}) {
    result.push_back(
        resample(planes[plane], {region.x, region.width, yuv.subsample_x, yuv.cosited_x, true},
                 {region.y, region.height, yuv.subsample_y, yuv.cosited_y, true}, size, filter));
  }
  return to_rgb(result, yuv);
}

Picture to_rgb(const Picture& planes, const Yuv& yuv) {
  const double level = 1 << (yuv.depth - 8);
  const double highest = (1 << yuv.depth) - 1;
  const Matrix y(yuv.full_range ? planes[0] / highest : (planes[0] - 16 * level) / (219 * level));
  const double chroma_range = yuv.full_range ? highest : 224 * level;
  const Matrix r(y + (planes[2] - 128 * level) / chroma_range * 2 * (1 - yuv.kr));
  const Matrix b(y + (planes[1] - 128 * level) / chroma_range * 2 * (1 - yuv.kb));
  const Matrix g((y - yuv.kr * r - yuv.kb * b) / (1 - yuv.kr - yuv.kb));
  Picture rgb;
  for (const Matrix& channel : {r, g, b})
    rgb.emplace_back(cv::min(cv::max(channel, 0.0), 1.0) * highest);
  return rgb;
}

}  // namespace keel::test
