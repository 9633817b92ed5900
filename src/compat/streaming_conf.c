#include "compat/streaming_conf.h"

#include "base/file.h"
#include "base/text.h"
#include "compat/streaming_paths.h"

#include <expat.h>
#include <limits.h>
#include <stdlib.h>

enum { MAX_SUBSTITUTIONS = 20 }; /* As in Hadoop. */

typedef enum { NAME, VALUE, FINAL, FIELD_COUNT } field;

static const char *const FIELD_NAMES[FIELD_COUNT] = {"name", "value", "final"};

typedef struct {
    mr_properties found, finals;
    char *fields[FIELD_COUNT]; /* Of the property that is being read. */
    mr_buffer text;            /* Since the last start tag. */
    unsigned depth;
    const char *fault; /* Why the file is refused, or NULL. */
} conf_reader;

static void set_field(conf_reader *self, const char *name, mr_bytes text) {
    for (field i = 0; i < FIELD_COUNT; i++) {
        if (strcmp(name, FIELD_NAMES[i]) != 0) continue;
        if (i != VALUE) text = mr_trimmed(text);
        free(self->fields[i]);
        self->fields[i] = mr_strndup(text.data, text.size);
    }
}

static void clear_fields(conf_reader *self) {
    for (field i = 0; i < FIELD_COUNT; i++) {
        free(self->fields[i]);
        self->fields[i] = NULL;
    }
}

static void start_element(void *reader, const char *name, const char **attributes) {
    conf_reader *self = reader;
    self->text.size = 0;
    if (self->depth++ == 0 && strcmp(name, "configuration") != 0)
        self->fault = "its top element is not <configuration>";
    if (mr_has_suffix(name, ":include"))
        self->fault = "it includes another file; give each with a -conf of its own";
    if (strcmp(name, "property") != 0) return;
    clear_fields(self);
    for (; *attributes; attributes += 2) set_field(self, attributes[0], mr_str(attributes[1]));
}

static void add_text(void *reader, const char *text, int size) {
    mr_buffer_append(&((conf_reader *)reader)->text, (mr_bytes){text, (size_t)size});
}

static void end_element(void *reader, const char *element) {
    conf_reader *self = reader;
    self->depth--;
    set_field(self, element, mr_buffer_bytes(&self->text));
    const char *name = self->fields[NAME], *value = self->fields[VALUE];
    if (strcmp(element, "property") != 0 || !name || !*name || !value) return;
    if (mr_property_is_set(&self->finals, name)) return;
    mr_property_set(&self->found, name, value);
    if (self->fields[FINAL] && strcmp(self->fields[FINAL], "true") == 0)
        mr_property_set(&self->finals, name, value);
}

static mr_status parse(conf_reader *self, mr_bytes text, mr_error *err) {
    if (text.size > INT_MAX) return mr_error_set(err, MR_USAGE, "it is too large");
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetUserData(parser, self);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetCharacterDataHandler(parser, add_text);
    mr_status status = MR_OK;
    if (XML_Parse(parser, text.data, (int)text.size, XML_TRUE) != XML_STATUS_OK)
        status = mr_error_set(err, MR_USAGE, "line %lu: %s", XML_GetCurrentLineNumber(parser),
                              XML_ErrorString(XML_GetErrorCode(parser)));
    else if (self->fault)
        status = mr_error_set(err, MR_USAGE, "%s", self->fault);
    XML_ParserFree(parser);
    return status;
}

static mr_status read_conf(conf_reader *self, const char *uri, mr_error *err) {
    const char *path;
    MR_TRY(mr_local_path(uri, &path, err));
    mr_buffer text = {0};
    mr_status status = mr_read_file(path, &text, err);
    if (status == MR_OK && parse(self, mr_buffer_bytes(&text), err) != MR_OK)
        status = mr_wrap(err, "%s", path);
    mr_buffer_free(&text);
    return status;
}

static const char *look_up(const mr_properties *properties, const char *name) {
    if (mr_bytes_start_with(mr_str(name), mr_str("env."))) return getenv(name + strlen("env."));
    return mr_property_text(properties, name,
                            strcmp(name, "user.name") == 0 ? getenv("USER") : NULL);
}

/* Replaces each ${NAME} that has a value. The caller frees the result. */
static char *substitute(const mr_properties *properties, const char *value) {
    char *text = mr_strdup(value);
    size_t done = 0;
    for (int i = 0; i < MAX_SUBSTITUTIONS; i++) {
        const char *open = strstr(text + done, "${"), *close = open ? strchr(open, '}') : NULL;
        if (!close) break;
        char *name = mr_strndup(open + 2, (size_t)(close - open - 2));
        const char *meaning = look_up(properties, name);
        free(name);
        done = (size_t)((meaning ? open : close) - text);
        if (!meaning) continue;
        char *longer = mr_sprintf("%.*s%s%s", (int)done, text, meaning, close + 1);
        free(text);
        text = longer;
    }
    return text;
}

mr_status mr_streaming_read_conf(const mr_strings *paths, mr_properties *properties,
                                 mr_error *err) {
    conf_reader self = {0};
    mr_status status = MR_OK;
    for (size_t i = 0; i < paths->count && status == MR_OK; i++)
        status = read_conf(&self, paths->items[i], err);
    const size_t given = properties->count;
    for (size_t i = 0; i < self.found.count; i++)
        if (!mr_property_is_set(properties, self.found.items[i].name))
            mr_property_set(properties, self.found.items[i].name, self.found.items[i].value);
    for (size_t i = given; i < properties->count; i++) {
        char *value = substitute(properties, properties->items[i].value);
        mr_property_set(properties, properties->items[i].name, value);
        free(value);
    }
    clear_fields(&self);
    mr_buffer_free(&self.text);
    mr_properties_free(&self.found);
    mr_properties_free(&self.finals);
    return status == MR_OK ? MR_OK : mr_wrap(err, "-conf");
}
