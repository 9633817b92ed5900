/* What a step's code is and how it reads its input, before any input is known. */
#pragma once

#include "format/inputs.h"
#include "plan/job_site.h"
#include "runtime/code.h"

/* Of one stage of the step's app. */
typedef struct {
    mr_job job; /* Its code, format, named outputs and folders. It borrows from the rest. */
    mr_app_info *app;
    mr_code code;
    mr_format_spec format; /* As the app reads it. */
    mr_format_spec given_format;
    mr_strings params;
} mr_description;

/* What to describe. */
typedef struct {
    const mr_step_settings *step;
    uint32_t app_stage;
    bool side_is_large;      /* As in Job. */
    mr_strings params;       /* The description takes them over, even on failure. */
    const char *code_folder; /* For what is compiled or unpacked. */
    const char *compiled;    /* What an earlier description compiled of the app, or NULL. */
} mr_description_request;

/* Makes the code ready, takes its digests and lets it check its parameters. *out borrows from the
 * site and the step. */
mr_status mr_describe(const mr_job_site *site, const mr_description_request *request,
                      mr_description **out, mr_error *err);
/* Adds to Format.named_titles a field by which this step or a later one names a column of an
 * input. Copies the name. Call it before the round is planned. */
void mr_description_name_title(mr_description *description, uint32_t input, const char *name,
                               bool may_be_elsewhere);
/* Lets the suffix of each file choose its format, if the app is a built-in. */
void mr_description_read_tables(mr_description *description);
/* Lets the code check the fields that it names against the start of each input. Sets *out to a job
 * that holds only `headers`, shapes and `mapper_titles`. The caller frees it with mr_message_free.
 */
mr_status mr_preview(const mr_job_site *site, const mr_description *description,
                     const mr_inputs *inputs, mr_job **out, mr_error *err);
/* Accepts NULL. */
void mr_description_free(mr_description *description);
