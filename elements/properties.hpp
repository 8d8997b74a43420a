#pragma once

#include <gst/gst.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "keel/parameter.hpp"
#include "keel/source.hpp"

namespace keel::gst {

/// One line of an element's table. Numbers take their type's whole range, because GLib only warns
/// about a value outside it; their meaning is checked at negotiation.
struct Property {
  struct Text {};
  /// A number, a list or an .npy file, read when the property is set.
  struct Values {};
  /// A double that a control source may drive.
  struct Control {
    double initial;
  };
  /// An enum whose first name is the default.
  struct Choice {
    const char* type_name;
    std::span<const char* const> names;
  };

  const char* name;
  std::variant<bool, int, double, Control, Text, Values, Choice> kind;
  const char* blurb;
};

/// Installs the properties with ids from `first_id`.
void install(GObjectClass* object_class, std::span<const Property> properties, guint first_id);

/// A list of exactly `count` ints, if the text is one.
std::optional<std::vector<int64_t>> parse_ints(std::string_view text, size_t count);

/// The properties that have been set, as they were at one moment.
class Settings {
 public:
  [[nodiscard]] bool has(std::string_view name) const { return entries_.contains(name); }

  /// T is bool, int, double, std::string, or the enum of a Choice.
  template <class T>
  [[nodiscard]] std::optional<T> find(std::string_view name) const {
    const auto entry = entries_.find(name);
    if (entry == entries_.end()) return std::nullopt;
    return static_cast<T>(
        std::get<std::conditional_t<std::is_enum_v<T>, int, T>>(entry->second.value));
  }

  [[nodiscard]] bool is_on(std::string_view name) const { return find<bool>(name).value_or(false); }

  /// Overwrites `target` if the property is set.
  template <class T>
  void read(std::string_view name, T& target) const {
    target = find<T>(name).value_or(target);
  }

  /// Throws if the text could not be read.
  [[nodiscard]] std::optional<Parameter> parameter(std::string_view name) const;

  /// Reads "x,y,w,h".
  [[nodiscard]] std::optional<Rect> rect(std::string_view name) const;

 private:
  friend class SharedSettings;

  struct Entry {
    std::variant<bool, int, double, std::string> value;
    std::shared_ptr<const Parameter> parameter{};
    std::string error{};
  };

  static std::optional<Entry> to_entry(GParamSpec* spec, const GValue* value);

  std::map<std::string, Entry, std::less<>> entries_;
};

/// Settings that any thread may change. All that one g_object_set changes is published together.
class SharedSettings {
 public:
  void set(GParamSpec* spec, const GValue* value);
  void get(GParamSpec* spec, GValue* value) const;
  void publish();

  /// The same pointer until something else is published.
  [[nodiscard]] std::shared_ptr<const Settings> snapshot() const;

 private:
  mutable std::mutex mutex_;
  Settings pending_;
  std::shared_ptr<const Settings> published_ = std::make_shared<Settings>();
};

}  // namespace keel::gst
