# One gcbpf on each node. Build the image from deploy/Containerfile, and put its name below.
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
          image: gcbpf:0.1.0
          args: [serve, --listen, ":9477", --json, --min, 200ms]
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
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG, SYS_ADMIN]
            # The default profiles forbid reading processes outside the container.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
