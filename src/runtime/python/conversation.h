/* Makes requests of the interpreter for one attempt, and takes its output to where that belongs. */
#pragma once

#include "runtime/python/interpreter.h"
#include "runtime/runtime.h"

/* Set the first three and zero the rest. */
typedef struct {
    mr_interpreter *python;
    mr_account *account;
    mr_emit_target to;
    mr_reader *reader; /* The owner sets it to that of the file which is being mapped. */
    bool is_combining; /* The owner sets it for a request that interrupts another. */

    mr_buffer received, groups_sent, line;
    bool is_in_group; /* The last values that were sent may not be their key's last. */
} mr_conversation;

/* Makes the account's progress say what the interpreter is working on. */
void mr_note_python_place(const mr_py_place *place, mr_progress *progress);

/* Sends a request, and serves the interpreter until it has answered. `groups` are what it is to
 * combine or reduce, or NULL. A failure is in the account. */
mr_status mr_conversation_ask(mr_conversation *talk, mr_py_frame request, mr_bytes payload,
                              mr_groups *groups);
void mr_conversation_free(mr_conversation *talk);
