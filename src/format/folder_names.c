#include "format/folder_names.h"

#include "base/folder.h"
#include "base/hash.h"

#include <ctype.h>

enum { MAX_NUMBER_COLUMNS = 64, MAX_DIGITS = 18 };

/* Hive's spelling of a missing value, and DuckDB's. */
static const char *const MISSING[] = {"__HIVE_DEFAULT_PARTITION__", "NULL"};

/* The `=` of a folder's name that is NAME=VALUE, or NULL. */
static const char *equals_sign(mr_bytes folder) {
    const char *sign = memchr(folder.data, '=', folder.size);
    return sign == folder.data ? NULL : sign;
}

bool mr_is_named_folder(mr_bytes name) {
    return equals_sign(name) != NULL;
}

/* Takes a folder's name off the front of a path. Returns false if only the file's is left. */
static bool take_folder(mr_bytes *path, mr_bytes *out) {
    const char *slash = memchr(path->data, '/', path->size);
    if (!slash) return false;
    *out = mr_bytes_between(path->data, slash);
    *path = mr_bytes_after(*path, out->size + 1);
    return true;
}

/* Whether the folder that a path has up to `end` is the working folder, or holds that. */
static bool holds_working_folder(const char *path, const char *end) {
    if (!mr_store_for(path)->is_local) return false;
    char *named = mr_strndup(path, (size_t)(end - path));
    char *folder = realpath(named, NULL), *working = realpath(".", NULL);
    const bool holds = folder && working && mr_path_is_under(working, folder);
    free(working);
    free(folder);
    free(named);
    return holds;
}

/* How much of a file's path the argument spells out as folders, with the last one's slash. */
static size_t spelled_size(mr_bytes path, const char *argument) {
    size_t size = 0;
    for (size_t i = 0; i < path.size; i++) {
        if (path.data[i] == '/' && (argument[i] == '/' || !argument[i])) size = i + 1;
        if (path.data[i] != argument[i]) break;
    }
    return size;
}

/* Where the folders that count start in a path whose first `spelled` bytes the user gave. */
static size_t find_start(mr_bytes path, size_t spelled) {
    mr_bytes rest = {path.data, spelled}, folder;
    size_t start = 0;
    while (take_folder(&rest, &folder)) {
        if (folder.size == 0 || mr_bytes_equal(folder, mr_str("."))) continue;
        if (!equals_sign(folder) || holds_working_folder(path.data, rest.data))
            start = (size_t)(rest.data - path.data);
    }
    return start;
}

void mr_inputs_find_named_folders(mr_inputs *inputs, size_t first, const char *argument) {
    size_t known = SIZE_MAX, start = 0;
    for (mr_input_file *file = inputs->files + first; file < inputs->files + inputs->count;
         file++) {
        const mr_bytes path = mr_path_without_query(file->name);
        if (!memchr(path.data, '=', path.size)) continue;
        const size_t spelled = spelled_size(path, argument);
        if (spelled != known) start = find_start(path, known = spelled);
        for (mr_bytes rest = mr_bytes_after(path, start), folder; take_folder(&rest, &folder);)
            if (equals_sign(folder)) file->named_folders = (uint32_t)(path.size - start);
    }
}

static int hex_digit(char byte) {
    static const char DIGITS[] = "0123456789abcdef";
    const char *found = memchr(DIGITS, tolower((unsigned char)byte), sizeof DIGITS - 1);
    return found ? (int)(found - DIGITS) : -1;
}

/* Appends text to `room`, which has the capacity, less its percent escapes. */
static mr_bytes decode(mr_bytes text, mr_buffer *room) {
    const size_t start = room->size;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (byte == '%' && i + 2 < text.size && hex_digit(text.data[i + 1]) >= 0 &&
            hex_digit(text.data[i + 2]) >= 0) {
            byte = (char)(hex_digit(text.data[i + 1]) * 16 + hex_digit(text.data[i + 2]));
            i += 2;
        }
        room->data[room->size++] = byte;
    }
    return mr_bytes_after(mr_buffer_bytes(room), start);
}

