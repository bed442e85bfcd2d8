apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: meterd
spec:
  # Before you add more, see "More than one replica" in docs/containers.md: some senders must then name one pod.
  replicas: 1
  serviceName: meterd-pods
  # Daemons share nothing, so none has to wait for another to start.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: meterd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: meterd
        scrape-meterd: 'true'
    spec:
      automountServiceAccountToken: false
      # The variables for a Service named meterd start with METERD_, as settings do. The daemon has no use for them.
      enableServiceLinks: false
      # This is the pause before the stop, and the 30 s that the systemd unit allows for the stop itself.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        # A new volume belongs to root. This lets the daemon write to it.
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: meterd
          image: meterd
          args:
            - --config.file=/etc/meterd/meterd.yml
            - --otlp.listen-grpc=:4317
            # Without a CPU limit the daemon would start a worker for each of the node's cores, up to 8.
            - --workers=2
            - --limits.max-memory=256MiB
          resources:
            # The memory follows from the last two arguments: see "Memory and CPU" in docs/containers.md.
            requests:
              cpu: 500m
              memory: 640Mi
            # There is no CPU limit, because datagrams are dropped while a daemon is throttled.
            limits:
              memory: 640Mi
          ports:
            - { name: statsd-udp, containerPort: 9125, protocol: UDP }
            - { name: statsd-tcp, containerPort: 9125, protocol: TCP }
            - { name: http, containerPort: 9126, protocol: TCP }
            - { name: grpc, containerPort: 4317, protocol: TCP }
            - { name: meterd-web, containerPort: 9102, protocol: TCP }
          # Reading a large journal from a slow disk takes time. The other probes wait for this one, up to 5 minutes.
          startupProbe:
            httpGet: { path: /-/ready, port: meterd-web }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /-/ready, port: meterd-web }
            periodSeconds: 5
            timeoutSeconds: 5
          # Only a minute without an answer restarts the daemon. A restart cures few of the problems in /v1/health.
          livenessProbe:
            httpGet: { path: /-/healthy, port: meterd-web }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Nodes go on sending to a pod for a moment after it is told to end.
            preStop:
              sleep: { seconds: 5 }
          # A daemon that cannot start says why in its last line, which "kubectl describe pod" then shows.
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /var/lib/meterd }
            - { name: config, mountPath: /etc/meterd, readOnly: true }
      volumes:
        - name: config
          configMap:
            name: meterd
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            # The journal needs up to eight times its checkpoint, which is about as large as the series in memory.
            storage: 3Gi
