#include "rpc/rpc.h"

#include <sys/utsname.h>
#include <unistd.h>

void mr_frame_pack(const void *message, mr_buffer *out) {
    mr_frame_header header = htole32((uint32_t)protobuf_c_message_get_packed_size(message));
    mr_buffer_append(out, (mr_bytes){(const char *)&header, sizeof header});
    mr_message_pack(message, out);
}

mr_status mr_frame_size(mr_frame_header header, size_t *size, mr_error *err) {
    *size = le32toh(header);
    if (*size <= MR_MAX_FRAME_SIZE) return MR_OK;
    return mr_error_set(err, MR_FAILED, "a message of %zu bytes exceeds the limit of 64 MiB",
                        *size);
}

mr_status mr_frame_unpack(const ProtobufCMessageDescriptor *type, mr_bytes body, void **message,
                          mr_error *err) {
    *message = mr_message_unpack(type, body);
    return *message ? MR_OK : mr_error_set(err, MR_FAILED, "a message is malformed");
}

mr_status mr_frame_send(mr_link *link, const void *message, mr_error *err) {
    mr_buffer frame = {0};
    mr_frame_pack(message, &frame);
    mr_status status = mr_link_write_all(link, mr_buffer_bytes(&frame), err);
    mr_buffer_free(&frame);
    return status;
}

mr_status mr_frame_receive(mr_link *link, const ProtobufCMessageDescriptor *type, void **message,
                           mr_error *err) {
    mr_frame_header header;
    mr_buffer body = {0};
    size_t size;
    MR_TRY(mr_link_read_all(link, &header, sizeof header, err));
    MR_TRY(mr_frame_size(header, &size, err));
    mr_status status = mr_link_read_all(link, mr_buffer_reserve(&body, size), size, err);
    if (status == MR_OK) status = mr_frame_unpack(type, (mr_bytes){body.data, size}, message, err);
    mr_buffer_free(&body);
    return status;
}

mr_status mr_explain_dismissal(const mr_reply *reply, mr_error *err) {
    if (reply->answer_case == MR_ANSWER(REFUSED))
        return mr_error_set(err, MR_FAILED, "the coordinator refused this worker: %s",
                            reply->refused);
    if (reply->answer_case != MR_ANSWER(EXIT))
        return mr_error_set(err, MR_FAILED, "the coordinator's answer is malformed");
    if (reply->exit == MR_OK) return mr_error_set(err, MR_FINISHED, "the job is done");
    if (reply->exit == MR_STOPPED) return mr_error_set(err, MR_STOPPED, "the job was stopped");
    return mr_error_set(err, MR_FAILED, "the job failed; its coordinator says why");
}

mr_registration mr_introduction(uint32_t slots) {
    static struct utsname machine;
    uname(&machine);
    mr_registration introduction = MR__REGISTER__INIT;
    introduction.version = MR_PROTOCOL_VERSION;
    introduction.slots = slots;
    introduction.host = machine.nodename;
    introduction.pid = (uint32_t)getpid();
    return introduction;
}
