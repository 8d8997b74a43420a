#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "keel/message.hpp"
#include "keel/parameter.hpp"

namespace keel::test {

/// A temporary .npy file, whose name has a space and a comma.
struct NpyFile {
  NpyFile(const std::string& fields, const std::string& data, int version = 1) {
    static int made = 0;
    path = std::filesystem::temp_directory_path() / concat("keel ", getpid(), ",", ++made, ".npy");
    const std::string header = concat("{", fields, ", }\n");
    std::ofstream(path, std::ios::binary)
        << "\x93NUMPY" << static_cast<char>(version) << '\0' << static_cast<char>(header.size())
        << std::string(version == 1 ? 1 : 3, '\0') << header << data;
  }

  explicit NpyFile(const Parameter& array)
      : NpyFile(concat("'descr': '<f4', 'fortran_order': False, 'shape': ", array.shape),
                {reinterpret_cast<const char*>(array.values.data()),
                 array.values.size() * sizeof(float)}) {}

  NpyFile(const NpyFile&) = delete;
  NpyFile& operator=(const NpyFile&) = delete;
  ~NpyFile() { unlink(path.c_str()); }

  std::filesystem::path path;
};

}  // namespace keel::test
