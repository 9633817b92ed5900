#include "observe/python.h"

#include "observe/notes.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef int audit_hook(const char *event, void *arguments, void *state);

/* What is needed of Python's C API, which is found in the running program. */
static struct {
    void *(*tuple_item)(void *tuple, ssize_t index);
    void *(*list_item)(void *list, ssize_t index);
    ssize_t (*list_size)(void *list);
    const char *(*text)(void *string);
    void (*clear_error)(void);
} python;

#define FIND(function, name)                                                                       \
    ((function) = __extension__(__typeof__(function)) dlsym(RTLD_DEFAULT, name))

static bool exists(const char *path) {
    return syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

/* Returns whether `module`, which may be dotted, is in `folder`. Otherwise notes its absence. */
static bool seek_module(const char *folder, const char *module) {
    static const char PACKAGE[] = "/__init__.py";
    char path[PATH_MAX];
    const size_t size = (size_t)snprintf(path, sizeof path, "%s/%s", folder, module);
    if (size + sizeof PACKAGE > sizeof path) return false;
    for (char *dot = path + strlen(folder); (dot = strchr(dot, '.'));) {
        *dot = '\0';
        if (!exists(path)) return false; /* The search for its package has been noted. */
        *dot = '/';
    }
    const char *const endings[] = {PACKAGE, ".py"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        memcpy(path + size, endings[i], strlen(endings[i]) + 1);
        if (exists(path)) return true;
        mr_note_path(MR_PATH_READ, AT_FDCWD, path);
    }
    return false;
}

/* The arguments of an import are the module's name, a file and sys.path. */
static void note_import(void *arguments) {
    const int saved = errno;
    void *name = python.tuple_item(arguments, 0), *folders = python.tuple_item(arguments, 2);
    const char *module = name && folders ? python.text(name) : NULL;
    const ssize_t count = module ? python.list_size(folders) : 0;
    for (ssize_t i = 0; i < count; i++) {
        const char *folder = python.text(python.list_item(folders, i));
        if (folder && seek_module(*folder ? folder : ".", module)) break;
    }
    python.clear_error();
    errno = saved;
}

/* Other programs note their libraries as they exit, but a slot's interpreter outlives its tasks. */
static int note_event(const char *event, void *arguments, void *state) {
    if (strcmp(event, "import") == 0) note_import(arguments);
    if (strcmp(event, "millrace.end_task") == 0) mr_note_libraries(0);
    return 0;
}

void mr_note_python_imports(void) {
    static atomic_flag has_tried = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_tried)) return;
    int (*add_hook)(audit_hook * hook, void *state);
    if (FIND(add_hook, "PySys_AddAuditHook") && FIND(python.tuple_item, "PyTuple_GetItem") &&
        FIND(python.list_item, "PyList_GetItem") && FIND(python.list_size, "PyList_Size") &&
        FIND(python.text, "PyUnicode_AsUTF8") && FIND(python.clear_error, "PyErr_Clear"))
        add_hook(note_event, NULL);
    else
        dlerror(); /* The program must not take this failure for its own. */
}
