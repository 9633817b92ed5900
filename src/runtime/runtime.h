/* Runs a job's user code, whatever it is written in: c/ runs an app through millrace.h,
 * command/ runs programs through pipes, and python/ runs functions in the user's interpreter.
 *
 * A process opens a runtime once for a job, and runs that job's attempts on it one at a time:
 *
 *     a map:     start, (begin_range, map any number, end_range) any number, end_input, finish
 *     a reduce:  start, reduce any number, finish
 *
 * Call finish after every start, even one that failed. A map's target may call combine, spread
 * and partition at any time in between, even while it is being given a record. Between start and
 * finish, a failure is in the account's error, and its place in the account's progress. */
#pragma once

#include "runtime/account.h"
#include "runtime/groups.h"
#include "shuffle/fold_table.h"

/* Where map or reduce sends its output. */
typedef struct {
    mr_sink *sink;
    mr_fold_table *table;   /* Set if `sink` is this table's, which has faster ways in. */
    mr_bytes *padded_input; /* If set, the code keeps its current input here: see below. */
    mr_text_sink *text;     /* If set, printed lines may go here uncut instead. */
    mr_title_sink *titles;  /* Set if `sink` is a part. */
    mr_sink *converted; /* If set, rows that have the job's `result_shape` may go here instead. */
    mr_sink *lines;     /* If set, a typed record that is no dict may go here as text. */
    mr_arena memory;    /* For code that aggregates. Empty if states are not wanted. */
} mr_emit_target;

/* Tells a sink that loads whole words which text has MR_ENTRY_PADDING readable bytes after it. */
static inline void mr_target_show_input(mr_emit_target to, mr_bytes padded) {
    if (to.padded_input) *to.padded_input = padded;
}

/* What a task must know of the code in order to wire it up. */
typedef struct {
    mr_input input;             /* As in mr_app. */
    uint32_t inputs;            /* As in mr_app. */
    mr_fold fold;               /* As in mr_app. */
    bool aggregates;            /* As MR_AGGREGATES. */
    bool ignores_repeats;       /* As MR_IGNORES_REPEATS. */
    bool first_value_only;      /* As MR_FIRST_VALUE_ONLY. */
    bool combines;              /* `combine` may be called. */
    bool combines_by_partition; /* Give `combine` one partition at a time; it may change keys. */
    bool partitions;            /* `partition` may be called. */
    bool reduces_groups;        /* Under a secondary sort, reduce takes a group and not one key. */
    bool maps_pieces;           /* A record that is a whole file may come in several chunks. */
    bool restarts_for_ranges;   /* Map starts a program for each range, so give it few. */
    bool pipes_reduce;          /* Reduce is a program, beside which sorting takes little time. */
    bool encodes_pairs;         /* What it shuffles is no text, though map can write it as such. */
} mr_traits;

/* An implementation embeds this as its first member. */
typedef struct mr_runtime {
    const struct mr_runtime_ops *ops;
    mr_traits traits;
} mr_runtime;

struct mr_runtime_ops {
    /* Lets the code refuse its parameters, and says what the planner needs to know of it. The
     * caller frees *out with mr_message_free. */
    mr_status (*describe)(mr_runtime *runtime, mr_app_info **out, mr_error *err);
    /* Lets the code check the fields that its parameters name against `records`, the first that
     * `reader` gave. The reader is NULL if the account's input has no file with rows. */
    mr_status (*preview)(mr_runtime *runtime, mr_account *account, const mr_reader *reader,
                         mr_bytes records);

    /* Begins an attempt. It borrows the account and the target's sinks until finish. */
    mr_status (*start)(mr_runtime *runtime, mr_account *account, mr_emit_target to);
    /* Lets the code emit its last records, unless the attempt has failed, and frees what the
     * attempt used. Returns the attempt's status. */
    mr_status (*finish)(mr_runtime *runtime);

    /* Begins the range of a file that `reader` has just opened. An attempt has one reader. */
    mr_status (*begin_range)(mr_runtime *runtime, mr_reader *reader);
    /* Maps the records of the reader's current chunk, and counts them in the account. */
    mr_status (*map)(mr_runtime *runtime, mr_chunk chunk);
    /* Ends the current range. */
    mr_status (*end_range)(mr_runtime *runtime);
    /* Waits until all that map makes of its input has reached the target. */
    mr_status (*end_input)(mr_runtime *runtime);
    /* After one of those four gave MR_APP_FAILED, finds the record at fault if that is not known
     * yet. It may read the input again with the attempt's reader. */
    void (*find_bad_record)(mr_runtime *runtime);

    /* Combines all of `groups` into `out`. */
    mr_status (*combine)(mr_runtime *runtime, mr_groups *groups, mr_sink *out);
    /* Likewise for values of one of Job.spread_keys. Only code whose AppInfo `spreads` has it. */
    mr_status (*spread)(mr_runtime *runtime, mr_groups *groups, const mr_partners *partners,
                        mr_sink *out);
    /* Chooses a key's partition. */
    mr_status (*partition)(mr_runtime *runtime, mr_bytes key, uint32_t *out);
    /* Reduces all of `groups` into the target. */
    mr_status (*reduce)(mr_runtime *runtime, mr_groups *groups);

    /* See mr_runtime_close. */
    bool (*close)(mr_runtime *runtime);
};

/* Loads the job's code, which may run some of it. The runtime borrows the job. */
mr_status mr_runtime_open(const mr_job *job, mr_runtime **out, mr_error *err);

/* The job's code with a part left out or replaced, for the tools that examine a job. */
typedef enum {
    MR_WHOLE_CODE,
    MR_NO_COMBINER,
    MR_NO_REDUCER,  /* Reduce passes on what it is given, folded if the job folds. */
    MR_ECHO_MAP,    /* Map prints its input. */
    MR_ECHO_REDUCE, /* Reduce prints its input. */
} mr_code_variant;

/* As mr_runtime_open, for a variant of the code. */
mr_status mr_runtime_open_variant(const mr_job *job, mr_code_variant variant, mr_runtime **out,
                                  mr_error *err);

/* Unloads the code. Returns false if some of it stays in this process, where its state could
 * change the results of the next job. Accepts NULL. */
bool mr_runtime_close(mr_runtime *runtime);
