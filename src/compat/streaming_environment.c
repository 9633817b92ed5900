#include "compat/streaming_environment.h"

#include "base/buffer.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

static size_t name_length(const char *text) {
    size_t length = 0;
    if (isdigit((unsigned char)*text)) return 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') length++;
    return length;
}

/* The last value that a list of NAME=VALUE gives the name, or NULL. */
static const char *value_in(char *const *variables, size_t count, mr_bytes name) {
    for (size_t i = count; i-- > 0;)
        if (strncmp(variables[i], name.data, name.size) == 0 && variables[i][name.size] == '=')
            return variables[i] + name.size + 1;
    return NULL;
}

/* A variable from outside may be a secret, so only the task looks it up. */
static void append_reference(mr_buffer *out, const mr_strings *earlier, mr_bytes name) {
    const char *value = value_in(earlier->items, earlier->count, name);
    if (value)
        mr_buffer_printf(out, "%s", value);
    else if (mr_bytes_equal(name, mr_str("PWD")))
        mr_buffer_printf(out, "."); /* Commands run in another folder. */
    else
        mr_buffer_printf(out, "{$%.*s}", (int)name.size, name.data);
}

static void append_literal(mr_buffer *out, char byte) {
    mr_buffer_printf(out, byte == '{' ? "%cbrace}" : "%c", byte);
}

/* In the value, $NAME stands for a variable. */
static void add(const mr_streaming_options *options, mr_bytes name, mr_bytes value,
                mr_strings *out) {
    if (value_in(options->variables.items, options->variables.count, name)) return;
    mr_buffer variable = {0};
    for (size_t i = 0; i < name.size; i++) append_literal(&variable, name.data[i]);
    append_literal(&variable, '=');
    for (size_t i = 0; i < value.size; i++) {
        mr_bytes other = {value.data + i + 1, 0};
        if (value.data[i] == '$') other.size = name_length(other.data);
        if (other.size > 0)
            append_reference(&variable, out, other);
        else
            append_literal(&variable, value.data[i]);
        i += other.size;
    }
    MR_PUSH(out->items, out->count, variable.data);
}

/* A=1,B=2. A comma within quotes belongs to the value, and so do the quotes. */
static void add_list(const mr_streaming_options *options, const char *list, mr_strings *out) {
    while (*(list += strspn(list, ", \t\n"))) {
        const char *end = list;
        for (; *end && *end != ','; end++)
            if ((*end == '"' || *end == '\'') && strchr(end + 1, *end)) end = strchr(end + 1, *end);
        const mr_bytes name = {list, name_length(list)};
        if (name.size > 0 && list[name.size] == '=')
            add(options, name, mr_bytes_between(list + name.size + 1, end), out);
        list = end;
    }
}

mr_strings mr_streaming_phase_environment(const mr_streaming_options *options, mr_phase phase) {
    const mr_properties *properties = &options->properties;
    const char *own = phase == MR_MAP ? MR_MAP_ENV : MR_REDUCE_ENV;
    const char *common = mr_property_text(properties, "mapred.child.env", "");
    mr_strings variables = {0};
    add_list(options, mr_property_text(properties, own, common), &variables);
    for (size_t i = 0; i < properties->count; i++) { /* Such as mapreduce.map.env.NAME. */
        const mr_property *property = &properties->items[i];
        if (!mr_bytes_start_with(mr_str(property->name), mr_str(own))) continue;
        const char *rest = property->name + strlen(own);
        if (rest[0] == '.' && rest[1])
            add(options, mr_str(rest + 1), mr_str(property->value), &variables);
    }
    return variables;
}
