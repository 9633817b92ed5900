#include "job/output_names.h"

#include "base/log.h"
#include "base/nearest.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

bool mr_is_output_name(mr_bytes name) {
    if (name.size == 0 || name.size > MR_MAX_OUTPUT_NAME) return false;
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.data[i]) && name.data[i] != '_') return false;
    return isalpha((unsigned char)*name.data);
}

mr_strings mr_output_names_split(const char *list) {
    mr_strings names = {0};
    for (const char *at = list; at && *(at += strspn(at, ", ")); at += strcspn(at, ", "))
        MR_PUSH(names.items, names.count, mr_strndup(at, strcspn(at, ", ")));
    return names;
}

static mr_status refuse_spelling(const char *name, mr_error *err) {
    mr_error_set(err, MR_USAGE,
                 "%s cannot name an output: give a letter, and then up to %d letters, digits or "
                 "underscores",
                 mr_quote(mr_str(name)).text, MR_MAX_OUTPUT_NAME - 1);
    while (*name && !isalpha((unsigned char)*name)) name++;
    char *mended = mr_strndup(name, MR_MAX_OUTPUT_NAME);
    for (char *at = mended; *at; at++)
        if (!isalnum((unsigned char)*at)) *at = '_';
    if (*mended) mr_error_append(err, "\n  did you mean \"%s\"?", mended);
    free(mended);
    return err->code;
}

mr_status mr_output_names_check(const mr_job *job, mr_error *err) {
    if (job->n_named_outputs > MR_MAX_OUTPUTS)
        return mr_error_set(err, MR_USAGE, "a job has at most %d named outputs", MR_MAX_OUTPUTS);
    for (size_t i = 0; i < job->n_named_outputs; i++) {
        const char *name = job->named_outputs[i];
        if (!mr_is_output_name(mr_str(name))) return refuse_spelling(name, err);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcasecmp(name, job->named_outputs[earlier]) == 0)
                return mr_error_set(err, MR_USAGE, "the named output %s is declared twice", name);
    }
    return MR_OK;
}

mr_status mr_output_name_refuse(const mr_job *job, mr_bytes name, const char *declarer,
                                mr_status code, mr_error *err) {
    mr_nearest nearest = {name};
    mr_error_set(err, code, "there is no named output %s; %s declares", mr_quote(name).text,
                 declarer);
    for (size_t i = 0; i < job->n_named_outputs; i++) {
        mr_error_append(err, "%s %s", i ? "," : "", job->named_outputs[i]);
        mr_nearest_offer(&nearest, mr_str(job->named_outputs[i]));
    }
    if (job->n_named_outputs == 0) mr_error_append(err, " none");
    return mr_nearest_suggest(&nearest, err);
}
