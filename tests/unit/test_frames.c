#include "support.h"

#include "rpc/rpc.h"

#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    mr_link sender, receiver;
} channel;

static channel open_channel(void) {
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
    return (channel){{fds[0]}, {fds[1]}};
}

/* Receives from a peer that sent `bytes` and left. */
static mr_status receive_from(mr_bytes bytes) {
    channel ends = open_channel();
    assert_ok(mr_link_write_all(&ends.sender, bytes, &test_error));
    mr_link_close(&ends.sender);
    void *message = NULL;
    mr_status status =
        mr_frame_receive(&ends.receiver, &mr__request__descriptor, &message, &test_error);
    mr_message_free(message);
    mr_link_close(&ends.receiver);
    return status;
}

static void messages_arrive_whole_and_in_order(void **state) {
    channel ends = open_channel();
    for (uint32_t slot = 0; slot < 3; slot++)
        assert_ok(mr_frame_send(&ends.sender, MR_REQUEST(GET_TASK, .get_task = slot), &test_error));
    for (uint32_t slot = 0; slot < 3; slot++) {
        void *message;
        assert_ok(
            mr_frame_receive(&ends.receiver, &mr__request__descriptor, &message, &test_error));
        const mr_request *request = message;
        assert_int_equal(request->call_case, MR__REQUEST__CALL_GET_TASK);
        assert_int_equal(request->get_task, slot);
        mr_message_free(message);
    }
    mr_link_close(&ends.sender);
    mr_link_close(&ends.receiver);
}

static void a_frame_is_a_little_endian_size_and_a_message(void **state) {
    mr_buffer frame = {0};
    mr_frame_pack(MR_REQUEST(GET_TASK, .get_task = 7), &frame);
    assert_true(mr_bytes_equal(mr_buffer_bytes(&frame), (mr_bytes)LITERAL("\2\0\0\0\x10\7")));
    mr_buffer_free(&frame);
}

static void a_cut_frame_is_a_closed_peer_and_a_bad_one_a_failure(void **state) {
    static const struct {
        const char *name;
        mr_bytes bytes;
        mr_status status;
    } rows[] = {
        {"whole", LITERAL("\2\0\0\0\x10\7"), MR_OK},
        {"an empty message", LITERAL("\0\0\0\0"), MR_OK},
        {"nothing", LITERAL(""), MR_CLOSED},
        {"half a header", LITERAL("\2\0"), MR_CLOSED},
        {"half a message", LITERAL("\2\0\0\0\x10"), MR_CLOSED},
        {"malformed", LITERAL("\2\0\0\0\xff\xff"), MR_FAILED},
        {"one byte over the limit", LITERAL("\1\0\0\4"), MR_FAILED},
    };
    for (size_t i = 0; i < MR_COUNT(rows); i++)
        require(receive_from(rows[i].bytes) == rows[i].status, "%s", rows[i].name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(messages_arrive_whole_and_in_order),
        TEST(a_frame_is_a_little_endian_size_and_a_message),
        TEST(a_cut_frame_is_a_closed_peer_and_a_bad_one_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
