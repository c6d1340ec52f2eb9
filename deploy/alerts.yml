# An alert on a JVM goes by its pod, unit or container. It leaves out the PID, and the id of a
# container that has a name, so that it stays one alert when the JVM restarts. It gives the command
# that fetches the report, which needs `serve --history`, as the DaemonSet and the unit have it.
groups:
  - name: gcbpf
    rules:
      - alert: JvmFrozen
        # No `for`: the gauge is already an age, and a liveness probe may not wait.
        expr: >-
          max without (pid) (label_replace(
            gcbpf_open_pause_seconds > 5,
          "container_id", "", "container_name", ".+"))
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ with $labels.k8s_namespace }}{{ . }}/{{ end }}{{ or $labels.k8s_pod $labels.unit $labels.container_name $labels.container_id $labels.name }}
            has been in one pause for {{ $value | humanizeDuration }}
          # gcbpf_info tells where the gcbpf that saw it runs: in a pod, or on the host.
          description: &fetch-report >-
            {{- $path := printf "report?name=%s" (urlquery $labels.name) -}}
            {{- with or $labels.container_name $labels.container_id -}}
              {{- $path = printf "report?container=%s" (urlquery .) -}}
            {{- end -}}
            {{- with $labels.unit -}}
              {{- $path = printf "report?unit=%s" (urlquery .) -}}
            {{- end -}}
            {{- if $labels.k8s_pod -}}
              {{- $path = printf "report?pod=%s/%s" $labels.k8s_namespace $labels.k8s_pod -}}
            {{- end -}}
            The report says why, and what to do:
            {{ range printf "topk(1, gcbpf_info{job=%q,instance=%q})" $labels.job $labels.instance | query -}}
              {{- $url := printf "'http://127.0.0.1:%s/%s'" .Labels.port $path -}}
              {{- if .Labels.k8s_pod -}}
                `kubectl -n {{ .Labels.k8s_namespace }} port-forward {{ .Labels.k8s_pod }} {{ .Labels.port }} & curl -sS --retry 5 --retry-connrefused -o report.html {{ $url }}; kill $!`
              {{- else -}}
                `ssh {{ .Labels.host }} "curl -sS {{ $url }}" >report.html`
              {{- end -}}
            {{- else -}}
              fetch /{{ $path }} on the host of {{ $labels.instance }}, from localhost.
            {{- end -}}

      - alert: JvmStopped
        expr: >-
          max without (pid) (label_replace(
            increase(gcbpf_holdup_seconds_total{kind="stopped"}[2m]) > 5,
          "container_id", "", "container_name", ".+"))
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ with $labels.k8s_namespace }}{{ . }}/{{ end }}{{ or $labels.k8s_pod $labels.unit $labels.container_name $labels.container_id $labels.name }}
            was stopped or frozen from outside for {{ $value | humanizeDuration }} of the last 2 minutes
          description: *fetch-report

      - alert: JvmHeapFull
        # The series appears with the first such collection, which increase() alone would miss. It
        # has just appeared if some of the latest scrapes lack it.
        expr: >-
          max without (pid) (label_replace(
            increase(gcbpf_finding_seconds_total{finding="heap_full"}[5m]) > 0
            or count_over_time(gcbpf_finding_seconds_total{finding="heap_full"}[5m])
            < on (job, instance) group_left () max by (job, instance) (count_over_time(gcbpf_info[5m]))
            and gcbpf_finding_seconds_total{finding="heap_full"},
          "container_id", "", "container_name", ".+"))
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ with $labels.k8s_namespace }}{{ . }}/{{ end }}{{ or $labels.k8s_pod $labels.unit $labels.container_name $labels.container_id $labels.name }}
            has a full heap: its collections free little
          description: *fetch-report

      - alert: JvmCannotCollect
        expr: >-
          max without (pid) (label_replace(
            gcbpf_open_stall_seconds > 5,
          "container_id", "", "container_name", ".+"))
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ with $labels.k8s_namespace }}{{ . }}/{{ end }}{{ or $labels.k8s_pod $labels.unit $labels.container_name $labels.container_id $labels.name }}
            has waited {{ $value | humanizeDuration }} to collect
          description: *fetch-report

      - alert: JvmHeldUp
        expr: >-
          max without (pid) (label_replace(
            rate(gcbpf_holdup_seconds_total[5m]) > 0.05,
          "container_id", "", "container_name", ".+"))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ with $labels.k8s_namespace }}{{ . }}/{{ end }}{{ or $labels.k8s_pod $labels.unit $labels.container_name $labels.container_id $labels.name }}
            loses {{ $value | humanizePercentage }} of the time outside pauses ({{ $labels.kind }})
          description: *fetch-report

      - alert: JvmStalled
        # Not gcbpf_stall_seconds_total, which grows with the number of threads.
        expr: >-
          max without (pid) (label_replace(
            rate(gcbpf_finding_seconds_total{finding=~"allocation_stall|jni_critical"}[5m]) > 0.05,
          "container_id", "", "container_name", ".+"))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ with $labels.k8s_namespace }}{{ . }}/{{ end }}{{ or $labels.k8s_pod $labels.unit $labels.container_name $labels.container_id $labels.name }}
            has threads that wait for memory {{ $value | humanizePercentage }} of the time ({{ $labels.finding }})
          description: *fetch-report

      - alert: JvmThrottledInPauses
        expr: >-
          max without (pid) (label_replace(
            rate(gcbpf_pause_seconds_total{cause="cpu_throttled"}[5m]) > 0.01,
          "container_id", "", "container_name", ".+"))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ with $labels.k8s_namespace }}{{ . }}/{{ end }}{{ or $labels.k8s_pod $labels.unit $labels.container_name $labels.container_id $labels.name }}
            is paused by its CPU quota {{ $value | humanizePercentage }} of the time
          description: *fetch-report

      - alert: JvmSlowSafepoints
        # Not by time to safepoint, which a blocked or throttled thread also lengthens.
        expr: >-
          max without (pid) (label_replace(
            increase(gcbpf_pause_seconds_total{cause="slow_safepoint"}[10m]) > 1,
          "container_id", "", "container_name", ".+"))
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ with $labels.k8s_namespace }}{{ . }}/{{ end }}{{ or $labels.k8s_pod $labels.unit $labels.container_name $labels.container_id $labels.name }}
            waited {{ $value | humanizeDuration }} for late threads in 10 minutes
          description: *fetch-report

      - alert: JvmMostlyPaused
        expr: >-
          max without (pid) (label_replace(
            sum without (cause) (rate(gcbpf_pause_seconds_total[5m])) > 0.1,
          "container_id", "", "container_name", ".+"))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ with $labels.k8s_namespace }}{{ . }}/{{ end }}{{ or $labels.k8s_pod $labels.unit $labels.container_name $labels.container_id $labels.name }}
            is paused {{ $value | humanizePercentage }} of the time
          description: *fetch-report

      - alert: GcbpfLosesPauses
        expr: >-
          max without (pid) (label_replace(
            increase(gcbpf_lost_pauses_total[10m]) > 0,
          "container_id", "", "container_name", ".+"))
        labels: {severity: info}
        annotations:
          summary: >-
            {{ with $labels.k8s_namespace }}{{ . }}/{{ end }}{{ or $labels.k8s_pod $labels.unit $labels.container_name $labels.container_id $labels.name }}
            has pauses that gcbpf could not keep up with, so its metrics are too low. Check that gcbpf gets CPU
          description: *fetch-report

      - alert: GcbpfLosesRecords
        expr: increase(gcbpf_output_lost_records_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: The log or recording of gcbpf at {{ $labels.instance }} is missing records
          description: Its output is not being read, or cannot be written. The metrics and the history are whole.

      - alert: GcbpfCannotTrace
        expr: gcbpf_untraceable_jvms{reason!="not_hotspot"} > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} JVMs are not traced ({{ $labels.reason }})"
          description: >-
            {{- range printf "topk(1, gcbpf_info{job=%q,instance=%q})" $labels.job $labels.instance | query -}}
              {{- if .Labels.k8s_pod -}}
                `kubectl -n {{ .Labels.k8s_namespace }} logs {{ .Labels.k8s_pod }} | grep 'cannot trace'`
              {{- else -}}
                `ssh {{ .Labels.host }} sudo gcbpf list`
              {{- end -}}
            {{- else -}}
              `gcbpf list`
            {{- end }} says which, and how to fix it.

      - alert: GcbpfDown
        # Whatever the job is called, if the target has answered as gcbpf in the last day.
        expr: >-
          (up == 0) * on (job, instance) group_left (host)
          topk by (job, instance) (1, last_over_time(gcbpf_info[1d]))
          or on (job, instance) up{job=~".*gcbpf.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: gcbpf on {{ or $labels.host $labels.instance }} does not answer, so its JVMs are not watched
          description: >-
            Its last message says why: `journalctl -u gcbpf` on that host, or `kubectl logs --previous` for its pod there.

      - alert: GcbpfAbsent
        expr: absent(gcbpf_untraceable_jvms)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Prometheus gets metrics from no gcbpf at all
          description: Check that it runs, and that a scrape job finds it.
