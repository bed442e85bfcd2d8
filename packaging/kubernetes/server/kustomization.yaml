# A daemon for a whole cluster or namespace. docs/containers.md says how to deploy and change it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - statefulset.yaml
  - services.yaml
components:
  - ../image
labels:
  - pairs:
      app.kubernetes.io/name: meterd
# The generated name holds a hash of the files, so a change to one of them restarts the pods.
configMapGenerator:
  - name: meterd
    files:
      - meterd.yml
