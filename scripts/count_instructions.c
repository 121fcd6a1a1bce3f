/* A qemu plugin that prints how many instructions its guest ran. Debian packages no header for these. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

size_t qemu_plugin_tb_n_insns(void *block);
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *));
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *data);

int qemu_plugin_version = 1; /* qemu 7 and 8 */
static size_t instructions;

static void ran(unsigned cpu, void *length) { instructions += (size_t)length; }

static void translated(uint64_t id, void *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, ran, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void ended(uint64_t id, void *data) { fprintf(stderr, "%zu\n", instructions); }

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, ended, NULL);
    return 0;
}
