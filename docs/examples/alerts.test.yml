# promtool test rules alerts.test.yml
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: one error of a new kind alerts for five minutes
    interval: 1m
    input_series:
      - series: api_events_total{job="meterd",instance="a:9102",api="Fetch",error="CORRUPT_MESSAGE"}
        values: _x10 0 1x20
      - series: api_events_total{job="meterd",instance="a:9102",api="Fetch",error="NONE"}
        values: _x10 0+60x20
    alert_rule_test:
      - alertname: NewApiError
        eval_time: 10m
        exp_alerts: []
      - alertname: NewApiError
        eval_time: 11m
        exp_alerts:
          - exp_labels: { job: meterd, api: Fetch, error: CORRUPT_MESSAGE, severity: warning }
            exp_annotations:
              summary: Fetch returned CORRUPT_MESSAGE, which it had not in the hour before.
              page: http://a:9102/#api=Fetch&error=CORRUPT_MESSAGE
      - alertname: NewApiError
        eval_time: 17m
        exp_alerts: []

  - name: a total that starts again from 0 is no new error, and hides none
    interval: 1m
    input_series:
      - series: api_events_total{job="meterd",instance="a:9102",api="Pay",error="TIMEOUT"}
        values: 3x90 0x20 1x10
    alert_rule_test:
      - alertname: NewApiError
        eval_time: 92m
        exp_alerts: []
      - alertname: NewApiError
        eval_time: 113m
        exp_alerts:
          - exp_labels: { job: meterd, api: Pay, error: TIMEOUT, severity: warning }
            exp_annotations:
              summary: Pay returned TIMEOUT, which it had not in the hour before.
              page: http://a:9102/#api=Pay&error=TIMEOUT

  - name: the link leads to the daemon with the most errors, whatever the names hold
    interval: 1m
    input_series:
      - series: api_events_total{job="meterd",instance="a:9102",api="GET /a/{id}#\"&b=+",error="50%"}
        values: _x10 0 1x20
      - series: api_events_total{job="meterd",instance="b:9102",api="GET /a/{id}#\"&b=+",error="50%"}
        values: _x10 0 7x20
    alert_rule_test:
      - alertname: NewApiError
        eval_time: 11m
        exp_alerts:
          - exp_labels: { job: meterd, api: 'GET /a/{id}#"&b=+', error: 50%, severity: warning }
            exp_annotations:
              summary: GET /a/{id}#"&b=+ returned 50%, which it had not in the hour before.
              page: http://b:9102/#api=GET+%2Fa%2F%7Bid%7D%23%22%26b%3D%2B&error=50%25

  - name: what scanners ask for raises no alert
    interval: 1m
    input_series:
      - series: api_events_total{job="meterd",instance="a:9102",api="(other)",error="404"}
        values: _x10 0+600x20
    alert_rule_test:
      - alertname: NewApiError
        eval_time: 11m
        exp_alerts: []
      - alertname: ApiErrorRatioHigh
        eval_time: 25m
        exp_alerts: []

  - name: a first error alerts with its API when its metric is full, and an old one does not
    interval: 1m
    input_series:
      - series: api_events_total{job="meterd",instance="a:9102",api="Pay",error="DECLINED",meterd_overflow="true"}
        values: _x10 0 1x20
      - series: api_events_total{job="meterd",instance="a:9102",api="Cart",error="TIMEOUT",user_id="7"}
        values: 0+1x30
      - series: api_events_total{job="meterd",instance="a:9102",api="Cart",error="TIMEOUT",meterd_overflow="true"}
        values: _x10 0+1x20
    alert_rule_test:
      - alertname: NewApiError
        eval_time: 11m
        exp_alerts:
          - exp_labels: { job: meterd, api: Pay, error: DECLINED, severity: warning }
            exp_annotations:
              summary: Pay returned DECLINED, which it had not in the hour before.
              page: http://a:9102/#api=Pay&error=DECLINED

  - name: an error is not new on a second daemon, nor after a restart that lost the totals
    interval: 1m
    input_series:
      - series: api_events_total{job="meterd",instance="a:9102",api="Fetch",error="TIMEOUT"}
        values: 0+1x20 0+1x20
      - series: api_events_total{job="meterd",instance="b:9102",api="Fetch",error="TIMEOUT"}
        values: _x20 0 1x20
    alert_rule_test:
      - alertname: NewApiError
        eval_time: 22m
        exp_alerts: []

  - name: an error is new again after a quiet hour
    interval: 1m
    input_series:
      - series: api_events_total{job="meterd",instance="a:9102",api="Fetch",error="TIMEOUT"}
        values: 0 1x80 2x5
    alert_rule_test:
      - alertname: NewApiError
        eval_time: 83m
        exp_alerts:
          - exp_labels: { job: meterd, api: Fetch, error: TIMEOUT, severity: warning }
            exp_annotations:
              summary: Fetch returned TIMEOUT, which it had not in the hour before.
              page: http://a:9102/#api=Fetch&error=TIMEOUT

  - name: the error ratio is that of the fleet, and spares quiet and healthy APIs
    interval: 1m
    input_series:
      - series: api_events_total{job="meterd",instance="a:9102",api="Produce",error="TIMEOUT"}
        values: 0+60x20
      - series: api_events_total{job="meterd",instance="b:9102",api="Produce",error="NONE"}
        values: 0+540x20
      - series: api_events_total{job="meterd",instance="a:9102",api="Fetch",error="TIMEOUT"}
        values: 0+6x20
      - series: api_events_total{job="meterd",instance="a:9102",api="Fetch",error="NONE"}
        values: 0+594x20
      - series: api_events_total{job="meterd",instance="a:9102",api="DeleteTopics",error="TIMEOUT"}
        values: 0+1x20
    alert_rule_test:
      - alertname: ApiErrorRatioHigh
        eval_time: 4m
        exp_alerts: []
      - alertname: ApiErrorRatioHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: meterd, api: Produce, severity: critical }
            exp_annotations:
              summary: 10% of the calls to Produce fail.
              page: http://a:9102/#api=Produce

  - name: a daemon is down
    interval: 1m
    input_series:
      - series: up{job="meterd",instance="a:9102"}
        values: 1 1 0x5
    alert_rule_test:
      - alertname: MeterdDown
        eval_time: 3m
        exp_alerts: []
      - alertname: MeterdDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: meterd, instance: 'a:9102', severity: critical }
            exp_annotations:
              summary: a:9102 cannot be scraped, so its errors raise no alert.

  - name: the journal fails
    interval: 1m
    input_series:
      - series: meterd_journal_healthy{job="meterd",instance="a:9102"}
        values: 1 0 1 0x5
    alert_rule_test:
      - alertname: MeterdJournalFailing
        eval_time: 1m
        exp_alerts: []
      - alertname: MeterdJournalFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: meterd, instance: 'a:9102', severity: critical }
            exp_annotations:
              summary: a:9102 cannot write its journal and refuses batches. Check its disk.

  - name: the kernel drops datagrams
    interval: 1m
    input_series:
      - series: meterd_udp_datagrams_dropped_total{job="meterd",instance="a:9102"}
        values: 0 0 40x10
    alert_rule_test:
      - alertname: MeterdDatagramsDropped
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: meterd, instance: 'a:9102', severity: warning }
            exp_annotations:
              summary: The kernel drops datagrams for a:9102, so counts are too low.
      - alertname: MeterdDatagramsDropped
        eval_time: 9m
        exp_alerts: []

  - name: lines are refused for long, not once
    interval: 1m
    input_series:
      - series: meterd_lines_rejected_total{job="meterd",instance="a:9102",reason="malformed"}
        values: 0+3x20
      - series: meterd_lines_rejected_total{job="meterd",instance="a:9102",reason="bad_value"}
        values: 0x9 1x10
    alert_rule_test:
      - alertname: MeterdLinesRefused
        eval_time: 8m
        exp_alerts: []
      - alertname: MeterdLinesRefused
        eval_time: 12m
        exp_alerts:
          - exp_labels: { job: meterd, instance: 'a:9102', severity: warning, reason: malformed }
            exp_annotations:
              summary: a:9102 keeps refusing lines as malformed. Its status page shows them.

  - name: series overflow
    interval: 1m
    input_series:
      - series: meterd_lines_overflowed_total{job="meterd",instance="a:9102"}
        values: 0 0 7x10
    alert_rule_test:
      - alertname: MeterdSeriesOverflow
        eval_time: 1m
        exp_alerts: []
      - alertname: MeterdSeriesOverflow
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: meterd, instance: 'a:9102', severity: warning }
            exp_annotations:
              summary: a:9102 is at a series limit and counts new series without their labels.

  - name: memory, then the number of series, nears its limit
    interval: 1m
    input_series:
      - series: meterd_series{job="meterd",instance="a:9102"}
        values: 100x20 980x20
      - series: meterd_series_limit{job="meterd",instance="a:9102"}
        values: 1000x41
      - series: meterd_memory_used_bytes{job="meterd",instance="a:9102"}
        values: 95x20 10x20
      - series: meterd_memory_limit_bytes{job="meterd",instance="a:9102"}
        values: 100x41
    alert_rule_test:
      - alertname: MeterdNearLimit
        eval_time: 10m
        exp_alerts: []
      - alertname: MeterdNearLimit
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: meterd, instance: 'a:9102', severity: warning }
            exp_annotations:
              summary: a:9102 uses 95% of its room for series.
      - alertname: MeterdNearLimit
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: meterd, instance: 'a:9102', severity: warning }
            exp_annotations:
              summary: a:9102 uses 98% of its room for series.

  - name: one metric nears its own limit, long before the daemon does
    interval: 1m
    input_series:
      - series: meterd_metric_series{job="meterd",instance="a:9102",metric="api_events_total"}
        values: 95x20
      - series: meterd_metric_series{job="meterd",instance="a:9102",metric="http_requests"}
        values: 60x20
      - series: meterd_metric_series_limit{job="meterd",instance="a:9102"}
        values: 100x20
      - series: meterd_series{job="meterd",instance="a:9102"}
        values: 155x20
      - series: meterd_series_limit{job="meterd",instance="a:9102"}
        values: 1000x20
    alert_rule_test:
      - alertname: MeterdNearLimit
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: meterd, instance: 'a:9102', metric: api_events_total, severity: warning }
            exp_annotations:
              summary: a:9102 uses 95% of its room for api_events_total.

  - name: new producers are refused
    interval: 1m
    input_series:
      - series: meterd_producers_refused_total{job="meterd",instance="a:9102"}
        values: 0 0 3x20
    alert_rule_test:
      - alertname: MeterdProducersRefused
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: meterd, instance: 'a:9102', severity: warning }
            exp_annotations:
              summary: a:9102 is at its limit on producers and turns new clients away.
      - alertname: MeterdProducersRefused
        eval_time: 10m
        exp_alerts: []

  - name: a worker restarts
    interval: 1m
    input_series:
      - series: meterd_worker_restarts_total{job="meterd",instance="a:9102"}
        values: 0 0 1x20
    alert_rule_test:
      - alertname: MeterdWorkerRestarted
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: meterd, instance: 'a:9102', severity: warning }
            exp_annotations:
              summary: A worker of a:9102 died and was replaced. The log says why.
      - alertname: MeterdWorkerRestarted
        eval_time: 20m
        exp_alerts: []
