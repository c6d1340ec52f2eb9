groups:
  - name: gcbpf
    rules:
      - alert: JvmFrozen
        # No `for`: the gauge is already an age, and a liveness probe may not wait.
        expr: gcbpf_open_pause_seconds > 5
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} has been in one pause for {{ $value | humanizeDuration }}"
          description: "`gcbpf -p {{ $labels.pid }}` says why at once. So does the last open_pause in the log of `serve --json`."

      - alert: JvmCannotCollect
        expr: gcbpf_open_stall_seconds > 5
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} has waited {{ $value | humanizeDuration }} to collect"
          description: "`gcbpf -p {{ $labels.pid }}` names the thread that it waits for."

      - alert: JvmHeldUp
        expr: rate(gcbpf_holdup_seconds_total[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} loses {{ $value | humanizePercentage }} of the time outside pauses ({{ $labels.kind }})"
          description: "`gcbpf -p {{ $labels.pid }} -d 10s` says more."

      - alert: JvmThrottledInPauses
        expr: rate(gcbpf_pause_seconds_total{cause="cpu_throttled"}[5m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} is paused by its CPU quota {{ $value | humanizePercentage }} of the time"
          description: Raise or remove the quota.

      - alert: JvmSlowSafepoints
        # Not by time to safepoint, which a blocked or throttled thread also lengthens.
        expr: increase(gcbpf_pause_seconds_total{cause="slow_safepoint"}[10m]) > 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} waited {{ $value | humanizeDuration }} for late threads in 10 minutes"
          description: "`gcbpf -p {{ $labels.pid }} --min 20ms` names the thread and its method."

      - alert: JvmMostlyPaused
        expr: sum without (cause) (rate(gcbpf_pause_seconds_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} is paused {{ $value | humanizePercentage }} of the time"
          description: gcbpf_pause_seconds_total says why, by cause.

      - alert: GcbpfLosesPauses
        expr: increase(gcbpf_lost_pauses_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: "The pause metrics of {{ $labels.name }} are too low"
          description: gcbpf could not keep up. Check that it gets CPU and that its output is read.

      - alert: GcbpfCannotTrace
        expr: gcbpf_untraceable_jvms{reason!="not_hotspot"} > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} JVMs are not traced ({{ $labels.reason }})"
          description: "`gcbpf list` says which, and how to fix it."
