#include "runtime/builtins.h"

#include "runtime/builtin_list.h"

/* The build compiles apps/NAME.c with MR_APP_SYMBOL defined as mr_app_NAME. */
#define DECLARE(name) extern const mr_app mr_app_##name;
#define ADDRESS(name) &mr_app_##name,
MR_FOR_EACH_BUILTIN(DECLARE)
const mr_app *const mr_builtin_apps[] = {MR_FOR_EACH_BUILTIN(ADDRESS) NULL};

const mr_app *mr_find_builtin(const char *name) {
    const mr_app *const *app = mr_builtin_apps;
    while (*app && strcmp((*app)->name, name) != 0) app++;
    return *app;
}
