#include "compat/streaming_formats.h"

#include "base/log.h"
#include "compat/streaming_classes.h"

#include <strings.h>

#define RECORD_DELIMITER "textinputformat.record.delimiter"
#define LOCAL_BLOCK_SIZE ((uint64_t)32 * MR_MIB)
#define NEVER_CUT ((uint64_t)1 << 50)

static mr_line_syntax *new_syntax(mr_bytes separator, uint64_t key_fields) {
    mr_line_syntax *syntax = MR_NEW(mr_line_syntax);
    mr__line_syntax__init(syntax);
    syntax->separator = mr_to_binary(separator);
    syntax->key_fields = (uint32_t)key_fields;
    syntax->always_value = key_fields > 0;
    syntax->cr_ends_line = true;
    return syntax;
}

static mr_bytes key_value_separator(const mr_properties *properties) {
    const char *given = mr_property_separator(properties, MR_KEY_VALUE_SEPARATOR);
    mr_bytes first = {given, 1};
    while ((given[first.size] & 0xc0) == 0x80) first.size++; /* The rest of a UTF-8 character. */
    if (given[first.size])
        mr_log("warning: only the first character of %s counts", MR_KEY_VALUE_SEPARATOR);
    return first;
}

static void choose_framing(const mr_properties *properties, bool by_lines, mr_format_spec *format) {
    const char *delimiter = by_lines ? NULL : mr_property_text(properties, RECORD_DELIMITER, NULL);
    if (by_lines) mr_property_warn_unused(properties, RECORD_DELIMITER, "TextInputFormat");
    mr__format__init(format);
    format->framing = delimiter ? MR__FRAMING__DELIMITED : MR__FRAMING__LINES;
    format->delimiter = mr_to_binary(mr_str(delimiter));
    format->cr_ends_line = !delimiter;
}

/* As in Hadoop, and whatever the slots: a mapper that skips a header or counts its lines depends on
 * where its file is cut. */
static mr_status choose_split_size(const mr_properties *properties, mr_step_settings *step,
                                   mr_error *err) {
    uint64_t least = 0;
    MR_TRY(mr_property_count(properties, MR_MIN_SPLIT_SIZE, 0, INT64_MAX, &least, err));
    if (!step->split_size) step->split_size = MR_CLAMP(least, LOCAL_BLOCK_SIZE, NEVER_CUT);
    return MR_OK;
}

mr_status mr_streaming_input_format(const mr_streaming_options *options, bool has_map_command,
                                    mr_settings *settings, mr_commands *commands, mr_error *err) {
    const mr_properties *properties = &options->properties;
    const char *chosen = options->input_format ? options->input_format : "TextInputFormat";
    bool is_text = mr_is_hadoop_class(chosen, "TextInputFormat");
    bool is_key_value = mr_is_hadoop_class(chosen, "KeyValueTextInputFormat");
    bool is_n_line = mr_is_hadoop_class(chosen, "NLineInputFormat");
    if (!is_text && !is_key_value && !is_n_line)
        return mr_refuse_class("-inputformat", chosen,
                               "TextInputFormat, KeyValueTextInputFormat or NLineInputFormat", err);
    choose_framing(properties, is_n_line, &settings->steps->format);
    MR_TRY(choose_split_size(properties, settings->steps, err));

    bool drops_key =
        has_map_command && mr_property_flag(properties, "stream.map.input.ignoreKey", is_text);
    if (is_key_value) {
        commands->input_key = drops_key ? MR__INPUT_KEY__CUT_VALUE : MR__INPUT_KEY__CUT_KEY;
        commands->input = new_syntax(key_value_separator(properties), 1);
    } else {
        commands->input_key = drops_key ? MR__INPUT_KEY__NO_KEY : MR__INPUT_KEY__OFFSET_KEY;
        mr_property_warn_unused(properties, MR_KEY_VALUE_SEPARATOR,
                                "-inputformat KeyValueTextInputFormat");
    }

    if (!is_n_line) {
        mr_property_warn_unused(properties, MR_LINES_PER_MAP,
                                "-inputformat org.apache.hadoop.mapred.lib.NLineInputFormat");
        return MR_OK;
    }
    settings->dialect.lines_per_split = 1;
    return mr_property_count(properties, MR_LINES_PER_MAP, 1, INT32_MAX,
                             &settings->dialect.lines_per_split, err);
}

