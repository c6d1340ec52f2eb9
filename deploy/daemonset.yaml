# One gcbpf on each node. Build the image from deploy/Containerfile, and put its name below.
# It needs Kubernetes 1.30 or later, and a namespace that admits privileged pods: see docs/deploying.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gcbpf
  labels:
    app.kubernetes.io/name: gcbpf
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gcbpf
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gcbpf
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9477"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: gcbpf
          image: gcbpf:0.2.0
          args: [serve, --listen, ":9477", --json, --min, 200ms, --history, 1h]
          env:
            - name: GCBPF_HOST
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - name: metrics
              containerPort: 9477
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            # No CPU limit: a throttled reader falls behind just when the JVMs are in trouble.
            requests: {cpu: 10m, memory: 48Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # SYS_RESOURCE is for Linux 5.10, where BPF maps count against a limit that no pod can set.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG, SYS_ADMIN, SYS_RESOURCE]
            # The default profiles forbid reading processes outside the container.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          # Only the names in these are read, to tell pods and containers. No log is opened.
          volumeMounts:
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
      volumes:
        - {name: pod-logs, hostPath: {path: /var/log/pods}}
        - {name: container-logs, hostPath: {path: /var/log/containers}}
