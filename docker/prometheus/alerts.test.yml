# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy server that refuses some bad files
    interval: 1m
    input_series:
      - {series: 'up{job="retinaseg"}', values: 1x20}
      - {series: retinaseg_workers_ready, values: 0 1x19}
      - {series: 'retinaseg_request_seconds_count{status="200"}', values: 0+100x20}
      - {series: 'retinaseg_request_seconds_bucket{task="vessel",status="200",le="1"}', values: 0+100x20}
      - {series: 'retinaseg_request_seconds_bucket{task="vessel",status="200",le="+Inf"}', values: 0+100x20}
      - {series: 'retinaseg_refusals_total{code="not_a_fundus"}', values: 0+50x20}
      - {series: 'retinaseg_refusals_total{code="worker_failed"}', values: 0+1x20}
      - {series: 'retinaseg_refusals_total{code="overloaded"}', values: 0x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}

  - name: a server that is down
    interval: 1m
    input_series:
      - {series: 'up{job="retinaseg"}', values: 0x5}
    alert_rule_test:
      - alertname: RetinasegNoReadyWorker
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: retinaseg}
            exp_annotations: {summary: A server is down or has no ready worker. Its log says why.}

  - name: a server in every kind of trouble
    interval: 1m
    input_series:
      - {series: retinaseg_workers_ready, values: 0x20}
      - {series: 'retinaseg_request_seconds_count{status="503"}', values: 0+100x20}
      - {series: 'retinaseg_request_seconds_bucket{task="vessel",status="200",le="5"}', values: 0+5x20}
      - {series: 'retinaseg_request_seconds_bucket{task="vessel",status="200",le="10"}', values: 0+10x20}
      - {series: 'retinaseg_request_seconds_bucket{task="vessel",status="200",le="+Inf"}', values: 0+10x20}
      - {series: 'retinaseg_refusals_total{code="worker_failed"}', values: 0+20x20}
      - {series: 'retinaseg_refusals_total{code="overloaded"}', values: 0+20x20}
    alert_rule_test:
      - {alertname: RetinasegNoReadyWorker, eval_time: 1m, exp_alerts: []}
      - alertname: RetinasegNoReadyWorker
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: A server is down or has no ready worker. Its log says why.}
      - alertname: RetinasegErrorRate
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Over 5% of requests fail through the server's fault.}
      - alertname: RetinasegSlowRequests
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, task: vessel}
            exp_annotations: {summary: Over 5% of requests take more than 5 seconds.}
      - alertname: RetinasegOverloaded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Requests are being turned away for want of room. Add workers or replicas.}

  - name: a fifth are always rejected, and then half
    interval: 1m
    input_series:
      - {series: 'retinaseg_quality_total{grade="good"}', values: 0+4x300}
      - {series: 'retinaseg_quality_total{grade="reject"}', values: 0+1x180 184+4x119}
    alert_rule_test:
      - {alertname: RetinasegQualityDrift, eval_time: 175m, exp_alerts: []}
      - alertname: RetinasegQualityDrift
        eval_time: 245m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The share of photographs graded reject is 10 points above its usual. Check the cameras.}
