#include "elements/properties.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "keel/message.hpp"

namespace keel::gst {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

constexpr auto kFlags = static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
                                                 GST_PARAM_MUTABLE_PLAYING);

GQuark holds_values() { return g_quark_from_static_string("keel-holds-values"); }

GType enum_type(const Property::Choice& choice) {
  if (const GType known = g_type_from_name(choice.type_name)) return known;
  // A static type keeps its values for as long as the process runs.
  auto* values = g_new0(GEnumValue, choice.names.size() + 1);
  for (size_t index = 0; index < choice.names.size(); ++index) {
    values[index] = {static_cast<gint>(index), choice.names[index], choice.names[index]};
  }
  return g_enum_register_static(choice.type_name, values);
}

GParamSpec* make_spec(const Property& property) {
  const char* name = property.name;
  const char* blurb = property.blurb;
  const auto real = [&](double initial, int flags) {
    return g_param_spec_double(name, name, blurb, -INFINITY, INFINITY, initial,
                               static_cast<GParamFlags>(flags));
  };
  const auto text = [&] { return g_param_spec_string(name, name, blurb, nullptr, kFlags); };
  return std::visit(
      Overloaded{
          [&](bool initial) { return g_param_spec_boolean(name, name, blurb, initial, kFlags); },
          [&](int initial) {
            return g_param_spec_int(name, name, blurb, G_MININT, G_MAXINT, initial, kFlags);
          },
          [&](double initial) { return real(initial, kFlags); },
          [&](Property::Control control) {
            return real(control.initial, kFlags | GST_PARAM_CONTROLLABLE);
          },
          [&](Property::Text) { return text(); },
          [&](Property::Values) {
            GParamSpec* spec = text();
            g_param_spec_set_qdata(spec, holds_values(), spec);
            return spec;
          },
          [&](const Property::Choice& choice) {
            return g_param_spec_enum(name, name, blurb, enum_type(choice), 0, kFlags);
          }},
      property.kind);
}

}  // namespace

void install(GObjectClass* object_class, std::span<const Property> properties, guint first_id) {
  for (const Property& property : properties) {
    g_object_class_install_property(object_class, first_id++, make_spec(property));
  }
}

std::optional<Settings::Entry> Settings::to_entry(GParamSpec* spec, const GValue* value) {
  if (G_VALUE_HOLDS_BOOLEAN(value)) return Entry{g_value_get_boolean(value) != FALSE};
  if (G_VALUE_HOLDS_INT(value)) return Entry{g_value_get_int(value)};
  if (G_VALUE_HOLDS_ENUM(value)) return Entry{g_value_get_enum(value)};
  if (G_VALUE_HOLDS_DOUBLE(value)) return Entry{g_value_get_double(value)};
  const char* text = g_value_get_string(value);
  if (text == nullptr) return std::nullopt;
  Entry entry{std::string(text)};
  if (g_param_spec_get_qdata(spec, holds_values()) != nullptr) {
    try {
      entry.parameter = std::make_shared<Parameter>(parse_parameter(text));
    } catch (const std::exception& error) {
      entry.error = error.what();
    }
  }
  return entry;
}

std::optional<Parameter> Settings::parameter(std::string_view name) const {
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return std::nullopt;
  if (!entry->second.parameter) fail(name, ": ", entry->second.error);
  return *entry->second.parameter;
}

std::optional<Rect> Settings::rect(std::string_view name) const {
  const std::string text = find<std::string>(name).value_or("");
  if (text.empty()) return std::nullopt;
  const auto numbers = parse_ints(text, 4);
  if (!numbers) fail(name, " is '", text, "'; it must be four whole numbers, x,y,w,h");
  return Rect{(*numbers)[0], (*numbers)[1], (*numbers)[2], (*numbers)[3]};
}

std::optional<std::vector<int64_t>> parse_ints(std::string_view text, size_t count) {
  try {
    std::vector<int64_t> numbers = parse_integers(text);
    const auto is_int = [](int64_t number) { return std::in_range<int>(number); };
    if (numbers.size() != count || !std::ranges::all_of(numbers, is_int)) return std::nullopt;
    return numbers;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void SharedSettings::set(GParamSpec* spec, const GValue* value) {
  // Files are read outside the lock, which the streaming thread takes for each frame.
  auto entry = Settings::to_entry(spec, value);
  const std::scoped_lock lock(mutex_);
  if (entry) {
    pending_.entries_.insert_or_assign(spec->name, std::move(*entry));
  } else {
    pending_.entries_.erase(spec->name);
  }
}

void SharedSettings::get(GParamSpec* spec, GValue* value) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = pending_.entries_.find(spec->name);
  if (entry == pending_.entries_.end()) return g_param_value_set_default(spec, value);
  std::visit(Overloaded{[&](bool flag) { g_value_set_boolean(value, flag); },
                        [&](int number) {
                          (G_VALUE_HOLDS_ENUM(value) ? g_value_set_enum : g_value_set_int)(value,
                                                                                           number);
                        },
                        [&](double number) { g_value_set_double(value, number); },
                        [&](const std::string& text) { g_value_set_string(value, text.c_str()); }},
             entry->second.value);
}

void SharedSettings::publish() {
  const std::scoped_lock lock(mutex_);
  published_ = std::make_shared<Settings>(pending_);
}

std::shared_ptr<const Settings> SharedSettings::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return published_;
}

}  // namespace keel::gst
