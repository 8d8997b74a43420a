#include "elements/harness.hpp"

#include <cstring>
#ifdef KEEL_FINDS_LEAKS
#include <sanitizer/lsan_interface.h>
#endif

#include "keel/npy.hpp"

namespace keel::test {
namespace {

struct GStreamer {
  GStreamer() {
#ifdef KEEL_FINDS_LEAKS
    // GStreamer loses a tracer's factory when it scans plugins without forking.
    const __lsan::ScopedDisabler unwatched;
#endif
    gst_init(nullptr, nullptr);
  }
  // The leaks tracer reports here.
  ~GStreamer() { gst_deinit(); }
};
BOOST_TEST_GLOBAL_FIXTURE(GStreamer);

/// Calls body(component, y, x, offset) for each sample of a frame.
void for_samples(const GstVideoInfo& info,
                 const std::function<void(int, int, int, int64_t)>& body) {
  for (int component = 0; component < static_cast<int>(GST_VIDEO_INFO_N_COMPONENTS(&info));
       ++component) {
    auto first = static_cast<int64_t>(GST_VIDEO_INFO_COMP_OFFSET(&info, component));
    if (GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_P010_10LE && component == 2) {
      first = static_cast<int64_t>(info.offset[1]) + 2;
    }
    for (int y = 0; y < GST_VIDEO_INFO_COMP_HEIGHT(&info, component); ++y) {
      for (int x = 0; x < GST_VIDEO_INFO_COMP_WIDTH(&info, component); ++x) {
        body(component, y, x,
             first + int64_t{y} * GST_VIDEO_INFO_COMP_STRIDE(&info, component) +
                 int64_t{x} * GST_VIDEO_INFO_COMP_PSTRIDE(&info, component));
      }
    }
  }
}

Picture empty_picture(const GstVideoInfo& info) {
  Picture picture;
  for (guint component = 0; component < GST_VIDEO_INFO_N_COMPONENTS(&info); ++component) {
    picture.emplace_back(GST_VIDEO_INFO_COMP_HEIGHT(&info, component),
                         GST_VIDEO_INFO_COMP_WIDTH(&info, component));
  }
  return picture;
}

std::vector<uint8_t> pack(const GstVideoInfo& info, const Picture& components) {
  std::vector<uint8_t> bytes(info.size, 0xFF);
  for_samples(info, [&](int component, int y, int x, int64_t offset) {
    const int value = static_cast<int>(components[component](y, x)) << info.finfo->shift[component];
    const bool big = info.finfo->depth[0] > 8 && !GST_VIDEO_FORMAT_INFO_IS_LE(info.finfo);
    bytes[offset + (big ? 1 : 0)] = value;
    if (info.finfo->depth[0] > 8) bytes[offset + (big ? 0 : 1)] = value >> 8;
  });
  return bytes;
}

}  // namespace

std::string first_error(GstBus* bus, GstClockTime wait) {
  GstMessage* message = gst_bus_timed_pop_filtered(
      bus, wait, static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_EOS));
  if (message == nullptr) return kNoError;
  GError* error = nullptr;
  if (message->type == GST_MESSAGE_ERROR) gst_message_parse_error(message, &error, nullptr);
  std::string text = error != nullptr ? error->message : kNoError;
  g_clear_error(&error);
  gst_message_unref(message);
  return text;
}

std::string Sample::field(const char* name) const {
  const GValue* value = gst_structure_get_value(gst_caps_get_structure(caps.get(), 0), name);
  return value != nullptr ? gst::to_string(value) : "";
}

std::vector<uint8_t> Sample::bytes() const {
  std::vector<uint8_t> bytes(gst_buffer_get_size(buffer.get()));
  gst_buffer_extract(buffer.get(), 0, bytes.data(), bytes.size());
  return bytes;
}

Values Sample::stored() const {
  const std::vector<uint8_t> all = bytes();
  const View own = view();
  return decode(std::span(all).last(dense_bytes(own.type, own.shape)), own.type);
}

View Sample::view() const {
  if (field("types").empty()) {
    const std::vector<uint8_t> file = bytes();
    return NpyHeader::read(std::string(file.begin(), file.end())).value().view();
  }
  std::string dimensions = field("dimensions");
  std::ranges::replace(dimensions, ':', ',');
  View view{parse_type(field("types")), parse_integers(dimensions), field("layout")};
  std::ranges::reverse(view.shape);
  if (is_integer(view.type))
    view.quantization = {std::stod(field("scale")), std::stoi(field("zero-point"))};
  return view;
}

