// A plugin for qemu-user 7.2 that prints the instructions between two marks. Debian ships no
// header.
#include <cinttypes>
#include <cstdio>

#include "mark.hpp"

extern "C" {

using Id = uint64_t;
struct Block;

void qemu_plugin_register_vcpu_tb_trans_cb(Id, void (*)(Id, Block*));
void qemu_plugin_register_vcpu_tb_exec_inline(Block*, int operation, void* target, uint64_t amount);
size_t qemu_plugin_tb_n_insns(const Block*);
// qemu passes the further arguments of the system call too.
void qemu_plugin_register_vcpu_syscall_cb(Id,
                                          void (*)(Id, unsigned, int64_t number, uint64_t first));

int qemu_plugin_version = 1;

int qemu_plugin_install(Id id, const void* /*info*/, int /*count*/, char** /*arguments*/) {
  static uint64_t instructions = 0;
  qemu_plugin_register_vcpu_tb_trans_cb(id, [](Id, Block* block) {
    constexpr int kAdd = 0;
    qemu_plugin_register_vcpu_tb_exec_inline(block, kAdd, &instructions,
                                             qemu_plugin_tb_n_insns(block));
  });
  qemu_plugin_register_vcpu_syscall_cb(id, [](Id, unsigned, int64_t, uint64_t first) {
    if (first == kStartMark) instructions = 0;
    if (first == kEndMark) dprintf(1, "\t%" PRIu64, instructions);
  });
  return 0;
}
}
