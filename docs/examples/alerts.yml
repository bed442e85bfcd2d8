# Alerts for meterd. Test them with: promtool test rules alerts.test.yml
# With --events.metric or --events.api-label, replace api_events_total or api below.
# The API (other) is left out, because it holds what scanners ask for.
groups:
  - name: api-errors
    rules:
      # No "for": a single event is enough. VictoriaMetrics' increase() takes a series' first sample for a rise from
      # 0, so it would find old errors new when a daemon's instance label changes. Hence last - min, for which a total
      # that starts again from 0 is no rise.
      - alert: NewApiError
        expr: |
          sum by (job, api, error) (
            last_over_time(api_events_total{api!="(other)",error!="NONE"}[5m])
            - min_over_time(api_events_total{api!="(other)",error!="NONE"}[5m])
          ) > 0
          unless
          sum by (job, api, error) (
            last_over_time(api_events_total{api!="(other)",error!="NONE"}[1h] offset 5m)
            - min_over_time(api_events_total{api!="(other)",error!="NONE"}[1h] offset 5m)
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ or $labels.api "An API" }} returned {{ $labels.error }}, which it had not in the hour before.'
          # The status page of the daemon that has counted most of these errors.
          page: >-
            {{ with printf "topk(1, sum by (instance) (increase(api_events_total{job=%q,api=%q,error=%q}[5m])))"
            $labels.job $labels.api $labels.error | query -}}
            http://{{ . | first | label "instance" }}/#api={{ urlquery $labels.api }}&error={{ urlquery $labels.error }}
            {{- end }}

      # The last condition keeps a few errors on a quiet API from paging.
      - alert: ApiErrorRatioHigh
        expr: |
          sum by (job, api) (rate(api_events_total{api!="(other)",error!="NONE"}[5m]))
            / sum by (job, api) (rate(api_events_total{api!="(other)"}[5m])) > 0.05
          and
          sum by (job, api) (rate(api_events_total{api!="(other)"}[5m])) > 0.1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: '{{ $value | humanizePercentage }} of the calls to {{ or $labels.api "overflowed APIs" }} fail.'
          page: >-
            {{ with printf "topk(1, sum by (instance) (increase(api_events_total{job=%q,api=%q,error!='NONE'}[5m])))"
            $labels.job $labels.api | query -}}
            http://{{ . | first | label "instance" }}/#api={{ urlquery $labels.api }}
            {{- end }}

  - name: meterd
    rules:
      - alert: MeterdDown
        expr: up{job="meterd"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} cannot be scraped, so its errors raise no alert.'

      - alert: MeterdJournalFailing
        expr: meterd_journal_healthy == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.instance }} cannot write its journal and refuses batches. Check its disk.'

      - alert: MeterdDatagramsDropped
        expr: increase(meterd_udp_datagrams_dropped_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: 'The kernel drops datagrams for {{ $labels.instance }}, so counts are too low.'

      - alert: MeterdLinesRefused
        expr: increase(meterd_lines_rejected_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} keeps refusing lines as {{ $labels.reason }}. Its status page shows them.'

      - alert: MeterdSeriesOverflow
        expr: increase(meterd_lines_overflowed_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} is at a series limit and counts new series without their labels.'

      - alert: MeterdNearLimit
        expr: |
          meterd_metric_series / ignoring (metric) group_left meterd_metric_series_limit > 0.9
          or
          meterd_series / meterd_series_limit > 0.9
          or
          meterd_memory_used_bytes / meterd_memory_limit_bytes > 0.9
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.instance }} uses {{ $value | humanizePercentage }} of its room for
            {{ or $labels.metric "series" }}.

      - alert: MeterdProducersRefused
        expr: increase(meterd_producers_refused_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} is at its limit on producers and turns new clients away.'

      - alert: MeterdWorkerRestarted
        expr: increase(meterd_worker_restarts_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: 'A worker of {{ $labels.instance }} died and was replaced. The log says why.'
