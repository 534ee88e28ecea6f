groups:
  - name: retinaseg
    rules:
      - alert: RetinasegNoReadyWorker
        expr: retinaseg_workers_ready == 0 or up{job="retinaseg"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A server is down or has no ready worker. Its log says why.

      - alert: RetinasegErrorRate
        expr: |
          sum(rate(retinaseg_refusals_total{code=~"worker_failed|timeout|internal_error"}[5m]))
            / sum(rate(retinaseg_request_seconds_count[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of requests fail through the server's fault.

      - alert: RetinasegSlowRequests
        expr: histogram_quantile(0.95, sum by (le, task) (rate(retinaseg_request_seconds_bucket{status="200"}[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of requests take more than 5 seconds.

      - alert: RetinasegOverloaded
        expr: sum(rate(retinaseg_refusals_total{code="overloaded"}[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests are being turned away for want of room. Add workers or replicas.

      # Against the week before, since one clinic's usual share is another's trouble.
      - alert: RetinasegQualityDrift
        expr: |
          sum(increase(retinaseg_quality_total{grade="reject"}[1h])) / sum(increase(retinaseg_quality_total[1h]))
            - sum(increase(retinaseg_quality_total{grade="reject"}[7d] offset 1h))
              / sum(increase(retinaseg_quality_total[7d] offset 1h)) > 0.1
          and sum(increase(retinaseg_quality_total[1h])) >= 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The share of photographs graded reject is 10 points above its usual. Check the cameras.