Picture Sample::picture() const {
  GstVideoInfo info;
  BOOST_REQUIRE(gst_video_info_from_caps(&info, caps.get()));
  const std::vector<uint8_t> data = bytes();
  if (const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer.get())) {
    std::ranges::copy(meta->offset, info.offset);
    std::ranges::copy(meta->stride, info.stride);
  } else {
    BOOST_REQUIRE_EQUAL(data.size(), info.size);
  }
  Picture picture = empty_picture(info);
  for_samples(info, [&](int component, int y, int x, int64_t offset) {
    picture[component](y, x) = data[offset];
    if (info.finfo->depth[0] == 8) return;
    const int low = GST_VIDEO_FORMAT_INFO_IS_LE(info.finfo) ? 0 : 1;
    picture[component](y, x) = data[offset + low] + 256 * data[offset + 1 - low];
  });
  return picture;
}

std::vector<double> Sample::geometry(const char* name) const {
  GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer.get(), "GstKeelGeometryMeta");
  return meta != nullptr ? numbers_of(gst_custom_meta_get_structure(meta), name)
                         : std::vector<double>{};
}

Harness::Harness(const std::string& description, const std::string& downstream)
    : bus_(gst_bus_new()) {
  GError* error = nullptr;
  auto* made = GST_ELEMENT(gst_object_ref_sink(gst_parse_launch(description.c_str(), &error)));
  BOOST_REQUIRE_MESSAGE(error == nullptr, description);
  if (!description.contains("backend=")) {
    gst_util_set_object_arg(G_OBJECT(made), "backend", name(backend_under_test()));
  }
  gst_element_set_bus(made, bus_);
  harness = gst_harness_new_with_element(made, "sink", "src");
  gst_object_unref(made);
  gst_harness_set_sink_caps_str(harness, downstream.c_str());
}

Harness::~Harness() {
  gst_bus_set_flushing(bus_, TRUE);
  gst_harness_teardown(harness);
  gst_object_unref(bus_);
}

void Harness::set(const char* property, const std::string& value) const {
  gst_util_set_object_arg(G_OBJECT(element()), property, value.c_str());
}

bool Harness::is(const char* factory) const {
  return std::string_view(GST_OBJECT_NAME(gst_element_get_factory(element()))) == factory;
}

void Harness::set_caps(const std::string& caps) const {
  Owned<GstCaps> parsed(gst_caps_from_string(caps.c_str()));
  BOOST_REQUIRE_MESSAGE(parsed, caps);
  if (is("keelnpydec") && caps.starts_with("other/tensors")) {
    gst_caps_set_simple(parsed.get(), "scale", G_TYPE_INT, 1, "zero-point", G_TYPE_INT, 0, nullptr);
    const View view = Sample{nullptr, std::move(parsed)}.view();
    npy_header_ = NpyHeader::write(view.type, view.shape);
    parsed.reset(gst_caps_from_string("application/x-npy,framerate=30/1"));
  }
  gst_harness_push_event(harness, gst_event_new_caps(parsed.get()));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(harness, gst_event_new_segment(&segment));
}

GstFlowReturn Harness::push(Buffer buffer) const {
  if (!npy_header_.empty()) {
    Buffer header = buffer_of({npy_header_.begin(), npy_header_.end()});
    gst_buffer_copy_into(header.get(), buffer.get(), GST_BUFFER_COPY_METADATA, 0, -1);
    if (const GstFlowReturn flow = gst_harness_push(harness, header.release()); flow != GST_FLOW_OK)
      return flow;
  }
  const GstFlowReturn flow = gst_harness_push(harness, buffer.release());
  if (flow != GST_FLOW_OK || !is("keelarith")) return flow;
  GstQuery* drain = gst_query_new_drain();
  gst_pad_peer_query(harness->srcpad, drain);
  gst_query_unref(drain);
  return flow;
}

std::optional<Sample> Harness::try_pull() const {
  Buffer buffer(gst_harness_try_pull(harness));
  if (!buffer) return std::nullopt;
  return Sample{std::move(buffer), Owned<GstCaps>(gst_pad_get_current_caps(harness->sinkpad))};
}

Sample Harness::process(Buffer buffer) const {
  const GstFlowReturn flow = push(std::move(buffer));
  if (flow != GST_FLOW_OK) BOOST_FAIL(gst_flow_get_name(flow) << ": " << error());
  std::optional<Sample> sample = try_pull();
  if (!sample) BOOST_FAIL("no output: " << error());
  gchar* active = nullptr;
  g_object_get(element(), "active-backend", &active, nullptr);
  BOOST_REQUIRE_EQUAL(Owned<gchar>(active).get(), name(backend_under_test()));
  return std::move(*sample);
}

