set(PROTOBUF_TAG v21.12)
at_tag(protobuf ${PROTOBUF_TAG})
