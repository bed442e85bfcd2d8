// OTLP's messages for protobufjs, with the fields that meterd skips too. The names are those of OTLP/JSON.
import protobuf from 'protobufjs';

const { root } = protobuf.parse(`
  syntax = "proto3";
  message Value {
    oneof value {
      string stringValue = 1; bool boolValue = 2; int64 intValue = 3; double doubleValue = 4;
      List arrayValue = 5; Pairs kvlistValue = 6; bytes bytesValue = 7;
    }
  }
  message List { repeated Value values = 1; }
  message Pairs { repeated Pair values = 1; }
  message Pair { string key = 1; Value value = 2; }
  message Resource { repeated Pair attributes = 1; uint32 droppedAttributesCount = 2; }
  message Scope { string name = 1; string version = 2; repeated Pair attributes = 3; uint32 droppedAttributesCount = 4; }

  message traces { repeated ResourceSpans resourceSpans = 1; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scopeSpans = 2; string schemaUrl = 3; }
  message ScopeSpans { Scope scope = 1; repeated Span spans = 2; string schemaUrl = 3; }
  message Span {
    bytes traceId = 1; bytes spanId = 2; string traceState = 3; bytes parentSpanId = 4; string name = 5; int32 kind = 6;
    fixed64 startTimeUnixNano = 7; fixed64 endTimeUnixNano = 8; repeated Pair attributes = 9;
    uint32 droppedAttributesCount = 10; repeated Event events = 11; uint32 droppedEventsCount = 12;
    repeated Link links = 13; uint32 droppedLinksCount = 14; SpanStatus status = 15; fixed32 flags = 16;
  }
  message Event { fixed64 timeUnixNano = 1; string name = 2; repeated Pair attributes = 3; uint32 droppedAttributesCount = 4; }
  message Link { bytes traceId = 1; bytes spanId = 2; string traceState = 3; repeated Pair attributes = 4; }
  message SpanStatus { string message = 2; int32 code = 3; }

  message metrics { repeated ResourceMetrics resourceMetrics = 1; }
  message ResourceMetrics { Resource resource = 1; repeated ScopeMetrics scopeMetrics = 2; string schemaUrl = 3; }
  message ScopeMetrics { Scope scope = 1; repeated Metric metrics = 2; string schemaUrl = 3; }
  message Metric {
    string name = 1; string description = 2; string unit = 3; repeated Pair metadata = 12;
    oneof data { Gauge gauge = 5; Sum sum = 7; Histogram histogram = 9; Exponential exponentialHistogram = 10; Summary summary = 11; }
  }
  message Gauge { repeated NumberPoint dataPoints = 1; }
  message Sum { repeated NumberPoint dataPoints = 1; int32 aggregationTemporality = 2; bool isMonotonic = 3; }
  message Histogram { repeated HistogramPoint dataPoints = 1; int32 aggregationTemporality = 2; }
  message Exponential { repeated ExponentialPoint dataPoints = 1; int32 aggregationTemporality = 2; }
  message Summary { repeated SummaryPoint dataPoints = 1; }
  message Exemplar { fixed64 timeUnixNano = 2; double asDouble = 3; bytes spanId = 4; bytes traceId = 5; }
  message NumberPoint {
    fixed64 startTimeUnixNano = 2; fixed64 timeUnixNano = 3; oneof value { double asDouble = 4; sfixed64 asInt = 6; }
    repeated Exemplar exemplars = 5; repeated Pair attributes = 7; uint32 flags = 8;
  }
  message HistogramPoint {
    fixed64 startTimeUnixNano = 2; fixed64 timeUnixNano = 3; fixed64 count = 4; optional double sum = 5;
    repeated fixed64 bucketCounts = 6; repeated double explicitBounds = 7; repeated Exemplar exemplars = 8;
    repeated Pair attributes = 9; uint32 flags = 10; optional double min = 11; optional double max = 12;
  }
  message Side { sint32 offset = 1; repeated uint64 bucketCounts = 2; }
  message ExponentialPoint {
    repeated Pair attributes = 1; fixed64 startTimeUnixNano = 2; fixed64 timeUnixNano = 3; fixed64 count = 4;
    optional double sum = 5; sint32 scale = 6; fixed64 zeroCount = 7; Side positive = 8; Side negative = 9;
    uint32 flags = 10; repeated Exemplar exemplars = 11; optional double min = 12; optional double max = 13;
    double zeroThreshold = 14;
  }
  message Quantile { double quantile = 1; double value = 2; }
  message SummaryPoint {
    fixed64 startTimeUnixNano = 2; fixed64 timeUnixNano = 3; fixed64 count = 4; double sum = 5;
    repeated Quantile quantileValues = 6; repeated Pair attributes = 7; uint32 flags = 8;
  }

  message Partial { int64 rejected = 1; string errorMessage = 2; }
  message Reply { Partial partialSuccess = 1; }
  message Status { int32 code = 1; string message = 2; }
`);

/** `name` is `traces`, `metrics`, `Reply` or `Status`. */
export const messageType = (name) => root.lookupType(name);

/** Encodes a request that is written as in OTLP/JSON, but with its ids in base64. */
export function encode(signal, request) {
  const type = messageType(signal);
  return Buffer.from(type.encode(type.fromObject(request)).finish());
}

/** Numbers of 64 bits come as text, and bytes in base64. */
export function decode(name, bytes) {
  const type = messageType(name);
  return type.toObject(type.decode(bytes), { longs: String, bytes: String, arrays: true });
}