Sample Harness::process(const std::string& caps, Buffer buffer) const {
  set_caps(caps);
  return process(std::move(buffer));
}

std::string Harness::error() const { return first_error(bus_); }

Owned<GstStructure> Harness::statistics() const {
  GstMessage* message = gst_bus_pop_filtered(bus_, GST_MESSAGE_ELEMENT);
  if (message == nullptr) return nullptr;
  Owned<GstStructure> fields(gst_structure_copy(gst_message_get_structure(message)));
  gst_message_unref(message);
  BOOST_CHECK(gst_structure_has_name(fields.get(), "keel-stats"));
  return fields;
}

void Harness::check_refuses(const std::string& caps, Buffer buffer,
                            std::vector<std::string> words) const {
  set_caps(caps);
  GstFlowReturn flow = push(Buffer(gst_buffer_ref(buffer.get())));
  // An element with a thread of its own can only tell the next buffer.
  if (flow == GST_FLOW_OK && is("keelarith")) flow = push(std::move(buffer));
  BOOST_CHECK_LE(flow, GST_FLOW_NOT_NEGOTIATED);
  BOOST_CHECK(!try_pull());
  words.emplace_back(GST_OBJECT_NAME(element()));
  check_mentions(error(), words);
}

Pipeline::Pipeline(const std::string& description)
    : element(gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS,
                                    nullptr)) {
  BOOST_REQUIRE_MESSAGE(element != nullptr, description);
  gst_object_ref_sink(element);
}

Pipeline::~Pipeline() {
  gst_element_set_state(element, GST_STATE_NULL);
  gst_object_unref(element);
}

GstElement* Pipeline::operator[](const char* name) const {
  GstElement* found = gst_bin_get_by_name(GST_BIN(element), name);
  gst_object_unref(found);
  return found;
}

std::optional<Sample> Pipeline::pull() const {
  for (int waits = 0; waits < 3000; ++waits) {
    GstSample* sample = nullptr;
    g_signal_emit_by_name((*this)["out"], "try-pull-sample", 20 * GST_MSECOND, &sample);
    if (sample != nullptr) {
      Sample own{Buffer(gst_buffer_ref(gst_sample_get_buffer(sample))),
                 Owned<GstCaps>(gst_caps_ref(gst_sample_get_caps(sample)))};
      gst_sample_unref(sample);
      return own;
    }
    gboolean ended = FALSE;
    g_object_get((*this)["out"], "eos", &ended, nullptr);
    const std::string text = first_error(GST_ELEMENT_BUS(element));
    if (text != kNoError) BOOST_FAIL(text);
    if (ended != FALSE) return std::nullopt;
  }
  throw std::runtime_error("the pipeline has stalled");
}

void Pipeline::settle() const {
  BOOST_REQUIRE_EQUAL(gst_element_get_state(element, nullptr, nullptr, 60 * GST_SECOND),
                      GST_STATE_CHANGE_SUCCESS);
}

std::vector<Sample> Pipeline::play() const {
  gst_element_set_state(element, GST_STATE_PLAYING);
  std::vector<Sample> samples;
  while (auto sample = pull()) samples.push_back(std::move(*sample));
  return samples;
}

std::string Pipeline::backend_of(const char* name) const {
  gchar* active = nullptr;
  g_object_get((*this)[name], "active-backend", &active, nullptr);
  return Owned<gchar>(active).get();
}

Buffer buffer_of(const std::vector<uint8_t>& bytes) {
  if (bytes.empty()) return Buffer(gst_buffer_new());
  auto* memory = new GuardedBytes(bytes.size(), false);
  std::ranges::copy(bytes, memory->bytes.begin());
  return Buffer(gst_buffer_new_wrapped_full(
      GST_MEMORY_FLAG_READONLY, memory->bytes.data(), bytes.size(), 0, bytes.size(), memory,
      [](gpointer own) { delete static_cast<GuardedBytes*>(own); }));
}

Buffer buffer_of(const Values& stored, Type type) { return buffer_of(encode(stored, type)); }

Buffer zeros(size_t size) { return buffer_of(std::vector<uint8_t>(size)); }

