/* Settles the shape of a round's output once its maps have shown what their mappers print. */
#pragma once

#include "coordinator/ledger.h"

/* Fails if only some of the mappers' runs began with what they print for the titles alone. */
mr_status mr_check_mapper_titles(const mr_ledger *ledger, mr_error *err);
/* The shape of a finished round's result, or NULL if it is text of which nothing is known. The
 * caller frees it with mr_message_free. */
mr_shape *mr_result_shape(const mr_ledger *ledger);
