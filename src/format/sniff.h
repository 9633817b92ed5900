/* What a file's first bytes say that it is. */
#pragma once

#include "base/error.h"
#include "job/job.h"

/* Sets `content` and `seeming_codec` from the start of the stored bytes. What an earlier step wrote
 * is left unremarkable. */
void mr_input_sniff(mr_input_file *input, mr_bytes head);

/* Lets what was sniffed overrule the codec that the name chose, if the format lets content decide.
 */
void mr_input_choose_codec(mr_input_file *input, const mr_format_spec *format);

/* Refuses a file that would be misread in this format. `head` is the start of its content. */
mr_status mr_check_content(const mr_input_file *input, const mr_format_spec *format, mr_bytes head,
                           mr_error *err);

/* Whether lines end in CR alone, in content that starts so. */
bool mr_has_cr_lines(mr_bytes head);

/* Whether a file's encoding or line ends are converted, where content decides. The first release
 * took such a file as it was, so this is part of an identity. */
static inline bool mr_input_is_converted(const mr_input_file *input) {
    return input->content == MR__CONTENT__MARKED_TEXT || input->content == MR__CONTENT__CR_LINES;
}

/* What to call a file in a sentence. */
static inline const char *mr_input_shown_name(const mr_input_file *input) {
    return strcmp(input->name, "-") == 0 ? "standard input" : input->name;
}