Buffer timed(Buffer buffer, double seconds) {
  GST_BUFFER_PTS(buffer.get()) = std::llround(seconds * GST_SECOND);
  return buffer;
}

std::string tensor_caps(const View& view) {
  std::string dimensions;
  for (const int64_t size : view.shape)
    dimensions = concat(size, dimensions.empty() ? "" : ":", dimensions);
  const auto [scale, zero_point] = view.quantization;
  return concat(
      "other/tensors,format=static,num_tensors=1,framerate=30/1,types=", name(view.type),
      ",dimensions=(string)", dimensions, view.layout.empty() ? "" : ",layout=", view.layout,
      view.quantization == Quantization{} ? ""
                                          : concat(",scale=", scale, ",zero-point=", zero_point));
}

std::string video_caps(const std::string& format, int width, int height) {
  return concat("video/x-raw,framerate=30/1,format=", format, ",width=", width, ",height=", height);
}

std::vector<uint32_t> header_of(const View& view) {
  constexpr std::array<uint32_t, 7> kCodes = {5, 4, 3, 2, 10, 99, 7};
  std::vector<uint32_t> words{0xfeedcced, 0xDE001000, kCodes[static_cast<size_t>(view.type)]};
  std::ranges::reverse_copy(view.shape, std::back_inserter(words));
  words.resize(32);
  words[19] = 1;
  words[20] = 4;
  return words;
}

Buffer flexible_buffer(const std::vector<uint32_t>& header, const std::vector<uint8_t>& data) {
  std::vector<uint8_t> bytes(128 + data.size());
  std::memcpy(bytes.data(), header.data(), 128);
  std::ranges::copy(data, bytes.begin() + 128);
  return buffer_of(bytes);
}

std::vector<double> numbers_of(const GstStructure* structure, const char* field) {
  BOOST_REQUIRE(structure != nullptr);
  const GValue* array = gst_structure_get_value(structure, field);
  if (array == nullptr) return {};
  if (G_VALUE_HOLDS_INT(array)) return {static_cast<double>(g_value_get_int(array))};
  std::vector<double> numbers;
  for (guint index = 0; index < gst_value_array_get_size(array); ++index) {
    const GValue* item = gst_value_array_get_value(array, index);
    numbers.push_back(G_VALUE_HOLDS_INT(item) ? g_value_get_int(item) : g_value_get_double(item));
  }
  return numbers;
}

VideoFrame::VideoFrame(const std::string& format, int width, int height, Random& random)
    : caps(video_caps(format, width, height)) {
  gst_video_info_set_format(&info, gst_video_format_from_string(format.c_str()), width, height);
  components = empty_picture(info);
  for_samples(info, [&](int component, int y, int x, int64_t) {
    components[component](y, x) = random.uniform(0, 1 << info.finfo->depth[component]);
  });
}

Buffer VideoFrame::buffer() const { return buffer_of(pack(info, components)); }

Buffer VideoFrame::buffer_with_meta(int padding, bool upside_down) const {
  GstVideoInfo own = info;
  std::vector<int64_t> ends;
  own.size = 0;
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane) {
    std::array<gint, GST_VIDEO_MAX_COMPONENTS> held{};
    gst_video_format_info_component(info.finfo, plane, held.data());
    const int rows = GST_VIDEO_INFO_COMP_HEIGHT(&info, held[0]);
    const int last = held[1] >= 0 ? held[1] : held[0];
    const int row_bytes =
        GST_VIDEO_INFO_COMP_WIDTH(&info, last) * GST_VIDEO_INFO_COMP_PSTRIDE(&info, last);
    const int stride = row_bytes + padding;
    own.stride[plane] = upside_down ? -stride : stride;
    own.offset[plane] = own.size + (upside_down ? (rows - 1) * stride : 0);
    own.size += rows * stride - padding;
    ends.push_back(static_cast<int64_t>(own.size));
  }
  const std::vector<uint8_t> bytes = pack(own, components);
  GstBuffer* buffer = gst_buffer_new();
  int64_t first = 0;
  for (const int64_t end : ends) {
    buffer = gst_buffer_append(buffer,
                               buffer_of({bytes.begin() + first, bytes.begin() + end}).release());
    first = end;
  }
  gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(&info),
                                 info.width, info.height, GST_VIDEO_INFO_N_PLANES(&info),
                                 own.offset, own.stride);
  return Buffer(buffer);
}

Picture VideoFrame::colours() const {
  return {components.begin(), components.begin() + std::min<ptrdiff_t>(3, std::ssize(components))};
}

}  // namespace keel::test
