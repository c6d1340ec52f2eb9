rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - name: each fault fires its own alert, and the healthy JVM none
    interval: 1m
    input_series:
      - {series: 'gcbpf_info{job="pods",instance="a",host="node-a",port="9477",k8s_namespace="ops",k8s_pod="gcbpf-x"}', values: 1x30}
      - {series: 'gcbpf_info{job="gcbpf",instance="b",host="host-b",port="9000"}', values: 1x30}
      - {series: 'gcbpf_pause_seconds_total{job="pods",instance="a",pid="1",name="healthy",cause="gc_work"}', values: 0+1x30}
      - {series: 'gcbpf_pause_seconds_total{job="pods",instance="a",pid="1",name="healthy",cause="cpu_throttled"}', values: 0+0.1x30}
      - {series: 'gcbpf_pause_seconds_total{job="pods",instance="a",pid="1",name="healthy",cause="slow_safepoint"}', values: 0+0.01x30}
      - {series: 'gcbpf_lost_pauses_total{job="pods",instance="a",pid="1",name="healthy"}', values: 5+0x30}
      - {series: 'gcbpf_open_pause_seconds{job="pods",instance="a",pid="1",name="healthy"}', values: 0 0.2 0 1.5 0 0 0}
      - {series: 'gcbpf_open_stall_seconds{job="pods",instance="a",pid="1",name="healthy"}', values: 0 0 0 1.5 0}
      - {series: 'gcbpf_holdup_seconds_total{job="pods",instance="a",pid="1",name="healthy",kind="stopped"}', values: 0x15 20x15}
      - {series: 'gcbpf_finding_seconds_total{job="pods",instance="a",pid="1",name="healthy",finding="allocation_stall"}', values: 0+0.1x30}
      - {series: 'gcbpf_output_lost_records_total{job="pods",instance="a"}', values: 7x30}
      - {series: 'gcbpf_pause_seconds_total{job="pods",instance="a",pid="2",name="Bootstrap",k8s_namespace="shop",k8s_pod="capped",cause="cpu_throttled"}', values: 0+3x30}
      - {series: 'gcbpf_pause_seconds_total{job="gcbpf",instance="b",pid="3",name="Main",unit="looping.service",cause="slow_safepoint"}', values: 0+0.5x30}
      - {series: 'gcbpf_pause_seconds_total{job="gcbpf",instance="b",pid="4",name="Main",container_name="slow",cause="gc_work"}', values: 0+4.5x30}
      - {series: 'gcbpf_pause_seconds_total{job="gcbpf",instance="b",pid="4",name="Main",container_name="slow",cause="swapping"}', values: 0+4.5x30}
      - {series: 'gcbpf_lost_pauses_total{job="old",instance="c",pid="5",name="storm"}', values: 0+9x30}
      - {series: 'gcbpf_open_pause_seconds{job="pods",instance="a",pid="6",name="Bootstrap",k8s_namespace="shop",k8s_pod="hung"}', values: 0 0 14 74 0 0 0}
      - {series: 'gcbpf_holdup_seconds_total{job="pods",instance="a",pid="7",name="Bootstrap",k8s_namespace="shop",k8s_pod="starved",kind="cpu_throttled"}', values: 0+30x30}
      - {series: 'gcbpf_open_stall_seconds{job="gcbpf",instance="b",pid="8",name="Main",unit="pinned.service"}', values: 0 0 0 30 0}
      - {series: 'gcbpf_finding_seconds_total{job="pods",instance="a",pid="9",name="Bootstrap",k8s_namespace="shop",k8s_pod="full",finding="heap_full"}', values: _x3 2x14 3x10}
      - {series: 'gcbpf_finding_seconds_total{job="pods",instance="a",pid="10",name="Bootstrap",k8s_namespace="shop",k8s_pod="zgc",finding="allocation_stall"}', values: 0+12x30}
      - {series: 'gcbpf_finding_seconds_total{job="pods",instance="a",pid="11",name="Bootstrap",k8s_namespace="shop",k8s_pod="long-ago",finding="heap_full"}', values: 42x30}
      - {series: 'gcbpf_holdup_seconds_total{job="pods",instance="a",pid="12",name="Bootstrap",k8s_namespace="shop",k8s_pod="restarting",container_name="app",container_id="c12",kind="cpu_throttled"}', values: 0+30x9 stale}
      - {series: 'gcbpf_holdup_seconds_total{job="pods",instance="a",pid="13",name="Bootstrap",k8s_namespace="shop",k8s_pod="restarting",container_name="app",container_id="c13",kind="cpu_throttled"}', values: _x7 0+30x9 stale}
      - {series: 'gcbpf_holdup_seconds_total{job="pods",instance="a",pid="14",name="Bootstrap",k8s_namespace="shop",k8s_pod="restarting",container_name="app",container_id="c14",kind="cpu_throttled"}', values: _x14 0+30x9}
      - {series: 'gcbpf_holdup_seconds_total{job="gcbpf",instance="b",pid="15",name="Main",container_id="a&b",kind="stopped"}', values: 0x4 60 120 120x20}
      - {series: 'gcbpf_output_lost_records_total{job="gcbpf",instance="b"}', values: 0+1x30}
      - {series: 'gcbpf_untraceable_jvms{job="pods",instance="a",reason="no_hooks"}', values: 2+0x30}
      - {series: 'gcbpf_untraceable_jvms{job="pods",instance="a",reason="not_hotspot"}', values: 1+0x30}
    alert_rule_test:
      - {eval_time: 1m, alertname: JvmFrozen, exp_alerts: []}
      - eval_time: 3m
        alertname: JvmFrozen
        exp_alerts:
          - exp_labels: {severity: critical, job: "pods", instance: "a", name: "Bootstrap", k8s_namespace: "shop", k8s_pod: "hung"}
            exp_annotations:
              summary: "shop/hung has been in one pause for 1m 14s"
              description: >-
                The report says why, and what to do: `kubectl -n ops port-forward gcbpf-x 9477 & curl -sS --retry 5 --retry-connrefused -o report.html 'http://127.0.0.1:9477/report?pod=shop/hung'; kill $!`
      - {eval_time: 4m, alertname: JvmFrozen, exp_alerts: []}
      - eval_time: 3m
        alertname: JvmCannotCollect
        exp_alerts:
          - exp_labels: {severity: critical, job: "gcbpf", instance: "b", name: "Main", unit: "pinned.service"}
            exp_annotations:
              summary: "pinned.service has waited 30s to collect"
              description: >-
                The report says why, and what to do: `ssh host-b "curl -sS 'http://127.0.0.1:9000/report?unit=pinned.service'" >report.html`
      - eval_time: 3m
        alertname: JvmHeapFull
        exp_alerts:
          - exp_labels: {severity: critical, job: "pods", instance: "a", name: "Bootstrap", k8s_namespace: "shop", k8s_pod: "full", finding: "heap_full"}
            exp_annotations:
              summary: "shop/full has a full heap: its collections free little"
              description: >-
                The report says why, and what to do: `kubectl -n ops port-forward gcbpf-x 9477 & curl -sS --retry 5 --retry-connrefused -o report.html 'http://127.0.0.1:9477/report?pod=shop/full'; kill $!`
      - {eval_time: 15m, alertname: JvmHeapFull, exp_alerts: []}
      - eval_time: 20m
        alertname: JvmHeapFull
        exp_alerts:
          - exp_labels: {severity: critical, job: "pods", instance: "a", name: "Bootstrap", k8s_namespace: "shop", k8s_pod: "full", finding: "heap_full"}
            exp_annotations:
              summary: "shop/full has a full heap: its collections free little"
              description: >-
                The report says why, and what to do: `kubectl -n ops port-forward gcbpf-x 9477 & curl -sS --retry 5 --retry-connrefused -o report.html 'http://127.0.0.1:9477/report?pod=shop/full'; kill $!`
      - eval_time: 20m
        alertname: JvmHeldUp
        exp_alerts:
          - exp_labels: {severity: warning, job: "pods", instance: "a", name: "Bootstrap", k8s_namespace: "shop", k8s_pod: "starved", kind: "cpu_throttled"}
            exp_annotations:
              summary: "shop/starved loses 50% of the time outside pauses (cpu_throttled)"
              description: >-
                The report says why, and what to do: `kubectl -n ops port-forward gcbpf-x 9477 & curl -sS --retry 5 --retry-connrefused -o report.html 'http://127.0.0.1:9477/report?pod=shop/starved'; kill $!`
          - exp_labels: {severity: warning, job: "pods", instance: "a", name: "Bootstrap", k8s_namespace: "shop", k8s_pod: "restarting", container_name: "app", kind: "cpu_throttled"}
            exp_annotations:
              summary: "shop/restarting loses 50% of the time outside pauses (cpu_throttled)"
              description: >-
                The report says why, and what to do: `kubectl -n ops port-forward gcbpf-x 9477 & curl -sS --retry 5 --retry-connrefused -o report.html 'http://127.0.0.1:9477/report?pod=shop/restarting'; kill $!`
      - eval_time: 6m
        alertname: JvmStopped
        exp_alerts:
          - exp_labels: {severity: critical, job: "gcbpf", instance: "b", name: "Main", container_id: "a&b", kind: "stopped"}
            exp_annotations:
              summary: "a&b was stopped or frozen from outside for 2m 0s of the last 2 minutes"
              description: >-
                The report says why, and what to do: `ssh host-b "curl -sS 'http://127.0.0.1:9000/report?container=a%26b'" >report.html`
      - {eval_time: 12m, alertname: JvmStopped, exp_alerts: []}
      - eval_time: 20m
        alertname: JvmStalled
        exp_alerts:
          - exp_labels: {severity: warning, job: "pods", instance: "a", name: "Bootstrap", k8s_namespace: "shop", k8s_pod: "zgc", finding: "allocation_stall"}
            exp_annotations:
              summary: "shop/zgc has threads that wait for memory 20% of the time (allocation_stall)"
              description: >-
                The report says why, and what to do: `kubectl -n ops port-forward gcbpf-x 9477 & curl -sS --retry 5 --retry-connrefused -o report.html 'http://127.0.0.1:9477/report?pod=shop/zgc'; kill $!`
      - {eval_time: 8m, alertname: JvmThrottledInPauses, exp_alerts: []}
      - eval_time: 20m
        alertname: JvmThrottledInPauses
        exp_alerts:
          - exp_labels: {severity: warning, job: "pods", instance: "a", name: "Bootstrap", k8s_namespace: "shop", k8s_pod: "capped", cause: "cpu_throttled"}
            exp_annotations:
              summary: "shop/capped is paused by its CPU quota 5% of the time"
              description: >-
                The report says why, and what to do: `kubectl -n ops port-forward gcbpf-x 9477 & curl -sS --retry 5 --retry-connrefused -o report.html 'http://127.0.0.1:9477/report?pod=shop/capped'; kill $!`
      - eval_time: 20m
        alertname: JvmSlowSafepoints
        exp_alerts:
          - exp_labels: {severity: warning, job: "gcbpf", instance: "b", name: "Main", unit: "looping.service", cause: "slow_safepoint"}
            exp_annotations:
              summary: "looping.service waited 5s for late threads in 10 minutes"
              description: >-
                The report says why, and what to do: `ssh host-b "curl -sS 'http://127.0.0.1:9000/report?unit=looping.service'" >report.html`
      - eval_time: 20m
        alertname: JvmMostlyPaused
        exp_alerts:
          - exp_labels: {severity: warning, job: "gcbpf", instance: "b", name: "Main", container_name: "slow"}
            exp_annotations:
              summary: "slow is paused 15% of the time"
              description: >-
                The report says why, and what to do: `ssh host-b "curl -sS 'http://127.0.0.1:9000/report?container=slow'" >report.html`
      - eval_time: 20m
        alertname: GcbpfLosesPauses
        exp_alerts:
          - exp_labels: {severity: info, job: "old", instance: "c", name: "storm"}
            exp_annotations:
              summary: "storm has pauses that gcbpf could not keep up with, so its metrics are too low. Check that gcbpf gets CPU"
              description: >-
                The report says why, and what to do: fetch /report?name=storm on the host of c, from localhost.
      - eval_time: 20m
        alertname: GcbpfLosesRecords
        exp_alerts:
          - exp_labels: {severity: info, job: "gcbpf", instance: "b"}
            exp_annotations:
              summary: "The log or recording of gcbpf at b is missing records"
              description: >-
                Its output is not being read, or cannot be written. The metrics and the history are whole.
      - eval_time: 20m
        alertname: GcbpfCannotTrace
        exp_alerts:
          - exp_labels: {severity: info, job: "pods", instance: "a", reason: "no_hooks"}
            exp_annotations:
              summary: "2 JVMs are not traced (no_hooks)"
              description: >-
                `kubectl -n ops logs gcbpf-x | grep 'cannot trace'` says which, and how to fix it.
      - {eval_time: 20m, alertname: GcbpfAbsent, exp_alerts: []}

  - name: gcbpf is missed whatever its job is called, and no other target is
    interval: 1m
    input_series:
      - {series: 'gcbpf_info{job="pods",instance="a",host="node-a",port="9477"}', values: 1x5 stale}
      - {series: 'gcbpf_untraceable_jvms{job="pods",instance="a",reason="limit"}', values: 0x5 stale}
      - {series: 'up{job="pods",instance="a"}', values: 1x5 0x25}
      - {series: 'up{job="pods",instance="other"}', values: 0x30}
      - {series: 'up{job="gcbpf",instance="b"}', values: 0x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: GcbpfDown
        exp_alerts:
          - exp_labels: {severity: warning, job: "pods", instance: "a", host: "node-a"}
            exp_annotations:
              summary: "gcbpf on node-a does not answer, so its JVMs are not watched"
              description: >-
                Its last message says why: `journalctl -u gcbpf` on that host, or `kubectl logs --previous` for its pod there.
          - exp_labels: {severity: warning, job: "gcbpf", instance: "b"}
            exp_annotations:
              summary: "gcbpf on b does not answer, so its JVMs are not watched"
              description: >-
                Its last message says why: `journalctl -u gcbpf` on that host, or `kubectl logs --previous` for its pod there.
      - eval_time: 20m
        alertname: GcbpfAbsent
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Prometheus gets metrics from no gcbpf at all"
              description: >-
                Check that it runs, and that a scrape job finds it.