typedef struct {
    const char *input, *input_separator, *output, *output_separator, *key_fields;
} pipe_properties;

static const pipe_properties PIPE_PROPERTIES[] = {
    [MR_MAP] = {"stream.map.input", "stream.map.input.field.separator", "stream.map.output",
                "stream.map.output.field.separator", "stream.num.map.output.key.fields"},
    [MR_REDUCE] = {"stream.reduce.input", "stream.reduce.input.field.separator",
                   "stream.reduce.output", "stream.reduce.output.field.separator",
                   "stream.num.reduce.output.key.fields"},
};

mr_status mr_streaming_pipe_format(const mr_streaming_options *options, mr_phase phase,
                                   mr_command *command, mr_error *err) {
    const mr_properties *properties = &options->properties;
    const pipe_properties *names = &PIPE_PROPERTIES[phase];
    if (options->io && strcasecmp(options->io, "text") != 0)
        return mr_refuse_class("-io", options->io, "text", err);
    const char *input = mr_property_text(properties, names->input, "text");
    const char *output = mr_property_text(properties, names->output, "text");
    bool key_only = strcasecmp(output, "keyonlytext") == 0;
    if (strcasecmp(input, "text") != 0) return mr_refuse_class(names->input, input, "text", err);
    if (strcasecmp(output, "text") != 0 && !key_only)
        return mr_refuse_class(names->output, output, "text or keyonlytext", err);

    uint64_t key_fields = 1;
    MR_TRY(mr_property_count(properties, names->key_fields, 1, INT32_MAX, &key_fields, err));
    command->input_separator =
        mr_to_binary(mr_str(mr_property_separator(properties, names->input_separator)));
    command->output = new_syntax(mr_str(mr_property_separator(properties, names->output_separator)),
                                 key_only ? 0 : key_fields);
    return MR_OK;
}

static mr_status choose_codec(const mr_properties *properties, mr_codec *out, mr_error *err) {
    if (!mr_property_flag(properties, MR_COMPRESS, false)) {
        if (!mr_property_text(properties, MR_COMPRESS, NULL))
            mr_property_warn_unused(properties, MR_COMPRESS_CODEC, "-D " MR_COMPRESS "=true");
        return MR_OK;
    }
    const char *chosen = mr_property_text(properties, MR_COMPRESS_CODEC, "DefaultCodec");
    bool is_zlib =
        mr_is_hadoop_class(chosen, "DefaultCodec") || mr_is_hadoop_class(chosen, "DeflateCodec");
    if (is_zlib) mr_log("warning: the parts will be .gz files, where Hadoop's would be .deflate");
    if (is_zlib || mr_is_hadoop_class(chosen, "GzipCodec"))
        *out = MR__CODEC__GZIP;
    else if (mr_is_hadoop_class(chosen, "BZip2Codec"))
        *out = MR__CODEC__BZIP2;
    else if (mr_is_hadoop_class(chosen, "ZStandardCodec"))
        *out = MR__CODEC__ZSTD;
    else
        return mr_refuse_class(MR_COMPRESS_CODEC, chosen, "GzipCodec, BZip2Codec or ZStandardCodec",
                               err);
    return MR_OK;
}

mr_status mr_streaming_output_format(const mr_streaming_options *options, mr_settings *settings,
                                     mr_error *err) {
    if (options->output_format && !mr_is_hadoop_class(options->output_format, "TextOutputFormat"))
        return mr_refuse_class("-outputformat", options->output_format, "TextOutputFormat", err);
    settings->dialect.separator = mr_property_separator(&options->properties, MR_PART_SEPARATOR);
    settings->dialect.omits_empty_parts = options->lazy_output;
    return choose_codec(&options->properties, &settings->compress, err);
}
