/* Works out the schema of a result. What is known before the records exist is a draft: a schema in
 * which a column's format may be empty, and which may be open to more columns. A survey of the
 * records settles the rest. The caller frees each schema with mr_message_free. */
#pragma once

#include "format/parquet/survey.h"

/* The draft for records of this shape once they are JSON objects. Accepts NULL. */
mr_schema *mr_schema_draft(const mr_shape *shape);
/* Leaves it to a survey what the columns of nulls hold, as a later file may have values there. */
void mr_schema_open_nulls(mr_schema *draft);
/* Makes plain lists of those that have a fixed size, of which libparquet cannot read a null. */
void mr_schema_unfix_lists(mr_schema *draft);
/* Gives dictionaries 32-bit codes, since a result may put the values of many row groups in one. */
void mr_schema_widen_codes(mr_schema *draft);
/* Has a survey keep these types for the columns whose values all fit them. Accepts NULL for them.
 */
void mr_schema_give_hints(mr_schema *draft, const mr_schema *hints);
/* Whether a draft needs no survey. */
bool mr_schema_is_settled(const mr_schema *draft);
/* Starts a survey of what the draft leaves open. */
void mr_surveyor_start_from(mr_surveyor *surveyor, const mr_schema *draft);
/* The schema for all that such a surveyor has seen. */
mr_schema *mr_schema_settle(const mr_schema *draft, const mr_surveyor *surveyor);

/* Adds a column to a schema that mr_message_copy made, with the type of `like`, which may be NULL
 * for one that is not known. The column may hold nulls. */
mr_schema *mr_schema_add(mr_schema *schema, mr_bytes name, const mr_schema *like);
/* A schema of no columns, for that. */
mr_schema *mr_schema_new(void);
/* The first child of that name, or NULL. Accepts NULL. */
const mr_schema *mr_schema_child(const mr_schema *schema, mr_bytes name);
/* The type of a FIELD, or NULL. */
const mr_schema *mr_schema_at(const mr_schema *schema, const char *field);

/* Whether a job's draft is not for Parquet, but to find the titles of a table of typed records. */
static inline bool mr_job_surveys_titles(const mr_job *job) {
    return job->draft_schema && job->output_format != MR__FRAMING__PARQUET;
}
