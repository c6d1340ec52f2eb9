rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - name: each fault fires its own alert, and the healthy JVM none
    interval: 1m
    input_series:
      - {series: 'gcbpf_pause_seconds_total{pid="1",name="healthy",cause="gc_work"}', values: 0+1x30}
      - {series: 'gcbpf_pause_seconds_total{pid="1",name="healthy",cause="cpu_throttled"}', values: 0+0.1x30}
      - {series: 'gcbpf_pause_seconds_total{pid="1",name="healthy",cause="slow_safepoint"}', values: 0+0.01x30}
      - {series: 'gcbpf_lost_pauses_total{pid="1",name="healthy"}', values: 5+0x30}
      - {series: 'gcbpf_pause_seconds_total{pid="2",name="capped",cause="cpu_throttled"}', values: 0+3x30}
      - {series: 'gcbpf_pause_seconds_total{pid="3",name="looping",cause="slow_safepoint"}', values: 0+0.5x30}
      - {series: 'gcbpf_pause_seconds_total{pid="4",name="full",cause="gc_work"}', values: 0+4.5x30}
      - {series: 'gcbpf_pause_seconds_total{pid="4",name="full",cause="swapping"}', values: 0+4.5x30}
      - {series: 'gcbpf_lost_pauses_total{pid="5",name="storm"}', values: 0+9x30}
      - {series: 'gcbpf_open_pause_seconds{pid="1",name="healthy"}', values: 0 0.2 0 1.5 0 0 0}
      - {series: 'gcbpf_open_pause_seconds{pid="6",name="hung"}', values: 0 0 14 74 0 0 0}
      - {series: 'gcbpf_open_stall_seconds{pid="1",name="healthy"}', values: 0 0 0 1.5 0}
      - {series: 'gcbpf_open_stall_seconds{pid="8",name="pinned"}', values: 0 0 0 30 0}
      - {series: 'gcbpf_holdup_seconds_total{pid="1",name="healthy",kind="stopped"}', values: 0x15 20x15}
      - {series: 'gcbpf_holdup_seconds_total{pid="7",name="starved",kind="cpu_throttled"}', values: 0+30x30}
      - {series: 'gcbpf_untraceable_jvms{reason="no_hooks"}', values: 2+0x30}
      - {series: 'gcbpf_untraceable_jvms{reason="not_hotspot"}', values: 1+0x30}
    alert_rule_test:
      - {eval_time: 1m, alertname: JvmFrozen, exp_alerts: []}
      - eval_time: 3m
        alertname: JvmFrozen
        exp_alerts:
          - exp_labels: {severity: critical, pid: "6", name: hung}
            exp_annotations:
              summary: hung has been in one pause for 1m 14s
              description: "`gcbpf -p 6` says why at once. So does the last open_pause in the log of `serve --json`."
      - eval_time: 3m
        alertname: JvmCannotCollect
        exp_alerts:
          - exp_labels: {severity: critical, pid: "8", name: pinned}
            exp_annotations:
              summary: pinned has waited 30s to collect
              description: "`gcbpf -p 8` names the thread that it waits for."
      - {eval_time: 4m, alertname: JvmFrozen, exp_alerts: []}
      - eval_time: 20m
        alertname: JvmHeldUp
        exp_alerts:
          - exp_labels: {severity: warning, pid: "7", name: starved, kind: cpu_throttled}
            exp_annotations:
              summary: starved loses 50% of the time outside pauses (cpu_throttled)
              description: "`gcbpf -p 7 -d 10s` says more."
      - {eval_time: 8m, alertname: JvmThrottledInPauses, exp_alerts: []}
      - eval_time: 20m
        alertname: JvmThrottledInPauses
        exp_alerts:
          - exp_labels: {severity: warning, pid: "2", name: capped, cause: cpu_throttled}
            exp_annotations:
              summary: capped is paused by its CPU quota 5% of the time
              description: Raise or remove the quota.
      - eval_time: 20m
        alertname: JvmSlowSafepoints
        exp_alerts:
          - exp_labels: {severity: warning, pid: "3", name: looping, cause: slow_safepoint}
            exp_annotations:
              summary: looping waited 5s for late threads in 10 minutes
              description: "`gcbpf -p 3 --min 20ms` names the thread and its method."
      - eval_time: 20m
        alertname: JvmMostlyPaused
        exp_alerts:
          - exp_labels: {severity: warning, pid: "4", name: full}
            exp_annotations:
              summary: full is paused 15% of the time
              description: gcbpf_pause_seconds_total says why, by cause.
      - eval_time: 20m
        alertname: GcbpfLosesPauses
        exp_alerts:
          - exp_labels: {severity: info, pid: "5", name: storm}
            exp_annotations:
              summary: The pause metrics of storm are too low
              description: gcbpf could not keep up. Check that it gets CPU and that its output is read.
      - eval_time: 20m
        alertname: GcbpfCannotTrace
        exp_alerts:
          - exp_labels: {severity: info, reason: no_hooks}
            exp_annotations:
              summary: 2 JVMs are not traced (no_hooks)
              description: "`gcbpf list` says which, and how to fix it."
