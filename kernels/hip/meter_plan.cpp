#include "hip/image.hpp"

namespace keel::hip {
namespace {

class MeterPlan final : public Plan {
 public:
  MeterPlan(const MeterJob& job, Resources& resources) : job_(job), resources_(resources) {
    constexpr int64_t kChunkSize = 4096;
    const Image& image = job.image;
    add_footprints(image, job.area, to_dims({job.batch}, 1), inputs);
    outputs = {{job.output, job.shape}};

    launch_.image = to_image_view(image);
    for (size_t index = 0; index < image.planes.size(); ++index) {
      launch_.item_strides[index] = image.planes[index].view.strides[0];
    }
    launch_.chroma_shift_x = image.yuv ? image.yuv->subsample_x / 2 : 0;
    launch_.chroma_shift_y = image.yuv ? image.yuv->subsample_y / 2 : 0;
    launch_.area = job.area;
    launch_.batch = job.batch;
    launch_.channels = count_channels(image);
    const int64_t zones = job.shape[image.h] * job.shape[image.w];
    launch_.chunks = std::clamp<int64_t>(job.area.width * job.area.height / zones / kChunkSize, 1,
                                         job.area.height / job.shape[image.h]);
    std::copy_n(job.shape.begin(), 4, launch_.shape);
    std::copy_n(job.output.strides.begin(), 4, launch_.out_strides);
    std::copy_n(job.report_strides.begin(), 4, launch_.report_strides);
    launch_.sums = resources.take<double>(job.batch * zones * launch_.channels * launch_.chunks);
    launch_.input = image.planes.front().view.quantization;
    launch_.encoding = Encoding(job.output);
    launch_.out_scale = job.output.quantization.scale;
    if (job.report) launch_.report = resources.take<double>(volume(job.shape));
  }

  void run(const Buffers& buffers) override {
    point_at(launch_.image, job_.image, buffers.input);
    launch_.out = buffers.output + job_.output.offset;
    resources_.gpu.launch(launch_);
  }

  [[nodiscard]] Statistics statistics() const override {
    if (!job_.report) return {};
    Statistics statistics{job_.report->shape, std::vector<double>(volume(job_.shape)), {}, {}};
    if (launch_.out != nullptr) resources_.download(statistics.mean, launch_.report);
    return statistics;
  }

 private:
  MeterJob job_;
  Resources& resources_;
  MeterLaunch launch_{};
};

}  // namespace

std::unique_ptr<Plan> make_plan(const MeterJob& job, Resources& resources) {
  return std::make_unique<MeterPlan>(job, resources);
}

}  // namespace keel::hip
