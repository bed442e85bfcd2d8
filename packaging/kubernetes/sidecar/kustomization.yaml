# An example of a service with a daemon in each of its pods. Copy the marked parts into your own workload.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
components:
  - ../image
