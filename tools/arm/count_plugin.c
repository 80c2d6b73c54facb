/* A QEMU plugin that counts the instructions which a program executes between its own marks.
 *
 * A mark is a call of getppid(). At each, the file named by the plugin's argument `counts=PATH` is
 * rewritten with a line "address instructions" for every block of code that has run since the mark
 * before. The counts are exact while one thread runs.
 *
 * Debian has no header for plugins, so this declares what it uses of QEMU 7.2's interface. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct translation translation;
typedef void translation_hook(uint64_t plugin, translation *code);
typedef void system_call_hook(uint64_t plugin, unsigned cpu, int64_t number);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, translation_hook *hook);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, system_call_hook *hook);
void qemu_plugin_register_vcpu_tb_exec_inline(translation *code, int operation, void *counter,
                                              uint64_t addend);
size_t qemu_plugin_tb_n_insns(const translation *code);
uint64_t qemu_plugin_tb_vaddr(const translation *code);
int qemu_plugin_install(uint64_t plugin, const void *about, int count, char **arguments);

enum { OPERATION_ADD = 0, AARCH64_GETPPID = 173 };

const int qemu_plugin_version = 1;

typedef struct block {
    struct block *next;
    uint64_t address;
    uint64_t executed;
} block;

static block *blocks;
static char *path;

static void add_counter(uint64_t plugin, translation *code)
{
    (void)plugin;
    block *added = malloc(sizeof *added);
    if (added == NULL) {
        abort();
    }
    *added = (block){blocks, qemu_plugin_tb_vaddr(code), 0};
    blocks = added;
    qemu_plugin_register_vcpu_tb_exec_inline(code, OPERATION_ADD, &added->executed,
                                             qemu_plugin_tb_n_insns(code));
}

static void write_counts(uint64_t plugin, unsigned cpu, int64_t number)
{
    (void)plugin;
    (void)cpu;
    if (number != AARCH64_GETPPID) {
        return;
    }
    FILE *file = fopen(path, "w");
    if (file == NULL) {
        perror(path);
        abort();
    }
    for (block *b = blocks; b != NULL; b = b->next) {
        if (b->executed > 0) {
            fprintf(file, "%" PRIu64 " %" PRIu64 "\n", b->address, b->executed);
            b->executed = 0;
        }
    }
    fclose(file);
}

int qemu_plugin_install(uint64_t plugin, const void *about, int count, char **arguments)
{
    static const char key[] = "counts=";
    (void)about;
    if (count != 1 || strncmp(arguments[0], key, strlen(key)) != 0) {
        fputs("the plugin takes one argument, counts=PATH\n", stderr);
        return 1;
    }
    path = strdup(arguments[0] + strlen(key));
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, add_counter);
    qemu_plugin_register_vcpu_syscall_cb(plugin, write_counts);
    return path == NULL;
}