static mr_cell value_of(mr_bytes written, mr_buffer *room) {
    for (size_t i = 0; i < MR_COUNT(MISSING); i++)
        if (mr_bytes_equal(written, mr_str(MISSING[i]))) return mr_cell_without_text(MR_CELL_NULL);
    return mr_text_cell(decode(written, room));
}

void mr_list_folder_columns(const mr_input_file *file, mr_cell_list *out) {
    const mr_bytes path = mr_path_without_query(file->name);
    mr_bytes rest = mr_bytes_after(path, path.size - MR_MIN(file->named_folders, path.size));
    rest.size -= MR_MIN(file->own_folders, rest.size);
    mr_cell_list_start(out, rest.size + 1);
    for (mr_bytes folder; take_folder(&rest, &folder);) {
        const char *sign = equals_sign(folder);
        if (!sign) continue;
        const mr_bytes name = decode(mr_bytes_between(folder.data, sign), &out->room);
        mr_cell cell = value_of(mr_bytes_between(sign + 1, folder.data + folder.size), &out->room);
        size_t column = 0;
        while (column < out->count && !mr_bytes_equal(out->titles[column], name)) column++;
        const bool is_number = column < MAX_NUMBER_COLUMNS && file->number_folders >> column & 1;
        if (is_number && cell.kind == MR_CELL_TEXT) cell.kind = MR_CELL_NUMBER;
        if (column == out->count) mr_cell_list_add(out, name, cell);
        out->cells[column] = cell;
    }
}

/* Whether a number would be printed as just this text, which 007 and +1 would not. */
static bool is_plain_integer(mr_bytes text) {
    if (mr_bytes_equal(text, mr_str("0"))) return true;
    if (mr_bytes_start_with(text, mr_str("-"))) text = mr_bytes_after(text, 1);
    if (text.size == 0 || text.size > MAX_DIGITS || *text.data == '0') return false;
    for (size_t i = 0; i < text.size; i++)
        if (!isdigit((unsigned char)text.data[i])) return false;
    return true;
}

static bool has_name(const mr_strings *names, mr_bytes name) {
    for (size_t i = 0; i < names->count; i++)
        if (mr_bytes_equal(mr_str(names->items[i]), name)) return true;
    return false;
}

void mr_inputs_type_named_folders(mr_inputs *inputs) {
    mr_strings texts = {0}; /* The columns that are not numbers. */
    mr_cell_list columns = {0};
    for (size_t i = 0; i < inputs->count; i++) {
        if (inputs->files[i].named_folders == 0) continue;
        mr_list_folder_columns(&inputs->files[i], &columns);
        for (size_t at = 0; at < columns.count; at++) {
            const mr_bytes name = columns.titles[at];
            if (columns.cells[at].kind != MR_CELL_NULL &&
                !is_plain_integer(columns.cells[at].text) && !has_name(&texts, name))
                MR_PUSH(texts.items, texts.count, mr_strndup(name.data, name.size));
        }
    }
    for (size_t i = 0; i < inputs->count; i++) {
        if (inputs->files[i].named_folders == 0) continue;
        mr_list_folder_columns(&inputs->files[i], &columns);
        for (size_t at = 0; at < MR_MIN(columns.count, MAX_NUMBER_COLUMNS); at++)
            if (!has_name(&texts, columns.titles[at]))
                inputs->files[i].number_folders |= UINT64_C(1) << at;
    }
    mr_cell_list_free(&columns);
    mr_strings_free(texts.items, texts.count);
}

uint64_t mr_hash_named_folders(uint64_t digest, const mr_input_file *file) {
    if (file->named_folders == 0) return digest;
    digest = mr_hash_number(digest, (uint64_t)file->own_folders << 32 | file->named_folders);
    return mr_hash_number(digest, file->number_folders);
}
