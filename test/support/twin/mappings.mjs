// Mappings that give the names of statsd-forms.mjs different meanings, so that a reload between any two changes something.
import { NO_MAPPING } from '../../../protocol/mapping/config.ts';
import { parseMapping } from '../../../protocol/mapping/parser.ts';

const TEXTS = [
  `mappings:
- {match: app.*.hits, name: hits, labels: {zone: $1, tier: 'a"b\\c'}}
- {match: app.*.time, name: time, labels: {zone: $1}, honor_labels: true, observer_type: histogram}
- {match: noise.*, name: noise, action: drop}
- {match: size, name: size_bytes, scale: 1024, ttl: 3s}
- {match: a, name: a, labels: {k: '', j: fixed}}
- {match: b, name: b, counter_type: gauge}
- {match: w*.c*t, name: 'w_${2}', counter_type: gauge, scale: 2}
- {match: events.*, name: api_events_total, labels: {api: $1, error: NONE}}`,

  `defaults: {observer_type: histogram, histogram_options: {buckets: [0.01, 1, 50]}}
mappings:
- {match: app.*.*, name: 'app_\${2}', labels: {k: $1, error: NONE}, honor_labels: true, scale: 0.1}
- {match: a, name: a, action: drop, match_metric_type: gauge}
- {match: b, name: w, labels: {k: ''}, honor_labels: true}
- {match: size, name: size_bytes, scale: -1}
- {match: 'noise\\.(x?)(.*)', match_type: regex, name: '$1', labels: {rest: $2}}
- {match: w, name: w, labels: {note: "two\\nlines"}}`,

  `defaults: {ttl: 4s}
mappings:
- {match: app.eu.*, name: shared, observer_type: histogram, histogram_options: {buckets: [1]}, scale: 0}
- {match: app.us.*, name: shared, observer_type: histogram, histogram_options: {buckets: [2, 3]}, scale: 1e300}
- {match: app.*s.h*, name: b, counter_type: gauge}
- {match: a, name: b, labels: {le: '1'}}
- {match: b, name: a, labels: {container_id: rule, zone: é}}
- {match: w, name: w, action: drop}
- {match: size, name: w_sum, labels: {__hidden: ''}}`,
];

export const MAPPINGS = [NO_MAPPING, ...TEXTS.map((text) => parseMapping(text, 'mapping.yml').config)];
