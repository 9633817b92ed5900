/* The settings that AWS's tools share: the variables, ~/.aws/credentials and ~/.aws/config. */
#pragma once

#include "base/error.h"

/* No string is NULL: a setting that is absent is empty. */
typedef struct {
    char *name;
    char *endpoint, *region, *ca_bundle;
    char *key_id, *secret, *token;
    bool keys_are_variables;
    bool requester_pays; /* The user agrees to pay where a bucket's owner does not. */
    char *process;       /* A command that prints credentials. */
    char *unsupported;   /* The name of a setting for another way of signing in. */
} mr_s3_profile;

/* Reads the files anew. Free *out even on failure. */
mr_status mr_s3_profile_read(mr_s3_profile *out, mr_error *err);
/* Accepts a zeroed profile. */
void mr_s3_profile_free(mr_s3_profile *profile);
