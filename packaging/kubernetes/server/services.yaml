# Senders use this one. With several replicas it is a balancer.
apiVersion: v1
kind: Service
metadata:
  name: meterd
spec:
  selector:
    app.kubernetes.io/name: meterd
  ports:
    - { name: statsd-udp, port: 9125, targetPort: statsd-udp, protocol: UDP }
    - { name: statsd-tcp, port: 9125, targetPort: statsd-tcp, protocol: TCP }
    - { name: http, port: 9126, targetPort: http, protocol: TCP }
    - { name: grpc, port: 4317, targetPort: grpc, protocol: TCP }
    - { name: web, port: 9102, targetPort: meterd-web, protocol: TCP }
---
# This one names each pod, as meterd-0.meterd-pods, for senders that must always reach the same daemon.
apiVersion: v1
kind: Service
metadata:
  name: meterd-pods
spec:
  clusterIP: None
  # A sender then finds a starting daemon at once, and does not cache that the name is unknown.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: meterd
