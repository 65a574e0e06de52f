"""XSpace (`*.xplane.pb`) files, decoded straight from the protobuf wire format."""
