#include "cluster/launch/hosts.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>

enum { MAX_COUNTED_HOSTS = 10000 };

/* Takes the text before the first `separator` off `rest`, and the separator too. */
static mr_bytes take_field(mr_bytes *rest, char separator) {
    const char *end = memchr(rest->data, separator, rest->size);
    mr_bytes field = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = mr_bytes_after(*rest, field.size + (end != NULL));
    return field;
}

static mr_status add_host(mr_bytes name, mr_strings *out, mr_error *err) {
    name = mr_trimmed(name);
    if (name.size == 0) return MR_OK;
    if (*name.data == '-')
        return mr_error_set(err, MR_USAGE, "the host %s would be taken for an option",
                            mr_quote(name).text);
    for (size_t i = 0; i < name.size; i++)
        if ((unsigned char)name.data[i] <= ' ')
            return mr_error_set(err, MR_USAGE, "the host %s has a space or a control character",
                                mr_quote(name).text);
    MR_PUSH(out->items, out->count, mr_strndup(name.data, name.size));
    return MR_OK;
}

static mr_status require_some(const mr_strings *hosts, mr_error *err) {
    return hosts->count > 0 ? MR_OK : mr_error_set(err, MR_USAGE, "it names no host");
}

mr_status mr_hosts_from_lines(mr_bytes text, mr_strings *out, mr_error *err) {
    text = mr_without_bom(text);
    for (size_t number = 1; text.size > 0; number++) {
        mr_bytes line = take_field(&text, '\n');
        if (add_host(take_field(&line, '#'), out, err) != MR_OK)
            return mr_wrap(err, "line %zu", number);
    }
    return require_some(out, err);
}

static mr_status read_hosts(const char *path, mr_strings *out, mr_error *err) {
    mr_buffer text = {0};
    mr_status status = mr_read_file(path, &text, err);
    if (status == MR_OK && mr_hosts_from_lines(mr_buffer_bytes(&text), out, err) != MR_OK)
        status = mr_wrap(err, "%s", path);
    mr_buffer_free(&text);
    return status;
}

mr_status mr_hosts_parse(const char *list, mr_strings *out, mr_error *err) {
    if (*list == '@') return read_hosts(list + 1, out, err);
    for (mr_bytes rest = mr_str(list); rest.size > 0;)
        MR_TRY(add_host(take_field(&rest, ','), out, err));
    return require_some(out, err);
}

mr_status mr_hosts_parse_or_count(const char *list, mr_strings *out, mr_error *err) {
    if (list[strspn(list, "0123456789")]) return mr_hosts_parse(list, out, err);
    uint64_t count;
    MR_TRY(mr_parse_count(list, 1, MAX_COUNTED_HOSTS, &count, err));
    for (uint64_t number = 1; number <= count; number++)
        MR_PUSH(out->items, out->count, mr_sprintf("%" PRIu64, number));
    return MR_OK;
}
