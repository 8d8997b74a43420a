// keelnormalize: from a camera's frame or a tensor to a model's input, in one pass.
//
//   v4l2src ! keelnormalize preset=imagenet out-width=224 out-height=224 fit=crop ! appsink
#include <cmath>
#include <utility>

#include "elements/elements.hpp"
#include "elements/normalize_options.hpp"
#include "elements/presets.hpp"
#include "elements/regions.hpp"

namespace keel::gst {
namespace {

constexpr int64_t kUsualBatch = 16;
constexpr double kUsualFrameSeconds = 1.0 / 30;

/// Sizes an axis from its property, or leaves it open to downstream with a default.
void propose_axis(const Settings& settings, const char* property, char letter, int64_t usual,
                  Proposal& proposal) {
  const int size = settings.find<int>(property).value_or(0);
  if (size < 0 || size > kMaxSide)
    fail(property, " is ", size, "; it must be 1 to ", kMaxSide, ", or 0 to leave it open");
  View& view = proposal.view;
  const auto axis = find_axis(view, letter);
  if (!axis || !find_axis(view, 'h') || !find_axis(view, 'w')) {
    if (size == 0) return;
    fail(property, " is ", size, ", but the input ", view.layout, view.shape,
         " lacks the axes for it; set in-layout");
  }
  view.shape[*axis] = size > 0 ? size : usual;
  if (size == 0) proposal.open_axes += letter;
}

void propose_channels(const Settings& settings, Proposal& proposal) {
  const auto order = settings.find<ChannelOrder>("channel-order");
  const auto c = find_axis(proposal.view, 'c');
  if (order || proposal.order) proposal.order = order.value_or(ChannelOrder::rgb);
  if (order == ChannelOrder::gray && c) proposal.view.shape[*c] = 1;
  proposal.reorders = !order;
  proposal.repeats_gray = c && proposal.view.shape[*c] == 1;
}

class NormalizeProcessor final : public Processor {
 public:
  explicit NormalizeProcessor(const Execution& execution) : operation_(execution) {}

  Operation& operation() override { return operation_; }

  [[nodiscard]] Proposal propose(const Context& context) const override {
    const auto& [settings, input, operand] = context;
    Proposal proposal = propose_floats(input);
    const Rect picture{0, 0, size_on(input.view, 'w'), size_on(input.view, 'h')};
    propose_axis(settings, "out-width", 'w', picture.width, proposal);
    propose_axis(settings, "out-height", 'h', picture.height, proposal);
    if (settings.is_on("roi-meta")) propose_axis(settings, "max-batch", 'n', kUsualBatch, proposal);
    propose_channels(settings, proposal);
    if (settings.find<Preset>("preset") == Preset::contrast) {
      proposal.view.type = Type::uint8;
      proposal.prefers_video = true;
      proposal.keeps_format = false;
    }
    return proposal;
  }

  void reshape(const Context& context, const Output& output) override {
    planned_ = std::exchange(batch_, {});
    Normalize::Options options = read_normalize_options(context, output);
    takes_regions_ = context.settings.is_on("roi-meta");
    smoothing_ = read_smoothing(context.settings);
    if (takes_regions_ && planned_.empty()) {
      // Until a frame brings regions, the whole picture stands in for them.
      options.geometry.regions.push_back({0, 0, kMaxBytes, kMaxBytes});
      batch_size_ = size_on(output.view, 'n');
    }
    for (const Region& region : planned_) options.geometry.regions.push_back(region.rect);
    operation_.reshape(options, context.input.source, output.view);
  }

  int64_t begin_frame(const Context& context, GstBuffer* buffer) override {
    if (smoothing_ > 0)
      operation_.remember(std::exp(-seconds_since_last(context.input, buffer) / smoothing_));
    if (!takes_regions_) return 1;
    find_regions(buffer, context.input, context.settings.rect("roi"),
                 context.settings.find<std::string>("roi-type").value_or(""), regions_);
    return (std::ssize(regions_) + batch_size_ - 1) / batch_size_;
  }

  bool select_part(int64_t part, Output& output) override {
    if (!takes_regions_) return false;
    const auto rest = std::span(regions_).subspan(part * batch_size_);
    batch_ = rest.first(std::min(std::ssize(rest), static_cast<ptrdiff_t>(batch_size_)));
    const auto n = find_axis(output.view, 'n');
    if (output.flexible && n) output.view.shape[*n] = std::ssize(batch_);
    return true;
  }

  [[nodiscard]] std::vector<GeometryItem> geometry(const Context& context,
                                                   const Output& /*output*/) const override {
    std::vector<GeometryItem> items;
    for (Placement placement : operation_.placements()) {
      placement.source.x -= context.input.left;
      placement.source.y -= context.input.top;
      const Region region = planned_.empty() ? Region{} : planned_[items.size()];
      items.push_back({placement, region.id, region.index});
    }
    return items;
  }

  void flush() override { last_time_.reset(); }

 private:
  /// Infinite for the first frame, which so forgets all.
  double seconds_since_last(const Input& input, GstBuffer* buffer) {
    const GstClockTime now = GST_BUFFER_PTS(buffer);
    const auto last = std::exchange(last_time_, now);
    if (!last) return INFINITY;
    if (GST_CLOCK_TIME_IS_VALID(now) && GST_CLOCK_TIME_IS_VALID(*last) && now != *last) {
      return std::abs(static_cast<double>(GST_CLOCK_DIFF(*last, now))) / GST_SECOND;
    }
    return input.rate_numerator > 0
               ? static_cast<double>(input.rate_denominator) / input.rate_numerator
               : kUsualFrameSeconds;
  }

  Normalize operation_;
  double smoothing_ = 0;
  std::optional<GstClockTime> last_time_;

  bool takes_regions_ = false;
  int64_t batch_size_ = 1;
  /// The frame's regions, those for the next plan, and those of the last.
  std::vector<Region> regions_;
  std::span<const Region> batch_;
  std::span<const Region> planned_;
};

}  // namespace

const ElementKind kNormalize = {
    .name = "keelnormalize",
    .type_name = "GstKeelNormalize",
    .title = "Keel normalize",
    .description =
        "Crops, resizes, converts, normalizes and quantizes frames or tensors in one pass",
    .properties = normalize_properties(),
    .takes_yuv = true,
    .create = create<NormalizeProcessor>,
};

}  // namespace keel::gst
