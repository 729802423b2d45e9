# First: kubectl create secret generic acemq-tui-watch --from-literal ACEMQ_URL=... --from-literal SLACK_WEBHOOK=...
apiVersion: v1
kind: ConfigMap
metadata:
  name: acemq-tui-watch
data:
  rules.toml: |
    version = 1
    interval = "30s"

    [[rules]]
    name = "transient"
    queues = ["*.dlq"]
    where = 'error contains "timed out"'
    action = "replay"
    backoff = ["1m", "10m", "1h"]
    then = "park"
    canary = 5

    [[alerts]]
    on = "new-cause"
    webhook_env = "SLACK_WEBHOOK"
---
# The receipts, and the only copy of each discarded message, are on this volume. After "acemq-tui team init --originals"
# the broker has them too, and an emptyDir will do.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: acemq-tui-watch
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 4Gi # The originals of replays alone can take 2 GiB.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: acemq-tui-watch
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: acemq-tui-watch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: acemq-tui-watch
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9419"
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch # Otherwise each start makes the originals readable by the group.
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: watch
          # A release publishes it. To push one to your own registry instead: make image IMAGE=REGISTRY/acemq-tui
          image: ghcr.io/acemq/acemq-tui:latest
          args: [watch, /etc/acemq-tui/rules.toml, --yes, --metrics, ":9419"]
          envFrom:
            - secretRef:
                name: acemq-tui-watch
          env:
            - {name: XDG_STATE_HOME, value: /state}
          ports:
            - {name: metrics, containerPort: 9419}
          # /healthz fails while the broker is away, which a restart of the watcher would not mend.
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          livenessProbe:
            tcpSocket: {port: metrics}
            initialDelaySeconds: 10
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: rules, mountPath: /etc/acemq-tui, readOnly: true}
            - {name: state, mountPath: /state}
            - {name: held, mountPath: /tmp}
      volumes:
        - name: rules
          configMap: {name: acemq-tui-watch}
        - name: state
          persistentVolumeClaim: {claimName: acemq-tui-watch}
        - name: held
          emptyDir: {}
