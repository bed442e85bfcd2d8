apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: shop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shop
        # Copy this label, by which Prometheus finds the pod.
        scrape-meterd: 'true'
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: shop
          image: registry.example/shop:1.0
          # Copy these if the service uses OpenTelemetry. meterd's client and StatsD need only 127.0.0.1.
          env:
            - { name: OTEL_SERVICE_NAME, value: shop }
            - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: 'http://127.0.0.1:9126' }
            - { name: OTEL_EXPORTER_OTLP_PROTOCOL, value: http/protobuf }
            - { name: OTEL_LOGS_EXPORTER, value: none }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
      # Copy all that follows.
      initContainers:
        - name: meterd
          image: meterd
          # This makes it a sidecar, which is ready before the service starts and stops after it has ended.
          restartPolicy: Always
          args:
            # Only this pod may send. The web port stays open, for Prometheus and the probes.
            - --statsd.listen-udp=127.0.0.1:9125
            - --statsd.listen-tcp=127.0.0.1:9125
            - --http.listen-address=127.0.0.1:9126
            - --workers=1
            - --limits.max-memory=32MiB
            - --limits.max-bytes-in-flight=16MiB
          resources:
            # The memory follows from the last three arguments: see "Memory and CPU" in docs/containers.md.
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              memory: 256Mi
          ports:
            - { name: meterd-web, containerPort: 9102, protocol: TCP }
          # There is no readiness probe, because its failure would take the service out of its own Service.
          startupProbe:
            httpGet: { path: /-/ready, port: meterd-web }
            periodSeconds: 1
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /-/healthy, port: meterd-web }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: meterd-data, mountPath: /var/lib/meterd }
      volumes:
        # Totals outlast a restart of the container, and go with the pod.
        - name: meterd-data
          emptyDir: {}
