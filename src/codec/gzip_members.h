/* Guesses where the members of a gzip file start, and at which offsets in its content, while
 * inflating almost none of them.
 *
 * A member does not state its stored size, but its last four bytes give the size of its content,
 * and the next one's header follows those. So the file is searched for headers. Bytes inside a
 * member can look like one, as those of a gzip file that it holds do. A member whose supposed end
 * is in any way odd is therefore inflated, which settles it. A guess can still be wrong, so whoever
 * reads the file must check it. */
#pragma once

#include "base/stream.h"
#include "codec/members.h"

/* In stored bytes. A longer member has to be inflated. */
enum { MR_MAX_GUESSED_MEMBER = 2 * MR_MIB };

/* `stored` begins at the search's start. Returns false if no member does, or the members are too
 * long, or the file is damaged or cannot be read. */
bool mr_guess_gzip_members(mr_stream *stored, mr_member_search *search);
