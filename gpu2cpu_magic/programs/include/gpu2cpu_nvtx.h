// NVTX's C++ interface, <nvtx3/nvtx3.hpp>. Like the C one, it does nothing, so its classes need hold nothing.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "nvToolsExt.h"

#define NVTX3_FUNC_RANGE_IF_IN(Domain, condition) ((void)(condition))
#define NVTX3_FUNC_RANGE_IF(condition) ((void)(condition))
#define NVTX3_FUNC_RANGE_IN(Domain) ((void)0)
#define NVTX3_FUNC_RANGE() ((void)0)

namespace nvtx3 {
inline namespace v1 {

struct domain {
    struct global {};
    template <class Domain = global> static const domain &get() {
        static const domain only = {};
        return only;
    }
    operator nvtxDomainHandle_t() const { return nullptr; }
};

// ---- What describes an event

struct rgb {
    using component_type = uint8_t;
    constexpr rgb(uint8_t red, uint8_t green, uint8_t blue) : red(red), green(green), blue(blue) {}
    uint8_t red, green, blue;
};

struct argb : rgb {
    constexpr argb(uint8_t alpha, uint8_t red, uint8_t green, uint8_t blue) : rgb(red, green, blue), alpha(alpha) {}
    uint8_t alpha;
};

class color {
  public:
    using value_type = uint32_t;
    constexpr color(uint32_t value) : value(value) {}
    constexpr color(argb parts) : value(uint32_t(parts.alpha) << 24 | parts.red << 16 | parts.green << 8 | parts.blue) {}
    constexpr color(rgb parts) : color(argb(255, parts.red, parts.green, parts.blue)) {}
    constexpr uint32_t get_value() const { return value; }

  private:
    uint32_t value;
};

class category {
  public:
    using id_type = uint32_t;
    constexpr explicit category(uint32_t id) : id(id) {}
    constexpr uint32_t get_id() const { return id; }

  private:
    uint32_t id;
};

template <class Domain = domain::global> struct named_category_in : category {
    template <class Character> named_category_in(uint32_t id, const Character *) : category(id) {}
    template <class Category> static const named_category_in &get() {
        static const named_category_in only(Category::id, Category::name);
        return only;
    }
};

template <class Domain = domain::global> struct registered_string_in {
    template <class Text> explicit registered_string_in(const Text &) {}
    template <class Message> static const registered_string_in &get() {
        static const registered_string_in only(Message::message);
        return only;
    }
    nvtxStringHandle_t get_handle() const { return nullptr; }
};

struct message {
    template <class Text> constexpr message(const Text &) {}
};

struct payload {
    template <class Number> constexpr explicit payload(Number) {}
};

struct event_attributes {
    template <class... Parts> constexpr event_attributes(const Parts &...) {}
    const nvtxEventAttributes_t *get() const { return &attributes; }

  private:
    nvtxEventAttributes_t attributes = {};
};

// ---- Ranges and marks

template <class Domain = domain::global> struct scoped_range_in {
    template <class... Parts> explicit scoped_range_in(const Parts &...) {}
    scoped_range_in(const scoped_range_in &) = delete;
};

template <class Domain = domain::global> struct unique_range_in {
    template <class... Parts> explicit unique_range_in(const Parts &...) {}
};

struct range_handle {
    constexpr range_handle(decltype(nullptr) = nullptr) {}
    constexpr explicit operator bool() const { return false; }  // As with no profiler attached.
    constexpr nvtxRangeId_t get_value() const { return 0; }
    constexpr bool operator==(range_handle) const { return true; }
    constexpr bool operator!=(range_handle) const { return false; }
};

template <class Domain = domain::global, class... Parts> range_handle start_range_in(const Parts &...) { return {}; }
template <class Domain = domain::global> void end_range_in(range_handle) {}
template <class Domain = domain::global, class... Parts> void mark_in(const Parts &...) {}

using named_category = named_category_in<>;
using registered_string = registered_string_in<>;
using scoped_range = scoped_range_in<>;
using unique_range = unique_range_in<>;
template <class... Parts> range_handle start_range(const Parts &...) { return {}; }
inline void end_range(range_handle) {}
template <class... Parts> void mark(const Parts &...) {}

}
}
