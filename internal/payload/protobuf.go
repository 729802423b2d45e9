package payload

var protobufTypes = []string{"protobuf", "vnd.google.protobuf", "proto"}
